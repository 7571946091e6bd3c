/* Which runs are to be learned from. */
#include "solver/learning/samples.h"

#include <math.h>

/* A step is far outside at this many times the distance to the range's upper end, either way. */
#define FAR_RANGES 1.75
/* Past these factors it is broken, whatever other runs do. */
#define SLOWEST 3.0
#define FASTEST 0.5
/* The estimate of a peak has not been seen to miss by half. */
#define LEAST_OVERFLOWING_SHARE 0.5

bool is_far_outside(const Plan *plan, double step_s)
{
    return fabs(log(step_s / plan->step_s)) >
           FAR_RANGES * log(plan->step_range_s[1] / plan->step_s);
}

static double log_error(const Observation *run)
{
    return log(run->step_s / run->plan.step_s);
}

static bool is_past_belief(const Observation *run)
{
    double ratio = run->step_s / run->plan.step_s;
    return ratio > SLOWEST || ratio < FASTEST || (ratio > 1 && run->job->slow_settings);
}

/* Another run agrees if it is off the same way, by at least half as much. */
static Standing step_standing(const Observation *run, const Observation *runs, int count)
{
    if (!is_far_outside(&run->plan, run->step_s)) {
        return STANDING_USUAL;
    }
    for (const Observation *other = runs; other < runs + count && !is_past_belief(run); other++) {
        if (other != run && other->step_s > 0 && log_error(other) / log_error(run) >= 0.5) {
            return STANDING_FAR;
        }
    }
    return STANDING_BROKEN;
}

void judge_runs(Observation *runs, int count)
{
    for (Observation *run = runs; run < runs + count; run++) {
        double share = run->plan.memory.peak_bytes / run->job->cluster.accelerator.memory_bytes;
        run->standing = run->overflowed && share < LEAST_OVERFLOWING_SHARE ? STANDING_BROKEN
                        : run->step_s > 0 ? step_standing(run, runs, count)
                                          : STANDING_USUAL;
        if (run->trusted && run->standing == STANDING_BROKEN) {
            run->standing = STANDING_FAR;
        }
    }
}
