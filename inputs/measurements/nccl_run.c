/* Older versions do not name the collective, but their columns give it away. With n ranks:
 *
 *                      size / count   busbw / algbw   redop           checked in place
 *     all_reduce       1 element      2 (n - 1) / n   sum             yes
 *     send_recv        1 element      1               sum, or absent  no
 *     reduce_scatter   n elements     (n - 1) / n     sum             yes
 *     all_gather       n elements     (n - 1) / n     none, or absent yes
 *     all_to_all       n elements     (n - 1) / n     none, or blank  no
 *
 * The others (broadcast, reduce, gather, scatter) have a root. */
#include "inputs/measurements/nccl_run.h"

#include "costmodel/integers.h"
#include "inputs/syntax/lists.h"
#include "inputs/syntax/names.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MEASURED_OPS = OP_SEND_RECV + 1 };

Op op_named(const char *name)
{
    static const char *const run_together[] = {"allreduce", "allgather", "reducescatter",
                                               "alltoall",  "sendrecv",  NULL};
    const char *suffix = strstr(name, "_perf");
    char stem[MAX_NAME];
    snprintf(stem, sizeof stem, "%.*s", suffix ? (int)(suffix - name) : MAX_NAME - 1, name);
    int op = int_max(name_index(OP_NAMES, stem), name_index(run_together, stem));
    return op >= 0 && op < MEASURED_OPS ? (Op)op : OP_COUNT;
}

/* With NCCL_TESTS_SPLIT, several groups run side by side, and the first stands for them all. An
 * excerpt may list only some ranks. */
static NcclRun read_rank_list(Reader *reader, const NcclTable *table)
{
    int listed = 0;
    int highest = -1;
    int first_group = MAX_DEVICES;
    for (const NcclRank *rank = table->ranks; rank; rank = rank->next, listed++) {
        highest = int_max(highest, rank->rank);
        first_group = int_min(first_group, rank->group);
    }
    if (listed == 0 || listed != highest + 1) {
        return (NcclRun){.ranks = highest + 1};
    }
    NcclRun run = {0};
    NameSet hosts = {0};
    int *counts = numbers_filled(reader, listed, 0);
    for (const NcclRank *rank = table->ranks; rank; rank = rank->next) {
        if (rank->group == first_group) {
            run.ranks++;
            run.per_host =
                int_max(run.per_host, ++counts[name_set_add(reader, &hosts, rank->host)]);
        }
    }
    run.uneven = run.ranks != (long long)run.per_host * hosts.count;
    return run;
}

static double pieces_of(const NcclRow *row)
{
    return row->counted_bytes > 0 ? round(row->bytes / row->counted_bytes) : 1;
}

static bool factors_allow(const NcclRow *row, Op op, int ranks)
{
    double factor = bus_bandwidth_factor(op, ranks);
    bool split = op != OP_ALL_REDUCE && op != OP_SEND_RECV;
    return ranks > 1 && pieces_of(row) == (split ? ranks : 1) &&
           fabs(row->bus_bytes_per_s - factor * row->algorithm_bytes_per_s) <=
               1.01 * (1 + factor) * NCCL_ROUNDING_BYTES_PER_S;
}

/* The one number of ranks that the row's figures allow, or else 0. */
static int ranks_from_row(const NcclRow *row, Op op)
{
    double ranks = pieces_of(row);
    if (op == OP_ALL_REDUCE && row->bus_bytes_per_s < 2 * row->algorithm_bytes_per_s) {
        ranks = round(2 / (2 - row->bus_bytes_per_s / row->algorithm_bytes_per_s));
    }
    int n = ranks < MAX_DEVICES ? (int)ranks : 0;
    return factors_allow(row, op, n) && !factors_allow(row, op, n - 1) &&
                   !factors_allow(row, op, n + 1)
               ? n
               : 0;
}

/* The first number of ranks that fits the row's figures: that of the rank list (which may be cut
 * short, or pasted from another run), that which the figures imply, or the user's. 0 if none fits.
 */
static int ranks_for(const NcclRow *row, Op op, int listed, NcclHints hints)
{
    int candidates[] = {listed, ranks_from_row(row, op), hints.ranks};
    for (int i = 0; i < 3; i++) {
        if (factors_allow(row, op, candidates[i])) {
            return candidates[i];
        }
    }
    return 0;
}

/* A mask of the collectives that print a row like this one. */
static unsigned ops_by_columns(const NcclTable *table, const NcclRow *row)
{
    const unsigned unchecked = 1U << OP_ALL_TO_ALL | 1U << OP_SEND_RECV;
    unsigned ops =
        1U << OP_SEND_RECV | (row->reduces ? 1U << OP_ALL_REDUCE | 1U << OP_REDUCE_SCATTER
                                           : 1U << OP_ALL_GATHER | 1U << OP_ALL_TO_ALL);
    if (row->out_of_place == CHECK_MADE && row->in_place == CHECK_SKIPPED) {
        ops &= unchecked;
    } else if (row->in_place == CHECK_MADE && row->has_operator) {
        ops &= ~unchecked;
    }
    if (table->has_header && !row->has_operator) {
        ops &= ~(1U << (table->header_has_operator ? OP_ALL_GATHER : OP_ALL_TO_ALL));
    }
    if (pieces_of(row) > 1) {
        return ops & ~(1U << OP_ALL_REDUCE | 1U << OP_SEND_RECV);
    }
    return ops & (factors_allow(row, OP_SEND_RECV, 2) ? 1U << OP_ALL_REDUCE | 1U << OP_SEND_RECV
                                                      : 1U << OP_ALL_REDUCE);
}

static Op choose_op(Reader *reader, const NcclTable *table, const NcclRow *row, int listed,
                    NcclHints hints)
{
    unsigned ops = ops_by_columns(table, row);
    int ranks = listed ? listed : hints.ranks;
    if (mask_has(ops, OP_SEND_RECV) && ranks > 1 && !factors_allow(row, OP_ALL_REDUCE, ranks)) {
        ops = 1U << OP_SEND_RECV;
    }
    for (int op = 0; op < MEASURED_OPS; op++) {
        if (ops == 1U << op) {
            return (Op)op;
        }
    }
    if (hints.op == OP_COUNT || (ops && !mask_has(ops, (int)hints.op))) {
        char list[MAX_MESSAGE / 2];
        reader_fail(reader, table->origin, NULL,
                    "the run does not name its collective, and its columns do not settle it; "
                    "expected --collective with %s",
                    join_names(OP_NAMES, ops ? ops : (1U << MEASURED_OPS) - 1, list, sizeof list));
    }
    return hints.op;
}

static void check_rows(Reader *reader, const NcclTable *table, Op op, int ranks)
{
    for (const NcclRow *row = table->rows; row; row = row->next) {
        if (!factors_allow(row, op, ranks)) {
            reader_fail(reader, row->origin, NULL,
                        "the row does not fit %s on %d ranks; expected a busbw of %.4g x algbw, a "
                        "count to match the size, and each run under its own header",
                        OP_NAMES[op], ranks, bus_bandwidth_factor(op, ranks));
        }
    }
}

const char *identify_nccl_run(Reader *reader, const NcclTable *table, NcclHints hints, NcclRun *run)
{
    const NcclRow *fastest = table->rows; /* its ratio has the most digits */
    if (!fastest) {
        return table->failure.line
                   ? reader_format(reader,
                                   "the run failed, on line %d, before it measured anything",
                                   table->failure.line)
                   : "the run has no row with a size and a time";
    }
    for (const NcclRow *row = table->rows; row; row = row->next) {
        fastest = row->algorithm_bytes_per_s > fastest->algorithm_bytes_per_s ? row : fastest;
    }
    *run = read_rank_list(reader, table);
    bool sends_nothing = fastest->bus_bytes_per_s == 0 && fastest->algorithm_bytes_per_s > 1e8;
    if (sends_nothing || (run->ranks == 1 && hints.ranks < 2 && pieces_of(fastest) == 1 &&
                          factors_allow(fastest, OP_SEND_RECV, 2))) {
        return "the run has a single rank, so it uses no link";
    }
    if (table->program ? op_named(table->program) == OP_COUNT : fastest->rooted) {
        return reader_format(reader, "the run is of %.60s, which the cost model does not price",
                             table->program ? table->program : "a collective with a root");
    }
    run->op = table->program ? op_named(table->program)
                             : choose_op(reader, table, fastest, run->ranks, hints);
    int ranks = ranks_for(fastest, run->op, run->ranks, hints);
    if (ranks == 0 && run->per_host == 0 && hints.ranks == 0) {
        reader_fail(reader, table->origin, NULL,
                    "neither the run's list of ranks nor its figures give their number; expected "
                    "--devices N");
    }
    check_rows(reader, table, run->op, ranks ? ranks : hints.ranks ? hints.ranks : run->ranks);
    if (ranks != run->ranks) {
        *run = (NcclRun){run->op, ranks, .listed_ranks = run->ranks};
    }
    return NULL;
}
