/* From nccl-tests' tables to sweeps, and from those to a cluster's links. */
#include "costmodel/integers.h"
#include "planner/analysis/calibrate/calibration.h"
#include "planner/report/calibration.h"
#include "solver/calibration/fitting.h"
#include "solver/calibration/link_fit.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FAR_SLOWER 3.0       /* than the base predicts: a fault, or another machine */
#define BANDWIDTH_BOUND 16e6 /* bytes, from which that is not put down to latency */
#define POOR_FIT 0.15

typedef struct Usable Usable;
struct Usable {
    Usable *next;
    const NcclTable *table;
};

typedef struct {
    Calibration *calibration;
    NcclHints hints;
    int per_domain;
    Usable *tables[MAX_SWEEPS]; /* behind each sweep; the latest first */
    Origin origins[MAX_SWEEPS]; /* of that one */
    bool warned_of_device;
} Logs;

typedef struct {
    double bytes;
    double time_s;
} Timing;

static int compare_sizes(const void *a, const void *b)
{
    double first = ((const Timing *)a)->bytes;
    double second = ((const Timing *)b)->bytes;
    return (first > second) - (first < second);
}

/* Takes the median where a size was measured again, and an even spread of too many sizes. */
static void fill_sweep(Reader *reader, const Usable *tables, Sweep *sweep)
{
    int count = 0;
    for (const Usable *usable = tables; usable; usable = usable->next) {
        for (const NcclRow *row = usable->table->rows; row; row = row->next) {
            count++;
        }
    }
    Timing *timings = reader_take(reader, (size_t)count * sizeof *timings);
    double *times_s = reader_take(reader, (size_t)count * sizeof *times_s);
    Timing *end = timings;
    for (const Usable *usable = tables; usable; usable = usable->next) {
        for (const NcclRow *row = usable->table->rows; row; row = row->next) {
            *end++ = (Timing){row->bytes, row->time_s};
        }
    }
    qsort(timings, (size_t)count, sizeof *timings, compare_sizes);
    int sizes = 0;
    for (int at = 0, repeats = 0; at < count; at++) {
        times_s[repeats++] = timings[at].time_s;
        if (at + 1 == count || timings[at + 1].bytes != timings[at].bytes) {
            timings[sizes++] = (Timing){timings[at].bytes, median_of(times_s, repeats)};
            repeats = 0;
        }
    }
    sweep->count = int_min(sizes, MAX_SWEEP_SIZES);
    for (int size = 0; size < sweep->count; size++) {
        Timing timing = timings[(long long)size * (sizes - 1) / int_max(1, sweep->count - 1)];
        sweep->bytes[size] = timing.bytes;
        sweep->time_s[size] = timing.time_s;
    }
}

/* A log shows hosts. Where a domain holds several, it cannot show which of them share one. */
static int ranks_per_domain(const Logs *logs, const NcclTable *table, const NcclRun *run)
{
    Calibration *calibration = logs->calibration;
    const Cluster *cluster = &calibration->fitted;
    int room = cluster->levels[0].size ? cluster->levels[0].size : run->ranks;
    int hosts = cluster->levels[0].size ? room / cluster->host.devices : 1;
    if (logs->per_domain > room) {
        reader_fail(calibration->reader, (Origin){.file = "--per-domain"}, NULL,
                    "%d is more than a %s holds; expected at most %d", logs->per_domain,
                    cluster->levels[0].name, room);
    }
    if (run->per_host > int_max(room, cluster->host.devices)) {
        reader_fail(calibration->reader, table->origin, NULL,
                    "the run has %d ranks on one host, but a host of %s has %d devices; expected a "
                    "cluster that matches, or the output of `nvidia-smi topo -m` as well",
                    run->per_host, cluster->name, cluster->host.devices);
    }
    if (run->per_host > 0 && (hosts <= 1 || run->per_host == run->ranks)) {
        int listed = int_min(run->per_host, room);
        if (logs->per_domain && int_min(logs->per_domain, run->ranks) != listed) {
            calibration_warn(calibration, table->origin,
                             "the run lists %d ranks to a host, so --per-domain is not used for it",
                             run->per_host);
        }
        return listed;
    }
    if (logs->per_domain) {
        return int_min(logs->per_domain, run->ranks);
    }
    int most = run->per_host ? int_min(room, hosts * run->per_host) : room;
    int domains = ceil_div(run->ranks, most);
    int packed = run->ranks % domains == 0 ? run->ranks / domains : most;
    calibration_warn(
        calibration, table->origin,
        "the run does not show how its %d ranks lie; taken as %d to a %s (--per-domain)",
        run->ranks, packed, cluster->levels[0].name);
    return packed;
}

/* As `meshplan collective` lays the group out. */
static Span span_of_run(const Logs *logs, const NcclTable *table, const NcclRun *run)
{
    const Cluster *cluster = &logs->calibration->fitted;
    int per_domain = ranks_per_domain(logs, table, run);
    Grid grid;
    if (!grid_packed(cluster, run->ranks, per_domain, NULL, &grid)) {
        reader_fail(logs->calibration->reader, table->origin, NULL,
                    "%s cannot hold %d ranks at %d to a %s; expected a larger outermost level",
                    cluster->name, run->ranks, per_domain, cluster->levels[0].name);
    }
    LevelFactors all = factors_of_grid(&grid);
    return grid.ragged ? span_of_ranks(cluster, &grid, (Run){1, run->ranks}, (Run){1, 1})
                       : span_of_factors(cluster, &grid, &all);
}

/* Compares model numbers, such as the 100 and the letter before it in h100-sxm. A name without a
 * number says nothing. */
static bool is_another_device(const char *device, const char *accelerator)
{
    size_t length = strcspn(accelerator, "- ");
    if (!strpbrk(device, "0123456789") || strcspn(accelerator, "0123456789") >= length) {
        return false;
    }
    for (const char *at = device; *at; at++) {
        if (strncasecmp(at, accelerator, length) == 0 && !isdigit((unsigned char)at[length])) {
            return false;
        }
    }
    return true;
}

static void warn_of_oddities(Logs *logs, const NcclTable *table, const NcclRun *run)
{
    Calibration *calibration = logs->calibration;
    const char *accelerator = calibration->base.accelerator.name;
    if (table->device && !logs->warned_of_device && is_another_device(table->device, accelerator)) {
        calibration_warn(calibration, table->origin, "the run was on %.80s, but the cluster has %s",
                         table->device, accelerator);
        logs->warned_of_device = true;
    }
    if (table->failure.line) {
        calibration_warn(calibration, table->failure, "the run failed; its earlier rows are used");
    } else if (table->cut_off.line) {
        calibration_warn(calibration, table->cut_off, "the row has no time, and is left out");
    }
    if (table->wrong.line) {
        calibration_warn(calibration, table->wrong,
                         "the run computed wrong values; its times are used all the same");
    }
    if (run->listed_ranks > 0) {
        calibration_warn(calibration, table->origin,
                         "the run lists ranks up to %d, but its figures are those of %d ranks, "
                         "which is what is used",
                         run->listed_ranks - 1, run->ranks);
    }
    if (run->uneven) {
        calibration_warn(calibration, table->origin,
                         "the hosts hold different numbers of ranks; taken as %d to a host",
                         run->per_host);
    }
    if (logs->hints.ranks && logs->hints.ranks != run->ranks) {
        calibration_warn(calibration, table->origin,
                         "the run shows %d ranks, so --devices is not used for it", run->ranks);
    }
    if (logs->hints.op != OP_COUNT && logs->hints.op != run->op) {
        calibration_warn(calibration, table->origin,
                         "the run is of %s, so --collective is not used for it", OP_NAMES[run->op]);
    }
}

/* Returns NULL, or why no efficiency can explain the sweep. A bandwidth is never made up. */
static const char *check_speed(Calibration *calibration, const NcclTable *table, const Sweep *sweep)
{
    Cluster *cluster = &calibration->fitted;
    double excess = sweep_excess(cluster, sweep);
    if (excess <= POSSIBLE_EXCESS) {
        return NULL;
    }
    if (explain_by_switches(cluster, sweep)) {
        calibration_warn(calibration, table->origin,
                         "all_reduce is faster than a ring or a tree can be on these links; taken "
                         "as in-switch reduction, not as more bandwidth");
        return NULL;
    }
    CollectiveCost ideal = sweep_ideal_cost(cluster, sweep, sweep->count - 1);
    int slowest = 0;
    for (int level = 1; level <= sweep->span.top; level++) {
        slowest = ideal.busy_s[level] > ideal.busy_s[slowest] ? level : slowest;
    }
    const Level *level = &cluster->levels[slowest];
    return reader_format(
        calibration->reader,
        "%s on %s ranks is %.2f times as fast as %s's %s level allows at %s a "
        "device; expected the cluster that it ran on, the right --per-domain, or the "
        "links' real speed in --set cluster.levels.%s.bandwidth=...",
        OP_NAMES[sweep->op], show_ranks(&sweep->span).text, excess, cluster->name, level->name,
        show_bandwidth(level->bandwidth_bytes_per_s).text, level->name);
}

static void warn_if_far_slower(Calibration *calibration, const NcclTable *table, const Sweep *sweep)
{
    int size = sweep->count - 1;
    double slowdown = sweep->time_s[size] / sweep_cost(&calibration->fitted, sweep, size).time_s;
    if (slowdown >= FAR_SLOWER && sweep->bytes[size] >= BANDWIDTH_BOUND) {
        calibration_warn(calibration, table->origin,
                         "%s on %s ranks is %.1f times slower than %s should be. The fit follows "
                         "it, but collectives that were not measured keep the base's speed: check "
                         "that NCCL used RDMA and every NIC, or give the links' real bandwidth",
                         OP_NAMES[sweep->op], show_ranks(&sweep->span).text, slowdown,
                         calibration->fitted.name);
    }
}

/* Runs of one collective on groups that span the same links are pooled. Returns NULL, or why it is
 * of no use. */
static const char *add_table(Logs *logs, const NcclTable *table)
{
    Calibration *calibration = logs->calibration;
    Reader *reader = calibration->reader;
    NcclRun run;
    const char *problem = identify_nccl_run(reader, table, logs->hints, &run);
    if (problem) {
        return reader_format(reader,
                             "%s; expected the table of an all_reduce, all_gather, "
                             "reduce_scatter, alltoall or sendrecv on several ranks",
                             problem);
    }
    warn_of_oddities(logs, table, &run);
    Usable *usable = reader_take(reader, sizeof *usable);
    usable->table = table;
    Sweep sweep = {.op = run.op, .span = span_of_run(logs, table, &run)};
    fill_sweep(reader, usable, &sweep);
    problem = check_speed(calibration, table, &sweep);
    if (problem) {
        return problem;
    }
    warn_if_far_slower(calibration, table, &sweep);
    int at = 0;
    while (at < calibration->sweep_count &&
           (calibration->sweeps[at].op != sweep.op ||
            memcmp(&calibration->sweeps[at].span, &sweep.span, sizeof sweep.span) != 0)) {
        at++;
    }
    if (at == MAX_SWEEPS) {
        reader_fail(reader, table->origin, NULL,
                    "too many different runs; expected at most %d pairs of collective and group",
                    MAX_SWEEPS);
    }
    calibration->sweeps[at] = sweep;
    calibration->sweep_count = int_max(calibration->sweep_count, at + 1);
    calibration->measured_levels = int_max(calibration->measured_levels, sweep.span.top + 1);
    usable->next = logs->tables[at];
    logs->tables[at] = usable;
    logs->origins[at] = table->origin;
    return NULL;
}

void calibrate_links(Calibration *calibration, const NcclTable *tables, NcclHints hints,
                     int per_domain)
{
    Reader *reader = calibration->reader;
    Logs logs = {calibration, hints, .per_domain = per_domain};
    calibration->sweeps = reader_take(reader, MAX_SWEEPS * sizeof(Sweep));
    for (const NcclTable *table = tables; table; table = table->next) {
        const char *problem = add_table(&logs, table);
        bool nothing_else =
            !table->next && calibration->sweep_count + calibration->remark_count == 0;
        if (problem && nothing_else) {
            reader_fail(reader, table->origin, NULL, "%s", problem);
        }
        if (problem) {
            calibration_warn(calibration, table->origin, "left out: %s", problem);
        }
    }
    for (int i = 0; i < calibration->sweep_count; i++) {
        fill_sweep(reader, logs.tables[i], &calibration->sweeps[i]);
    }
    clear_corrections(&calibration->fitted, calibration->sweeps, calibration->sweep_count);
    if (!fit_links(&calibration->fitted, calibration->sweeps, calibration->sweep_count)) {
        call_fault(calibration->call, "out of memory");
    }
    fit_corrections(&calibration->fitted, calibration->sweeps, calibration->sweep_count);
    settle_calibration(calibration);
    for (int i = 0; i < calibration->sweep_count; i++) {
        const Sweep *sweep = &calibration->sweeps[i];
        double error = sweep_error(&calibration->fitted, sweep);
        int last = sweep->count - 1;
        double last_error =
            fabs(sweep_cost(&calibration->fitted, sweep, last).time_s / sweep->time_s[last] - 1);
        if (sweep->bytes[last] < LARGE_SWEEP_BYTES) {
            calibration_warn(calibration, logs.origins[i],
                             "%s on %s ranks stops at %s, which shows its latency but not its "
                             "bandwidth; measure up to 1 GB or more",
                             OP_NAMES[sweep->op], show_ranks(&sweep->span).text,
                             show_bytes(sweep->bytes[last]).text);
        }
        if (fmax(error, last_error) > POOR_FIT) {
            calibration_warn(calibration, logs.origins[i],
                             "%s on %s ranks is still %s off (median), and %s at its largest size: "
                             "the runs disagree, or the "
                             "cluster's levels are not those of the machine",
                             OP_NAMES[sweep->op], show_ranks(&sweep->span).text,
                             show_percent(error).text, show_percent(last_error).text);
        }
    }
}
