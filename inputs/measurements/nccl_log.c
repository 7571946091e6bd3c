/* Lines are known by their words, wherever those start, so any prefix is harmless:
 *
 *     # Collective test starting: PROGRAM
 *     # nThread 1 nGpus 1 ...
 *     # Rank R [Group G] Pid P on HOST device D [BUS] NAME
 *     # size count type [redop] [root] time algbw busbw ...
 *     SIZE COUNT TYPE [REDOP] [ROOT] TIME ALGBW BUSBW CHECK TIME ALGBW BUSBW CHECK
 *     # Avg bus bandwidth : X
 *
 * A row is printed in three pieces, and other output can land between them. */
#include "inputs/measurements/nccl_run.h"

#include "costmodel/integers.h"
#include "inputs/syntax/lists.h"
#include "inputs/syntax/names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TABLES = 4096 };

typedef enum { PART_NAME, PART_SETTINGS, PART_RANKS, PART_HEADER, PART_ROWS, PART_END } TablePart;

typedef struct Draft Draft;
struct Draft {
    NcclTable table;
    Draft *earlier;
    const char *label;
    TablePart part;   /* the last one seen */
    NcclRow *waiting; /* for its time */
};

typedef struct {
    Reader *reader;
    LogLine line;
    NcclTable *first;
    Draft *last;
    int count;
} Parser;

/* The latest table of the process that printed this line, or NULL. */
static Draft *own_draft(const Parser *parser)
{
    Draft *draft = parser->last;
    while (draft && strcmp(draft->label, parser->line.label) != 0) {
        draft = draft->earlier;
    }
    return draft;
}

/* The table that this part belongs to. A part that is out of order starts a new table. */
static Draft *draft_for(Parser *parser, TablePart part)
{
    Draft *draft = own_draft(parser);
    draft = draft || part <= PART_SETTINGS ? draft : parser->last;
    bool repeats = part == PART_RANKS || part >= PART_ROWS;
    if (!draft || draft->part > part || (draft->part == part && !repeats)) {
        if (++parser->count > MAX_TABLES) {
            reader_fail(parser->reader, parser->line.origin, NULL,
                        "too many runs; expected at most %d in one file", MAX_TABLES);
        }
        draft = reader_take(parser->reader, sizeof *draft);
        draft->table.origin = parser->line.origin;
        draft->label = reader_format(parser->reader, "%s", parser->line.label);
        draft->earlier = parser->last;
        *(parser->last ? &parser->last->table.next : &parser->first) = &draft->table;
        parser->last = draft;
    }
    draft->part = part;
    return draft;
}

int nccl_type_bytes(const char *word)
{
    static const struct {
        const char *name;
        int bytes;
    } types[] = {{"int8", 1},   {"uint8", 1},  {"char", 1},   {"f8", 1},    {"fp8", 1},
                 {"half", 2},   {"bfloat", 2}, {"bf16", 2},   {"int64", 8}, {"uint64", 8},
                 {"double", 8}, {"int32", 4},  {"uint32", 4}, {"float", 4}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (starts_with(word, types[i].name)) {
            return types[i].bytes;
        }
    }
    return strcmp(word, "int") == 0 ? 4 : 0; /* too many words start with it */
}

static bool is_reduction(const char *word)
{
    const char *const *name = NAMES("sum", "prod", "max", "min", "avg", "mulsum");
    while (*name && !starts_with(word, *name)) {
        name++;
    }
    return *name != NULL;
}

/* NAN unless the word is a number without a sign. */
static double number_of(const char *word)
{
    char *end = NULL;
    double value = strtod(word, &end);
    return *word >= '0' && *word <= '9' && !*end && value < 1e18 ? value : NAN;
}

static bool is_bandwidth(const char *word)
{
    return strchr(word, '.') && !strchr(word, 'e') && !isnan(number_of(word));
}

static NcclCheck check_of(const char *word)
{
    if (starts_with(word, "N/A")) {
        return CHECK_SKIPPED;
    }
    return *word >= '0' && *word <= '9' ? CHECK_MADE : CHECK_ABSENT;
}

static bool has_timing(const LogLine *line, int at)
{
    return !isnan(number_of(word_at(line, at))) && is_bandwidth(word_at(line, at + 1)) &&
           is_bandwidth(word_at(line, at + 2));
}

/* Some versions print times with only two digits, such as 1.2e+07. */
bool nccl_row_adds_up(const NcclRow *row)
{
    double slack = 2 * NCCL_ROUNDING_BYTES_PER_S + 0.06 * row->algorithm_bytes_per_s;
    return row->time_s >= 1e-9 &&
           fabs(row->bytes / row->time_s - row->algorithm_bytes_per_s) <= slack;
}

/* Reads TIME ALGBW BUSBW, and returns whether they add up. */
static bool read_timing(const LogLine *line, int at, NcclRow *row)
{
    row->time_s = number_of(line->words[at]) * 1e-6;
    row->algorithm_bytes_per_s = number_of(line->words[at + 1]) * 1e9;
    row->bus_bytes_per_s = number_of(line->words[at + 2]) * 1e9;
    row->out_of_place = check_of(word_at(line, at + 3));
    row->in_place = has_timing(line, at + 4) ? check_of(word_at(line, at + 7)) : CHECK_ABSENT;
    return nccl_row_adds_up(row);
}

static void add_row(Draft *draft, const LogLine *line, int timing_at, NcclRow *row)
{
    for (int at = timing_at + 3; at <= timing_at + 7; at += 4) {
        const char *wrong = word_at(line, at);
        if (is_digits(wrong) && number_of(wrong) > 0 && has_timing(line, at - 3)) {
            draft->table.wrong = row->origin;
        }
    }
    row->next = draft->table.rows;
    draft->table.rows = row;
    draft->waiting = NULL;
}

static void abandon_waiting_row(Draft *draft)
{
    if (draft->waiting) {
        draft->table.cut_off = draft->waiting->origin;
        draft->waiting = NULL;
    }
}

static void read_row(Parser *parser, int type_at)
{
    const LogLine *line = &parser->line;
    Draft *draft = draft_for(parser, PART_ROWS);
    abandon_waiting_row(draft);
    NcclRow *row = reader_take(parser->reader, sizeof *row);
    row->origin = line->origin;
    row->bytes = number_of(line->words[type_at - 2]);
    row->counted_bytes =
        number_of(line->words[type_at - 1]) * nccl_type_bytes(line->words[type_at]);
    if (row->bytes == 0) { /* too small to split among the ranks: nothing was sent */
        return;
    }
    int at = type_at + 1;
    row->reduces = is_reduction(word_at(line, at));
    row->has_operator = row->reduces || starts_with(word_at(line, at), "none");
    at += row->has_operator;
    row->rooted = is_digits(word_at(line, at)) && has_timing(line, at + 1);
    at += row->rooted || starts_with(word_at(line, at), "-1");
    /* If only figures follow, no other output broke into the row. */
    if (!has_timing(line, at) && !has_timing(line, at + 4)) {
        draft->waiting = row;
    } else if (has_timing(line, at) && read_timing(line, at, row)) {
        add_row(draft, line, at, row);
    } else {
        reader_fail(parser->reader, line->origin, NULL,
                    "cannot use '%.20s %.20s %.20s' for %.0f bytes; expected the time in us, then "
                    "algbw = size / time and busbw in GB/s",
                    word_at(line, at), word_at(line, at + 1), word_at(line, at + 2), row->bytes);
    }
}

static void continue_row(Parser *parser)
{
    const LogLine *line = &parser->line;
    for (int at = 0; at < line->count; at++) {
        Draft *draft = has_timing(line, at) ? own_draft(parser) : NULL;
        if (draft && draft->waiting && read_timing(line, at, draft->waiting)) {
            add_row(draft, line, at, draft->waiting);
        }
    }
}

static void read_rank(Parser *parser, int at)
{
    const LogLine *line = &parser->line;
    double number = number_of(line->words[at + 1]);
    bool grouped = word_is(line, at + 2, "Group");
    double group = grouped ? number_of(word_at(line, at + 3)) : 0;
    if (!(number < MAX_DEVICES && group < MAX_DEVICES)) {
        reader_fail(parser->reader, line->origin, NULL,
                    "cannot use this rank; expected a rank and a group below %d", MAX_DEVICES);
    }
    NcclTable *table = &draft_for(parser, PART_RANKS)->table;
    int host_at = at + (grouped ? 7 : 5);
    NcclRank *rank = reader_take(parser->reader, sizeof *rank);
    *rank = (NcclRank){table->ranks, (int)number, (int)group,
                       reader_format(parser->reader, "%s", word_at(line, host_at))};
    table->ranks = rank;
    if (!table->device) {
        int first = int_min(host_at + 4, line->count);
        table->device =
            joined(parser->reader, line->words + first, int_min(6, line->count - first), " ");
    }
}

static void read_header(Parser *parser)
{
    const LogLine *line = &parser->line;
    NcclTable *table = &draft_for(parser, PART_HEADER)->table;
    table->has_header = true;
    table->header_has_operator = find_word(line, "redop") >= 0;
    if (find_word(line, "cputime") >= 0) {
        reader_fail(parser->reader, line->origin, NULL,
                    "the table gives the host's time; expected a run without --report_cputime");
    }
}

static bool words_are(const LogLine *line, int at, const char *const *words)
{
    return !*words || (word_is(line, at, *words) && words_are(line, at + 1, words + 1));
}

/* Returns whether the words from `at` on are one of the known lines. */
static bool read_words(Parser *parser, int at)
{
    const LogLine *line = &parser->line;
    if (words_are(line, at - 1, NAMES("Collective", "test", "starting:"))) {
        draft_for(parser, PART_NAME)->table.program =
            reader_format(parser->reader, "%s", word_at(line, at + 2));
    } else if (word_is(line, at, "nThread") && word_is(line, at + 2, "nGpus")) {
        draft_for(parser, PART_SETTINGS);
    } else if (word_is(line, at, "Rank") && is_digits(word_at(line, at + 1)) &&
               (word_is(line, at + 2, "Pid") || word_is(line, at + 4, "Pid"))) {
        read_rank(parser, at);
    } else if (words_are(line, at, NAMES("size", "count", "type"))) {
        read_header(parser);
    } else if (is_digits(word_at(line, at)) && is_digits(word_at(line, at + 1)) &&
               nccl_type_bytes(word_at(line, at + 2)) > 0 &&
               (parser->last || has_timing(line, at + 3) || has_timing(line, at + 4) ||
                has_timing(line, at + 5))) {
        read_row(parser, at + 2);
    } else if (words_are(line, at, NAMES("Avg", "bus")) && parser->last) {
        draft_for(parser, PART_END);
    } else if (word_is(line, at, "Test") && parser->last &&
               (word_is(line, at + 1, "failure") || word_is(line, at + 2, "failure"))) {
        NcclTable *table = &parser->last->table;
        table->failure = table->failure.line ? table->failure : line->origin;
    } else {
        return false;
    }
    return true;
}

NcclTable *read_nccl_tables(Reader *reader, const LogText *log)
{
    NcclTable *json = read_nccl_json(reader, log);
    if (json) {
        return json;
    }
    Parser *parser = reader_take(reader, sizeof *parser);
    parser->reader = reader;
    while (next_log_line(log, &parser->line)) {
        bool known = false;
        for (int at = 0; at < parser->line.count && !known; at++) {
            known = read_words(parser, at);
        }
        if (!known) {
            continue_row(parser);
        }
    }
    for (Draft *draft = parser->last; draft; draft = draft->earlier) {
        abandon_waiting_row(draft);
    }
    return parser->first;
}
