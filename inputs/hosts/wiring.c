#include "inputs/hosts/wiring.h"

#include "inputs/hosts/lines.h"

#include <string.h>
#include <strings.h>

/* Gives each name that has just been listed its SwitchEntry. */
static void add_new_switches(Wiring *wiring, Origin origin)
{
    int count = wiring->switch_names.count;
    if (count > wiring->switch_room) {
        SwitchEntry **old = wiring->switches;
        wiring->switch_room = 2 * count;
        wiring->switches = reader_take(wiring->reader, 2 * (size_t)count * sizeof(SwitchEntry *));
        for (int i = 0; i < wiring->switch_count; i++) {
            wiring->switches[i] = old[i];
        }
    }
    for (; wiring->switch_count < count; wiring->switch_count++) {
        SwitchEntry *added = reader_take(wiring->reader, sizeof *added);
        *added = (SwitchEntry){.origin = origin,
                               .label = wiring->switch_names.names[wiring->switch_count]};
        wiring->switches[wiring->switch_count] = added;
    }
}

SwitchEntry *wiring_switch(Wiring *wiring, const char *name, Origin origin, const char *key)
{
    int number = 0;
    Numbers one = {.items = &number, .room = 1};
    take_name(
        &(NameSink){wiring->reader, origin, key, &wiring->switch_names, &one, &wiring->expanded},
        name);
    add_new_switches(wiring, origin);
    return wiring->switches[number];
}

SwitchEntry *wiring_define(Wiring *wiring, const char *name, Origin origin, const char *key)
{
    if (!*name) {
        reader_fail(wiring->reader, origin, key, "is empty; expected a name");
    }
    SwitchEntry *found = wiring_switch(wiring, name, origin, key);
    if (found->defined) {
        reader_fail(wiring->reader, origin, key,
                    "%.80s is already defined on line %d; expected each name once", name,
                    found->origin.line);
    }
    found->defined = true;
    found->origin = origin;
    return found;
}

void wiring_add_hosts(Wiring *wiring, SwitchEntry *to, const char *list, bool as_is, Origin origin,
                      const char *key)
{
    NameSink sink = {wiring->reader,          origin,     key,
                     &wiring->topology.hosts, &to->hosts, &wiring->expanded};
    (as_is ? take_name : take_host_list)(&sink, list);
}

void wiring_add_children(Wiring *wiring, SwitchEntry *to, const char *list, bool as_is,
                         Origin origin, const char *key)
{
    NameSink sink = {wiring->reader,        origin,        key,
                     &wiring->switch_names, &to->children, &wiring->expanded};
    (as_is ? take_name : take_host_list)(&sink, list);
    add_new_switches(wiring, origin);
}

void wiring_join_blocks(Wiring *wiring, const Numbers *sizes, Origin origin, const char *key)
{
    int first = 0;
    int end = wiring->switch_count;
    for (int i = 1; i < sizes->count && !wiring->aggregated; i++) {
        int size = sizes->items[i];
        int ratio = size / sizes->items[i - 1];
        if (size % sizes->items[i - 1] != 0 || ratio < 2) {
            reader_fail(wiring->reader, origin, key,
                        "%d follows %d; expected each size to be a larger multiple of the last",
                        size, sizes->items[i - 1]);
        }
        for (int block = first; block < end && end - first > 1;) {
            const char *name = reader_format(wiring->reader, "%d hosts from %.200s", size,
                                             wiring->switches[block]->label);
            SwitchEntry *larger = wiring_define(wiring, name, origin, key);
            for (int taken = 0; taken < ratio && block < end; taken++) {
                numbers_add(wiring->reader, &larger->children, block++);
            }
        }
        first = end;
        end = wiring->switch_count;
    }
}

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

typedef enum { FORM_TABLE, FORM_SLURM_LINES, FORM_SLURM_YAML } Form;

/* Goes by the first line that only one of the formats could hold. */
static Form form_of(Reader *reader, const TextFile *file)
{
    static const char *const keys[] = {"SwitchName", "BlockName",       "BlockSizes",
                                       "RingName",   "AggregatedBlock", NULL};
    bool indented = strstr(file->text, "\n  "); /* tells YAML from a table titled "Topology:" */
    Lines lines = lines_of(reader, file);
    for (char *line; (line = next_line(&lines));) {
        line = trimmed(line);
        for (const char *const *key = keys; *key; key++) {
            const char *rest = starts_with(line, *key) ? line + strlen(*key) : "";
            if (rest[strspn(rest, " \t")] == '=') {
                return FORM_SLURM_LINES;
            }
        }
        const char *start = line;
        line += strspn(line, "-[{\"' \t");
        if (starts_with(line, "topology") && line[8 + strspn(line + 8, "\"' ")] == ':' &&
            (line != start || indented)) {
            return FORM_SLURM_YAML;
        }
    }
    return FORM_TABLE;
}

Topology parse_topology(Reader *reader, const TextFile *file, const char *name)
{
    Wiring wiring = {.reader = reader, .topology.origin = file->origin};
    Form form = form_of(reader, file);
    if (form == FORM_SLURM_YAML) {
        read_slurm_yaml(&wiring, file, name);
    } else if (name) {
        reader_fail(reader, file->origin, NULL,
                    "holds no named topologies; expected a topology.yaml with --topology-name");
    } else {
        (form == FORM_TABLE ? read_host_table : read_slurm_lines)(&wiring, file);
    }
    return wiring.topology.flat ? wiring.topology : wiring_tree(&wiring);
}
