/* Levels are fitted from the inside out, each to the sweeps that end on it. */
#include "solver/calibration/link_fit.h"

#include "solver/calibration/fitting.h"

#include <math.h>
#include <string.h>

#define LARGE_WEIGHT 2       /* training sends large messages, so those count for more */
#define VISIBLE_LATENCY 0.05 /* share of a time, below which latency is lost in the noise */
#define INNER_RELUCTANCE 4
#define FIRST_IN_SWITCH_EFFICIENCY 0.7 /* where the fit starts, if the cluster had none */

enum { RESTARTS = 16 };

const size_t LINK_OFFSETS[LINK_CONSTANTS] = {
    [LINK_RAMP] = offsetof(Level, links.ramp_bytes),
    [LINK_LAUNCH] = offsetof(Level, links.launch_s),
    [LINK_LATENCY] = offsetof(Level, latency_s),
    [LINK_RING] = offsetof(Level, links.efficiency),
    [LINK_TREE] = offsetof(Level, links.tree_efficiency),
    [LINK_IN_SWITCH] = offsetof(Level, links.in_switch_efficiency),
    [LINK_ALL_TO_ALL] = offsetof(Level, links.all_to_all_efficiency),
    [LINK_SEND] = offsetof(Level, links.send_efficiency),
};

double link_value(const Level *level, LinkConstant constant)
{
    return *(const double *)((const char *)level + LINK_OFFSETS[constant]);
}

void set_link_value(Level *level, LinkConstant constant, double value)
{
    *(double *)((char *)level + LINK_OFFSETS[constant]) = value;
}

CollectiveCost sweep_cost(const Cluster *cluster, const Sweep *sweep, int size)
{
    return collective_cost(cluster, &sweep->span,
                           (Collective){.bytes = sweep->bytes[size], .op = sweep->op});
}

CollectiveCost sweep_ideal_cost(const Cluster *cluster, const Sweep *sweep, int size)
{
    Cluster ideal = *cluster;
    for (Level *level = ideal.levels; level < ideal.levels + ideal.level_count; level++) {
        level->background_load = 0;
        memset(level->links.corrections, 0, sizeof level->links.corrections);
        for (LinkConstant constant = 0; constant < LINK_CONSTANTS; constant++) {
            set_link_value(level, constant,
                           constant >= LINK_RING && link_value(level, constant) > 0);
        }
    }
    return sweep_cost(&ideal, sweep, size);
}

double sweep_error(const Cluster *cluster, const Sweep *sweep)
{
    double errors[MAX_SWEEP_SIZES];
    for (int size = 0; size < sweep->count; size++) {
        errors[size] = fabs(sweep_cost(cluster, sweep, size).time_s / sweep->time_s[size] - 1);
    }
    return median_of(errors, sweep->count);
}

double sweep_excess(const Cluster *cluster, const Sweep *sweep)
{
    double excess = 0;
    for (int size = 0; size < sweep->count; size++) {
        excess = fmax(excess, sweep_ideal_cost(cluster, sweep, size).time_s / sweep->time_s[size]);
    }
    return excess;
}

bool explain_by_switches(Cluster *cluster, const Sweep *sweep)
{
    /* The scale-up fabric, the network, or both. */
    for (unsigned where = 1; where <= 3; where++) {
        Cluster trial = *cluster;
        for (int index = 0; index <= sweep->span.top; index++) {
            Level *level = &trial.levels[index];
            if ((where & (index ? 2 : 1)) && level->kind == LEVEL_SWITCH &&
                level->links.in_switch_efficiency == 0) {
                level->links.in_switch_efficiency = FIRST_IN_SWITCH_EFFICIENCY;
            }
        }
        if (sweep_excess(&trial, sweep) <= POSSIBLE_EXCESS) {
            *cluster = trial;
            return true;
        }
    }
    return false;
}

/* Which constants the sweeps that end on one level can identify. */
typedef struct {
    bool any;
    bool shows[LINK_CONSTANTS];
    bool has_ring; /* some sweep is known to have run round a ring */
} Evidence;

static Evidence gather_evidence(const Cluster *cluster, const Sweep *sweeps, int count, int top)
{
    Evidence evidence = {0};
    for (const Sweep *sweep = sweeps; sweep < sweeps + count; sweep++) {
        if (sweep->span.top != top) {
            continue;
        }
        evidence.any = true;
        CollectiveCost smallest = sweep_cost(cluster, sweep, 0);
        evidence.shows[LINK_LATENCY] |= smallest.latency_s >= VISIBLE_LATENCY * smallest.time_s ||
                                        sweep->bytes[0] < LARGE_SWEEP_BYTES;
        evidence.shows[LINK_LAUNCH] = evidence.shows[LINK_LATENCY];
        if (sweep->bytes[sweep->count - 1] < LARGE_SWEEP_BYTES) {
            continue;
        }
        bool reduces = sweep->op == OP_ALL_REDUCE;
        bool gathers = sweep->op == OP_ALL_GATHER || sweep->op == OP_REDUCE_SCATTER;
        evidence.shows[LINK_RAMP] |= sweep->count >= 3;
        evidence.shows[LINK_RING] |= reduces || gathers;
        evidence.shows[LINK_TREE] |= reduces;
        evidence.shows[LINK_IN_SWITCH] |= reduces;
        evidence.shows[LINK_ALL_TO_ALL] |= sweep->op == OP_ALL_TO_ALL;
        evidence.shows[LINK_SEND] |= sweep->op == OP_SEND_RECV;
        Algorithm ideal = sweep_ideal_cost(cluster, sweep, sweep->count - 1).algorithm;
        evidence.has_ring |= gathers || (reduces && ideal != ALGORITHM_IN_SWITCH &&
                                         (top == 0 || sweep->span.level[0].fan == 1));
    }
    return evidence;
}

/* One fit: of the sweeps up to `top`, by the constants listed. */
typedef struct {
    const Cluster *start;
    Cluster *fitted;
    const Sweep *sweeps;
    int sweep_count;
    int first; /* the innermost level that these sweeps measure */
    int top;
    int count;
    Constant constants[MAX_CONSTANTS];
    int level[MAX_CONSTANTS];
    LinkConstant which[MAX_CONSTANTS];
} LevelFit;

/* Beyond the NIC, a level without constants of its own has those of the one below. */
static bool follows(const Cluster *cluster, int level, LinkConstant constant)
{
    const Level *here = &cluster->levels[level];
    return level > 1 && constant != LINK_IN_SWITCH &&
           (constant == LINK_LATENCY ||
            link_value(here, constant) == link_value(here - 1, constant));
}

static void apply(const LevelFit *fit, const double *values)
{
    const Cluster *start = fit->start;
    for (int c = 0; c < fit->count; c++) {
        LinkConstant which = fit->which[c];
        double first_start = fit->constants[c].start;
        int level = fit->level[c];
        do { /* latency adds up from level to level, so the differences stay */
            double own = link_value(&start->levels[level], which);
            double value = values[c] == first_start ? own : values[c] + (own - first_start);
            set_link_value(&fit->fitted->levels[level], which, fmax(0, value));
            level++;
        } while (fit->level[c] >= fit->first && level < start->level_count &&
                 follows(start, level, which));
    }
}

static void level_errors(void *context, const double *values, double *errors)
{
    const LevelFit *fit = context;
    apply(fit, values);
    for (const Sweep *sweep = fit->sweeps; sweep < fit->sweeps + fit->sweep_count; sweep++) {
        for (int size = 0; sweep->span.top <= fit->top && size < sweep->count; size++) {
            *errors++ = log(sweep_cost(fit->fitted, sweep, size).time_s / sweep->time_s[size]);
        }
    }
}

/* A sweep across an outer level gives only a lower bound on the inner levels' speed, so their
 * constants may only get faster. An all-reduce that may have run in the switches, or
 * hierarchically, is no evidence that the ring is faster. */
static void add_constant(LevelFit *fit, const Evidence *evidence, int level, LinkConstant which)
{
    static const Constant ranges[] = {
        [LINK_RAMP] = {.most = 1e10, .negligible = 1e3, .reluctance = 1},
        [LINK_LAUNCH] = {.most = 1, .negligible = 1e-6, .reluctance = 1},
        [LINK_LATENCY] = {.most = 1, .negligible = 1e-7, .reluctance = 1},
        [LINK_RING] = {.least = 0.001, .most = 1, .reluctance = 1},
    };
    const Level *links = &fit->start->levels[level];
    Constant constant = ranges[which < LINK_RING ? which : LINK_RING];
    constant.start = link_value(links, which);
    bool inner = level < fit->first;
    if (inner) {
        *(which < LINK_RING ? &constant.most : &constant.least) = constant.start;
        constant.reluctance = INNER_RELUCTANCE;
    }
    if (which == LINK_RING && !evidence->has_ring &&
        (!inner || links->links.in_switch_efficiency > 0)) {
        constant.most = constant.start;
    }
    bool unused =
        (which == LINK_IN_SWITCH && constant.start == 0) || (inner && which == LINK_LAUNCH);
    if (!unused && constant.least < constant.most && fit->count < MAX_CONSTANTS) {
        fit->level[fit->count] = level;
        fit->which[fit->count] = which;
        fit->constants[fit->count++] = constant;
    }
}

static bool fit_level(LevelFit *fit)
{
    double weights[MAX_SWEEPS * MAX_SWEEP_SIZES];
    Fitting fitting = {fit->constants,         fit->count,     .weights = weights,
                       .errors = level_errors, .context = fit, .restarts = RESTARTS};
    for (const Sweep *sweep = fit->sweeps; sweep < fit->sweeps + fit->sweep_count; sweep++) {
        for (int size = 0; sweep->span.top <= fit->top && size < sweep->count; size++) {
            weights[fitting.point_count++] =
                sweep->bytes[size] >= LARGE_SWEEP_BYTES ? LARGE_WEIGHT : 1;
        }
    }
    double values[MAX_CONSTANTS];
    bool done = fit_constants(&fitting, values);
    if (done) {
        apply(fit, values);
    }
    return done;
}

bool fit_links(Cluster *cluster, const Sweep *sweeps, int count)
{
    bool measured[MAX_LEVELS][LINK_CONSTANTS] = {{false}};
    int first_network_level = 1;
    for (int top = 0; top < cluster->level_count; top++) {
        Evidence evidence = gather_evidence(cluster, sweeps, count, top);
        if (!evidence.any) {
            continue;
        }
        Cluster start = *cluster;
        LevelFit fit = {&start, cluster, sweeps, count, top ? first_network_level : 0, .top = top};
        for (int level = 0; level <= top; level++) {
            for (LinkConstant which = 0; which < LINK_CONSTANTS; which++) {
                bool tied = level > fit.first && follows(&start, level, which);
                if (evidence.shows[which] && !measured[level][which] && !tied) {
                    add_constant(&fit, &evidence, level, which);
                }
                measured[level][which] |= evidence.shows[which] && level >= fit.first;
            }
        }
        if (!fit_level(&fit)) {
            return false;
        }
        first_network_level = top + 1;
    }
    return true;
}
