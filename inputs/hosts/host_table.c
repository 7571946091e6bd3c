/* A CSV table with a row for each host, and a column for each tier of switches above it. */
#include "inputs/hosts/topology.h"
#include "inputs/syntax/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COLUMNS = 64, MAX_TITLE_ROWS = 32, MAX_TITLE_BYTES = 1 << 16, NOT_A_TIER = -1 };

#define EXPECTED "expected Slurm's topology, or a CSV table with the columns host, leaf and spine"

typedef struct {
    const char *cells[MAX_COLUMNS];
    int starts[MAX_COLUMNS]; /* their columns in the line */
    int count;               /* up to the last that is not empty */
    Origin origin;
} Record;

typedef struct {
    int column;
    const char *name;
    int height; /* that its name suggests */
    int distinct;
} Tier;

typedef struct {
    Topology *topology;
    const TextFile *file;
    TextFile head; /* its start, where the header is sought */
    char separator;
    int header_line; /* 0 without a header */
    int host_column;
    Tier tiers[MAX_COLUMNS];
    int tier_count;
} Table;

/* Takes the quotes off the cell at `at`, in place, and returns where it ended. */
static char *unquote(Reader *reader, char *at, Origin origin)
{
    char *out = at;
    for (at++; *at != '"' || at[1] == '"'; at++) {
        if (!*at) {
            reader_fail(reader, origin, NULL,
                        "does not close its quote; expected a cell on one line");
        }
        at += *at == '"';
        *out++ = *at;
    }
    memset(out, ' ', (size_t)(at + 1 - out));
    return at + 1;
}

/* Skips comments and empty rows. With a space for the separator, any run of white space is one.
 * Quotes are left alone unless `strict`, so that a title can hold anything. */
static bool next_row(const Table *table, Lines *lines, bool strict, Record *row)
{
    const char separators[] = {table->separator, table->separator == ' ' ? '\t' : '\0', '\0'};
    row->count = 0;
    for (char *line; row->count == 0 && (line = next_line(lines));) {
        row->origin = lines->origin;
        char *at = line[strspn(line, " \t\"")] == '#' && strict ? NULL : line;
        for (int column = 0; at && column < MAX_COLUMNS; column++) {
            char *cell = at + strspn(at, table->separator == '\t' ? " " : " \t");
            Origin origin = origin_in_line(lines, line, cell);
            at = *cell == '"' && strict ? unquote(table->topology->reader, cell, origin) : cell;
            char *end = at + strcspn(at, separators);
            at = *end ? end + 1 : NULL;
            *end = '\0';
            row->starts[column] = origin.column;
            row->cells[column] = trimmed(cell);
            row->count = *row->cells[column] ? column + 1 : row->count;
        }
    }
    return row->count > 0;
}

static const char *cell_at(const Record *row, int column)
{
    return column < row->count ? row->cells[column] : "";
}

static Origin cell_origin(const Record *row, int column)
{
    Origin origin = row->origin;
    origin.column = row->starts[column < row->count ? column : row->count - 1];
    return origin;
}

/* A header's letters in lower case, after the prefix of a Kubernetes label. Its digits are dropped.
 */
static void letters_of(const char *header, char letters[MAX_NAME])
{
    int length = 0;
    for (const char *c = header; *c && length < MAX_NAME - 1; c++) {
        if (isalpha((unsigned char)*c)) {
            letters[length++] = (char)tolower((unsigned char)*c);
        }
        length = *c == '/' ? 0 : length;
    }
    letters[length] = '\0';
}

static bool names_hosts(const char *header)
{
    static const char *const words[] = {
        "host",     "hosts", "hostname", "hostnames",  "node",    "nodes",  "nodename",
        "nodelist", "name",  "instance", "instanceid", "machine", "server", NULL};
    char letters[MAX_NAME];
    letters_of(header, letters);
    return name_index(words, letters) >= 0 && !strpbrk(header, "0123456789");
}

/* How far above the hosts a column of this name lies; 0 if the name does not say. */
static int height_of(const char *header)
{
    static const struct {
        const char *word;
        int height;
    } words[] = {{"superspine", 6}, {"subblock", 2}, {"clique", 1}, {"accelerator", 1},
                 {"rack", 1},       {"leaf", 3},     {"block", 4},  {"spine", 5},
                 {"agg", 5},        {"pod", 5},      {"core", 6},   {"building", 7},
                 {"datacenter", 7}, {"campus", 8},   {"zone", 8},   {"switch", 0},
                 {"layer", 0},      {"level", 0},    {"tier", 0}};
    char letters[MAX_NAME];
    letters_of(header, letters);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        const char *at = strstr(letters, words[i].word);
        if (at && at[strlen(words[i].word)] != 's') { /* cores, pods: a count */
            return words[i].height;
        }
    }
    return strcmp(letters, "tor") == 0 ? 3 : NOT_A_TIER;
}

/* A header names the hosts' column. The tiers are the columns with a switch's name, or else all. */
static bool take_header(Table *table, const Record *row)
{
    int host = 0;
    while (host < row->count && !names_hosts(row->cells[host])) {
        host++;
    }
    bool any_named = false;
    for (int column = 0; column < row->count; column++) {
        any_named |= height_of(row->cells[column]) != NOT_A_TIER;
    }
    if (host == row->count || row->count < 2 || (table->separator == ' ' && !any_named)) {
        return false;
    }
    for (int column = 0; column < row->count; column++) {
        const char *name = row->cells[column];
        int height = height_of(name);
        if (column != host && *name && (height != NOT_A_TIER || !any_named)) {
            name += strspn(name, "\"");
            const char *bare =
                reader_format(table->topology->reader, "%.*s", (int)strcspn(name, "\""), name);
            table->tiers[table->tier_count++] = (Tier){column, bare, height, 0};
        }
    }
    table->header_line = table->tier_count > 0 ? row->origin.line : 0;
    table->host_column = host;
    return table->tier_count > 0;
}

static bool find_header(Table *table)
{
    for (const char *separator = ",;\t| "; *separator; separator++) {
        table->separator = *separator;
        Lines lines = lines_of(table->topology->reader, &table->head);
        Record row;
        for (int i = 0; i < MAX_TITLE_ROWS && next_row(table, &lines, false, &row); i++) {
            if (take_header(table, &row)) {
                return true;
            }
        }
    }
    return false;
}

/* Without a header, the columns are host, leaf, spine and so on. */
static bool find_plain_columns(Table *table)
{
    for (const char *separator = ",;\t|"; *separator; separator++) {
        table->separator = *separator;
        Lines lines = lines_of(table->topology->reader, &table->head);
        Record row;
        if (next_row(table, &lines, true, &row) && row.count > 1 && !strchr(row.cells[0], '=')) {
            table->host_column = 0;
            for (int column = 1; column < row.count; column++) {
                table->tiers[table->tier_count++] = (Tier){.column = column, .height = column};
            }
            return true;
        }
    }
    return false;
}

static Lines body_of(const Table *table)
{
    Lines lines = lines_of(table->topology->reader, table->file);
    while (lines.origin.line < table->header_line) {
        next_line(&lines);
    }
    return lines;
}

/* Tables that were joined end to end repeat their header. */
static bool next_host_row(const Table *table, Lines *lines, Record *row)
{
    const Tier *tier = &table->tiers[0];
    bool found;
    do {
        found = next_row(table, lines, true, row);
    } while (found && tier->name && strcmp(cell_at(row, tier->column), tier->name) == 0 &&
             names_hosts(cell_at(row, table->host_column)));
    return found;
}

static int compare_heights(const void *first, const void *second)
{
    const Tier *a = first;
    const Tier *b = second;
    return a->height != b->height       ? a->height - b->height
           : a->distinct != b->distinct ? b->distinct - a->distinct
                                        : a->column - b->column;
}

/* Sorts the columns from the lowest tier up: by their headers if every header implies a height, and
 * otherwise by how many switches they have. An empty column is dropped. */
static void order_tiers(Table *table)
{
    Reader *reader = table->topology->reader;
    NameSet values[MAX_SWITCH_TIERS] = {0};
    Lines lines = body_of(table);
    for (Record row; next_host_row(table, &lines, &row);) {
        for (int t = 0; t < table->tier_count; t++) {
            const char *cell = cell_at(&row, table->tiers[t].column);
            if (*cell && values[t].count <= MAX_LISTED_NAMES) {
                name_set_add(reader, &values[t], cell);
            }
        }
    }
    int kept = 0;
    bool all_have_heights = true;
    for (int t = 0; t < table->tier_count; t++) {
        table->tiers[t].distinct = values[t].count;
        if (values[t].count > 0) {
            all_have_heights &= table->tiers[t].height > 0;
            table->tiers[kept++] = table->tiers[t];
        }
    }
    table->tier_count = kept;
    for (int t = 0; t < kept && !all_have_heights; t++) {
        table->tiers[t].height = 0;
    }
    qsort(table->tiers, (size_t)kept, sizeof *table->tiers, compare_heights);
}

/* Sites reuse names such as "1" under each spine, so a switch goes by its name and its parent. */
static void read_row(const Table *table, const Record *row)
{
    Topology *topology = table->topology;
    const char *host = cell_at(row, table->host_column);
    SwitchEntry *above = NULL;
    for (int t = table->tier_count - 1; t >= 0; t--) {
        const Tier *tier = &table->tiers[t];
        const char *name = cell_at(row, tier->column);
        Origin origin = cell_origin(row, tier->column);
        if (!*name || !*host) {
            reader_fail(topology->reader, *host ? origin : cell_origin(row, table->host_column),
                        *host ? tier->name : "host",
                        "is empty; expected a host and each switch above it");
        }
        check_name(&(NameSink){.reader = topology->reader, .origin = origin, .key = tier->name},
                   name);
        const char *path = reader_format(topology->reader, "%.240s in %td", name,
                                         above ? above - topology->switches : -1);
        SwitchEntry *here = wiring_switch(topology, path, origin, tier->name);
        if (!here->defined && above) {
            numbers_add(topology->reader, &above->children, (int)(here - topology->switches));
        }
        here->label = here->defined ? here->label : reader_format(topology->reader, "%.240s", name);
        here->defined = true;
        above = here;
    }
    const char *bracket = strchr(host, '[');
    bool is_list = bracket && isdigit((unsigned char)bracket[1]) && !strchr(host, ' ');
    wiring_add(topology, above, is_list ? HOST_LIST : ONE_HOST, host,
               cell_origin(row, table->host_column), "host");
}

void read_host_table(Topology *topology, const TextFile *file)
{
    Table table = {.topology = topology, .file = file, .head = *file};
    table.head.text = reader_format(topology->reader, "%.*s", MAX_TITLE_BYTES, file->text);
    if (!find_header(&table) && !find_plain_columns(&table)) {
        reader_fail(topology->reader, origin_in_text(file, file->text), NULL,
                    "is no topology; " EXPECTED);
    }
    if (table.tier_count > MAX_SWITCH_TIERS) {
        reader_fail(topology->reader, file->origin, NULL,
                    "has %d columns of switches; expected at most %d", table.tier_count,
                    MAX_SWITCH_TIERS);
    }
    order_tiers(&table);
    if (table.tier_count == 0) {
        reader_fail(topology->reader, file->origin, NULL, "names no switches; " EXPECTED);
    }
    for (int t = 0; t < table.tier_count; t++) {
        topology->tier_names[t] = table.tiers[t].name;
    }
    Lines lines = body_of(&table);
    for (Record row; next_host_row(&table, &lines, &row);) {
        read_row(&table, &row);
    }
}
