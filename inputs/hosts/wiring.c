#include "inputs/hosts/topology.h"

#include <string.h>
#include <strings.h>

/* Gives each name that has just been listed its SwitchEntry. */
static void add_new_switches(Topology *topology, Origin origin)
{
    for (; topology->switch_count < topology->switch_names.count; topology->switch_count++) {
        topology->switches[topology->switch_count] =
            (SwitchEntry){origin, .label = topology->switch_names.names[topology->switch_count]};
    }
}

SwitchEntry *wiring_switch(Topology *topology, const char *name, Origin origin, const char *key)
{
    take_name(&(NameSink){topology->reader, origin, key, &topology->switch_names, &(Numbers){0},
                          &topology->expanded},
              name);
    add_new_switches(topology, origin);
    return &topology->switches[name_set_find(&topology->switch_names, name)];
}

SwitchEntry *wiring_define(Topology *topology, const char *name, Origin origin, const char *key)
{
    if (!*name) {
        reader_fail(topology->reader, origin, key, "is empty; expected a name");
    }
    SwitchEntry *found = wiring_switch(topology, name, origin, key);
    if (found->defined) {
        reader_fail(topology->reader, origin, key,
                    "%.80s is already defined on line %d; expected each name once", name,
                    found->origin.line);
    }
    found->defined = true;
    found->origin = origin;
    return found;
}

void wiring_add(Topology *topology, SwitchEntry *to, Members members, const char *text,
                Origin origin, const char *key)
{
    NameSet *set = members == SWITCH_LIST ? &topology->switch_names : &topology->hosts;
    Numbers *numbers = members == SWITCH_LIST ? &to->children : &to->hosts;
    NameSink sink = {topology->reader, origin, key, set, numbers, &topology->expanded};
    (members == ONE_HOST ? take_name : take_host_list)(&sink, text);
    add_new_switches(topology, origin);
}

void wiring_join_blocks(Topology *topology, const Numbers *sizes, Origin origin, const char *key)
{
    int first = 0;
    int end = topology->switch_count;
    for (int i = 1; i < sizes->count && !topology->aggregated; i++) {
        int size = sizes->items[i];
        int ratio = size / sizes->items[i - 1];
        if (size % sizes->items[i - 1] != 0 || ratio < 2) {
            reader_fail(topology->reader, origin, key,
                        "%d follows %d; expected each size to be a larger multiple of the last",
                        size, sizes->items[i - 1]);
        }
        for (int block = first; block < end && end - first > 1;) {
            const char *name = reader_format(topology->reader, "%d hosts from %.200s", size,
                                             topology->switches[block].label);
            SwitchEntry *larger = wiring_define(topology, name, origin, key);
            for (int taken = 0; taken < ratio && block < end; taken++) {
                numbers_add(topology->reader, &larger->children, block++);
            }
        }
        first = end;
        end = topology->switch_count;
    }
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
            const char *rest =
                strncasecmp(line, *key, strlen(*key)) == 0 ? line + strlen(*key) : "";
            if (rest[strspn(rest, " \t")] == '=') {
                return FORM_SLURM_LINES;
            }
        }
        const char *start = line;
        line += strspn(line, "-[{\"' \t");
        if (strncasecmp(line, "topology", 8) == 0 && line[8 + strspn(line + 8, "\"' ")] == ':' &&
            (line != start || indented)) {
            return FORM_SLURM_YAML;
        }
    }
    return FORM_TABLE;
}

Topology parse_topology(Reader *reader, const TextFile *file, const char *name)
{
    Topology topology = {reader, file->origin,
                         .switches = reader_take(reader, MAX_LISTED_NAMES * sizeof(SwitchEntry))};
    Form form = form_of(reader, file);
    if (form == FORM_SLURM_YAML) {
        read_slurm_yaml(&topology, file, name);
    } else if (name) {
        reader_fail(reader, file->origin, NULL,
                    "holds no named topologies; expected a topology.yaml with --topology-name");
    } else {
        (form == FORM_TABLE ? read_host_table : read_slurm_lines)(&topology, file);
    }
    if (!topology.flat) {
        wiring_tree(&topology);
    }
    return topology;
}
