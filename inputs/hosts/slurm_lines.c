/* topology.conf, and the output of `scontrol show topology`: lines of Key=value. */
#include "inputs/hosts/lines.h"
#include "inputs/hosts/wiring.h"
#include "inputs/syntax/names.h"

#include <stdlib.h>
#include <string.h>

enum {
    SWITCH_NAME,
    BLOCK_NAME,
    RING_NAME,
    AGGREGATED_BLOCK,
    NODES,
    SWITCHES,
    BLOCK_SIZES /* the keys after this say nothing about the shape */
};

static const char *const KEYS[] = {"SwitchName", "BlockName",  "RingName",   "AggregatedBlock",
                                   "Nodes",      "Switches",   "BlockSizes", "LinkSpeed",
                                   "Level",      "BlockIndex", "BlockSize",  "RingIndex",
                                   "RingSize",   NULL};

/* A later Slurm may print a few more. */
enum { MAX_IGNORED_KEYS = 8 };

typedef struct {
    Wiring *wiring;
    SwitchEntry *entry; /* that the line defines */
    NameSet ignored;
    Numbers block_sizes;
    Origin block_sizes_origin;
} Parser;

static void read_block_sizes(Parser *parser, const char *value, Origin origin)
{
    Reader *reader = parser->wiring->reader;
    parser->block_sizes.count = 0;
    parser->block_sizes_origin = origin;
    for (const char *at = value; *at; at += *at == ',') {
        char *end;
        long size = strtol(at, &end, 10);
        if (size < 1 || size > MAX_DEVICES || (*end && *end != ',')) {
            reader_fail(reader, origin, KEYS[BLOCK_SIZES],
                        "%.60s is no list of sizes; expected numbers of hosts, such as 18,36",
                        value);
        }
        numbers_add(reader, &parser->block_sizes, (int)size);
        at = end;
    }
}

static void read_pair(Parser *parser, const char *name, const char *value, Origin origin)
{
    Wiring *wiring = parser->wiring;
    int key = name_index(KEYS, name);
    if (key < 0 && name_set_find(&parser->ignored, name) >= 0) {
        return;
    }
    if (key < 0 &&
        (nearest_name(KEYS, name) || !parser->entry || parser->ignored.count == MAX_IGNORED_KEYS)) {
        char hint[256];
        reader_fail(wiring->reader, origin, name, "is not a known key; %s",
                    suggest_name(KEYS, name, hint, sizeof hint));
    } else if (key < 0) {
        name_set_add(wiring->reader, &parser->ignored, name);
        reader_warn(wiring->reader, (Origin){.file = origin.file}, NULL,
                    "%.60s is not a known key, and is ignored", name);
    } else if (key <= AGGREGATED_BLOCK) {
        parser->entry = wiring_define(wiring, value, origin, KEYS[key]);
        wiring->topology.of_blocks |= key != SWITCH_NAME;
        wiring->aggregated |= key == AGGREGATED_BLOCK;
    } else if (key == BLOCK_SIZES) {
        read_block_sizes(parser, value, origin);
    } else if (key < BLOCK_SIZES && !parser->entry) {
        reader_fail(wiring->reader, origin, KEYS[key],
                    "belongs to no switch; expected SwitchName or BlockName before it on the line");
    } else if (key < BLOCK_SIZES && strcmp(value, "(null)") != 0) {
        (key == NODES ? wiring_add_hosts : wiring_add_children)(wiring, parser->entry, value, false,
                                                                origin, KEYS[key]);
    }
}

/* The end of the value at `at`: white space ends it, unless that follows a comma or is in brackets.
 */
static char *end_of_value(char *at)
{
    for (bool open = false; *at && (open || !strchr(" \t", *at)); at++) {
        open = *at == '[' || (open && *at != ']');
        char *next = at + 1 + (*at == ',' ? strspn(at + 1, " \t") : 0);
        if (next > at + 1 && next[strcspn(next, "= \t")] != '=') {
            at = next - 1;
        }
    }
    return at;
}

static void read_line(Parser *parser, const Lines *lines, char *line)
{
    parser->entry = NULL;
    for (char *at = line; *(at += strspn(at, " \t"));) {
        Origin origin = origin_in_line(lines, line, at);
        char *name = at;
        char *name_end = name + strcspn(name, "= \t");
        char *value = name_end + strspn(name_end, " \t");
        if (*value != '=' || name == name_end) {
            reader_fail(
                parser->wiring->reader, origin, NULL,
                "%.60s is no setting; expected one such as SwitchName=leaf1 Nodes=gpu[01-16]",
                name);
        }
        char *spaced = ++value;
        spaced += strspn(spaced, " \t");
        value = spaced[strcspn(spaced, "= \t")] == '=' ? value : spaced; /* or it is empty */
        char *quote = *value == '"' ? strchr(value + 1, '"') : NULL;
        char *end = quote ? quote : end_of_value(value);
        at = end + (*end != '\0');
        *name_end = *end = '\0';
        read_pair(parser, name, value + (quote != NULL), origin);
    }
}

/* Cuts the comment off, and takes in the next line after a backslash. */
static void complete_line(Lines *lines, char *line)
{
    for (char *part = line; part;) {
        part[strcspn(part, "#")] = '\0';
        char *text = trimmed(part);
        char *end = text + strlen(text);
        if (end == text || end[-1] != '\\') {
            return;
        }
        part = next_line(lines);
        memset(end - 1, part ? ' ' : '\0', part ? (size_t)(part - end + 1) : 1);
    }
}

void read_slurm_lines(Wiring *wiring, const TextFile *file)
{
    Parser parser = {.wiring = wiring};
    Lines lines = lines_of(wiring->reader, file);
    for (char *line; (line = next_line(&lines));) {
        Lines start = lines;
        complete_line(&lines, line);
        if (!strstr(line, "scontrol show")) { /* the command, copied with its output */
            read_line(&parser, &start, line);
        }
    }
    wiring_join_blocks(wiring, &parser.block_sizes, parser.block_sizes_origin, KEYS[BLOCK_SIZES]);
}
