#include "solver/calibration/link_fit.h"

#include "solver/calibration/fitting.h"

#include <math.h>

#define WORTH_CORRECTING 0.03 /* mean error; less is the noise between two runs */
#define KEPT_ERROR 0.9        /* a curve must cut the error to this share, or is dropped */
#define FADE 64.0             /* at a size this much below the smallest measured, the factor is 1 */
#define SMALL_BYTES 65536.0   /* unless the smallest is below this: pure latency */
#define FARTHEST_FACTOR 100.0

enum { FEWEST_SIZES = 3 };

/* The sweeps of one collective that end on one level. */
typedef struct {
    const Sweep *sweeps[MAX_SWEEPS];
    int count;
} Family;

static Family family_of(const Sweep *sweeps, int count, int op, int top)
{
    Family family = {.count = 0};
    for (const Sweep *sweep = sweeps; sweep < sweeps + count; sweep++) {
        if ((int)sweep->op == op && sweep->span.top == top) {
            family.sweeps[family.count++] = sweep;
        }
    }
    return family;
}

/* The network's levels share a curve, from `first` outwards, as they share their constants. */
static void set_curve(Cluster *cluster, int first, int op, const Correction *curve)
{
    for (int level = first; level < (first ? cluster->level_count : 1); level++) {
        cluster->levels[level].links.corrections[op] = *curve;
    }
}

static double mean_error(const Cluster *cluster, const Family *family)
{
    double sum = 0;
    int points = 0;
    for (int i = 0; i < family->count; i++) {
        const Sweep *sweep = family->sweeps[i];
        for (int size = 0; size < sweep->count; size++, points++) {
            sum += fabs(log(sweep_cost(cluster, sweep, size).time_s / sweep->time_s[size]));
        }
    }
    return sum / points;
}

/* A message should take no longer than a larger one did, so slow outliers are capped at that. */
static double least_time_s(const Sweep *sweep, int size)
{
    double time_s = INFINITY;
    for (; size < sweep->count; size++) {
        time_s = fmin(time_s, sweep->time_s[size]);
    }
    return time_s;
}

/* The least size of any sweep that is above `bytes`; infinite if there is none. */
static double next_size(const Family *family, double bytes)
{
    double next = INFINITY;
    for (int i = 0; i < family->count; i++) {
        for (int size = 0; size < family->sweeps[i]->count; size++) {
            double here = family->sweeps[i]->bytes[size];
            next = here > bytes ? fmin(next, here) : next;
        }
    }
    return next;
}

/* The median, over the sweeps that reach it, of measured / predicted at the nearest size. */
static double factor_at(const Cluster *cluster, const Family *family, double bytes)
{
    double logs[MAX_SWEEPS];
    int count = 0;
    for (int i = 0; i < family->count; i++) {
        const Sweep *sweep = family->sweeps[i];
        int size = 0;
        while (size + 1 < sweep->count &&
               sweep->bytes[size] * sweep->bytes[size + 1] < bytes * bytes) {
            size++;
        }
        if (bytes > sweep->bytes[0] / 2 && bytes < sweep->bytes[sweep->count - 1] * 2) {
            logs[count++] =
                log(least_time_s(sweep, size) / sweep_cost(cluster, sweep, size).time_s);
        }
    }
    return fmax(1 / FARTHEST_FACTOR, fmin(FARTHEST_FACTOR, exp(median_of(logs, count))));
}

/* Uses measured sizes at least `spacing` times apart. Returns false if there are too many. */
static bool build_curve(const Cluster *cluster, const Family *family, double spacing,
                        Correction *curve)
{
    *curve = (Correction){0};
    double bytes = next_size(family, 0);
    if (bytes > SMALL_BYTES) {
        *curve = (Correction){1, {(float)round(bytes / FADE)}, {1}};
    }
    while (isfinite(bytes) && curve->count < MAX_CORRECTIONS - 1) {
        curve->bytes[curve->count] = (float)bytes;
        curve->factor[curve->count++] = (float)factor_at(cluster, family, bytes);
        bytes = next_size(family, bytes * spacing);
    }
    double largest = curve->count ? curve->bytes[curve->count - 1] : 1;
    if (largest * spacing < LARGE_SWEEP_BYTES) { /* a factor on latency says nothing of bandwidth */
        curve->bytes[curve->count] = (float)(largest * FADE);
        curve->factor[curve->count++] = 1;
    }
    return !isfinite(bytes);
}

static void correct(Cluster *cluster, const Family *family, int first, int op)
{
    set_curve(cluster, first, op, &(Correction){0});
    double before = mean_error(cluster, family);
    if (before < WORTH_CORRECTING) {
        return;
    }
    Correction curve;
    double spacing = 1.4;
    while (!build_curve(cluster, family, spacing, &curve)) {
        spacing *= 2;
    }
    set_curve(cluster, first, op, &curve);
    if (curve.count < FEWEST_SIZES || mean_error(cluster, family) > KEPT_ERROR * before) {
        set_curve(cluster, first, op, &(Correction){0});
    }
}

static void visit_families(Cluster *cluster, const Sweep *sweeps, int count, bool fits)
{
    for (int op = 0; op < CORRECTED_OPS; op++) {
        for (int top = 0, first = 0; top < cluster->level_count; top++) {
            Family family = family_of(sweeps, count, op, top);
            if (family.count > 0 && fits) {
                correct(cluster, &family, first, op);
            } else if (family.count > 0) {
                set_curve(cluster, first, op, &(Correction){0});
            }
            first = top == 0 || family.count > 0 ? top + 1 : first;
        }
    }
}

void clear_corrections(Cluster *cluster, const Sweep *sweeps, int count)
{
    visit_families(cluster, sweeps, count, false);
}

void fit_corrections(Cluster *cluster, const Sweep *sweeps, int count)
{
    visit_families(cluster, sweeps, count, true);
}
