/* The nearest batches at which every side of a comparison can use its devices. Arithmetic picks the
 * candidates, and each is then compared in full, so that its lead is what the user would get. */
#include "costmodel/integers.h"
#include "planner/analysis/study/allocations.h"
#include "planner/analysis/study/comparison.h"

#include <math.h>

enum {
    FURTHEST_FACTOR = 3,  /* between the job's batch and a candidate */
    MOST_TRIALS = 3,      /* on each side of the job's batch */
    MOST_CANDIDATES = 64, /* likewise: a pin that no batch mends would refuse thousands */
    MOST_SPREAD = 16,     /* the factor by which a side's replicas may have to grow */
    MOST_COUNTS = 8,
};

/* A batch is no fairer if it leaves some side less than this share of its speed per device. */
#define KEPT_SPEED_SHARE 0.9

/* What a side needs of a batch. */
typedef struct {
    int counts[MOST_COUNTS]; /* of devices that would use its allotment */
    int count_count;
    int replica_devices; /* tp x cp x pp; 1 without a plan */
} Need;

typedef struct {
    const Comparison *comparison;
    int batch; /* the job's */
    Need needs[MAX_SIDES];
    Stop *stop;
    int trials[2]; /* below and above it */
} Finder;

/* The fewest devices that count as all of the side's. */
static double full_use(const Side *side)
{
    return (1 - EVEN_SHARE) * fmin(side->allotted_devices, side->wanted_devices);
}

bool side_is_held_back(const Comparison *comparison, int index)
{
    const Point *point = &comparison->study.points[index];
    return point_plan(point) ? point_devices(point) < full_use(&comparison->sides[index])
                             : point->shapeless;
}

/* 0 unless the sides have one batch, of one size. */
static int common_batch(const Study *study)
{
    int batch = 0;
    for (const Point *point = study->points; point < study->points + study->point_count; point++) {
        Range own = point->job.training.global_batch;
        if (point->has_job && (own.min < own.max || (batch && batch != own.max))) {
            return 0;
        }
        batch = point->has_job ? own.max : batch;
    }
    return batch;
}

/* A side that cannot run for another reason than the batch has no say in it. */
static bool takes_part(const Point *point)
{
    return point_plan(point) || point->shapeless;
}

static Need need_of(const Comparison *comparison, int index)
{
    const Side *side = &comparison->sides[index];
    const Point *point = &comparison->study.points[index];
    Need need = {{side->allotted_devices}, 1, 1};
    if (point_plan(point)) {
        const ParallelConfig *config = &point->result.plans[0].config;
        need.replica_devices = config->tp * config->cp * config->pp;
    }
    for (int devices = side->allotted_devices - 1;
         side->rounded && devices >= full_use(side) && need.count_count < MOST_COUNTS; devices--) {
        if (is_real_allocation(&point->job, devices)) {
            need.counts[need.count_count++] = devices;
        }
    }
    return need;
}

/* dp must divide both the devices and the batch, and a replica spreads over the rest. */
static bool meets_need(const Finder *finder, int index, int batch, int spread, bool by_rules)
{
    const Need *need = &finder->needs[index];
    for (const int *devices = need->counts; devices < need->counts + need->count_count; devices++) {
        int least_replica = *devices / int_gcd(*devices, batch);
        if (least_replica > spread * need->replica_devices) {
            continue;
        }
        if (!by_rules) {
            return true;
        }
        Job job = finder->comparison->study.points[index].job;
        job.devices = (Range){*devices, *devices};
        job.training.global_batch = (Range){batch, batch};
        if (!search_rejects_pins(&job)) {
            return true;
        }
    }
    return false;
}

/* Whether each side could fill its devices with replicas of at most `spread` times their size: by
 * arithmetic alone, or also by checking its pins against the rules, which is slower. */
static bool meets_needs(const Finder *finder, int batch, int spread, bool by_rules)
{
    const Study *study = &finder->comparison->study;
    for (int i = 0; i < study->point_count; i++) {
        if (takes_part(&study->points[i]) && !meets_need(finder, i, batch, spread, by_rules)) {
            return false;
        }
    }
    return true;
}

static bool suits_all(const Comparison *given, const Comparison *trial)
{
    for (int i = 0; i < given->study.point_count; i++) {
        const Plan *before = point_plan(&given->study.points[i]);
        const Plan *after = point_plan(&trial->study.points[i]);
        if (takes_part(&given->study.points[i]) &&
            (!after || side_is_held_back(trial, i) ||
             (before && plan_device_tokens_per_s(after) <
                            KEPT_SPEED_SHARE * plan_device_tokens_per_s(before)))) {
            return false;
        }
    }
    return true;
}

/* NULL if there is none, or the time ran out. */
static const Comparison *nearest_towards(Finder *finder, bool up, int spread)
{
    int least = ceil_div(finder->batch, FURTHEST_FACTOR);
    int most = int_min(FURTHEST_FACTOR * finder->batch, MAX_BATCH);
    int step = up ? 1 : -1;
    int candidates = 0;
    for (int batch = finder->batch + step;
         batch >= least && batch <= most && finder->trials[up] < MOST_TRIALS &&
         candidates < MOST_CANDIDATES && !stop_wanted(finder->stop);
         batch += step) {
        if (!meets_needs(finder, batch, spread, false)) {
            continue;
        }
        candidates++;
        bool tried = spread > 1 && meets_needs(finder, batch, spread / 2, true);
        if (tried || !meets_needs(finder, batch, spread, true)) {
            continue;
        }
        finder->trials[up]++;
        const Comparison *trial = plan_comparison(finder->comparison->study.call, batch);
        if (trial && !stop_wanted(finder->stop) && suits_all(finder->comparison, trial)) {
            return trial;
        }
    }
    return NULL;
}

void find_fair_batches(Comparison *comparison)
{
    Finder finder = {.comparison = comparison,
                     .batch = common_batch(&comparison->study),
                     .stop = comparison->study.call->search.stop};
    if (!has_common_budget(comparison) || !finder.batch || comparison->lead.first < 0) {
        return;
    }
    bool held_back = false;
    for (int i = 0; i < comparison->study.point_count; i++) {
        if (takes_part(&comparison->study.points[i])) {
            held_back |= side_is_held_back(comparison, i);
            finder.needs[i] = need_of(comparison, i);
        }
    }
    const Comparison *below = NULL;
    const Comparison *above = NULL;
    for (int spread = 1; held_back && spread <= MOST_SPREAD && !below && !above; spread *= 2) {
        below = nearest_towards(&finder, false, spread);
        above = nearest_towards(&finder, true, spread);
    }
    bool above_first =
        !below || (above && (double)above->batch * below->batch < pow(finder.batch, 2));
    comparison->fair[0] = above_first ? above : below;
    comparison->fair[1] = above_first ? below : above;
    comparison->fair_count = (below != NULL) + (above != NULL);
    comparison->fair_sought = held_back;
    comparison->fair_cut_short = held_back && stop_wanted(finder.stop);
}
