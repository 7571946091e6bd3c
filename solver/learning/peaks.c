/* What the runs say of memory. A logged peak is a measurement. An overflow says only that the peak
 * lay above the device's memory, and a run that went through that it lay below. */
#include "solver/learning/samples.h"

#include <math.h>

#define PEAK_NOISE 0.005 /* an allocated peak repeats almost exactly */
#define EVIDENT 1.0      /* deviations: a limit that the estimate clears by this teaches nothing */

/* The plan's memory without the freed blocks that the allocator only caches. */
static Memory needed_memory(const Job *job, const Plan *plan)
{
    PreparedWorkload prepared;
    return worst_memory(prepare_workload(job, &plan->config, &prepared));
}

typedef struct {
    double mean, deviation;
} Belief;

static Belief believed(const Learning *learning, const Sample *sample)
{
    const Regression *peaks = &learning->peaks;
    double covariances[MAX_RUNS];
    for (int i = 0; i < peaks->count; i++) {
        covariances[i] = prior_peak_covariance(learning, sample, &learning->by_peaks[i]);
    }
    double mean = dot(covariances, peaks->weights, peaks->count);
    regression_whiten(peaks, covariances);
    double variance = prior_peak_covariance(learning, sample, sample) -
                      dot(covariances, covariances, peaks->count);
    return (Belief){mean, sqrt(fmax(0, variance) + PEAK_NOISE * PEAK_NOISE)};
}

static void observe(Learning *learning, const Sample *sample, double log_ratio, double noise)
{
    Regression *peaks = &learning->peaks;
    int at = peaks->count++;
    learning->by_peaks[at] = *sample;
    peaks->observed[at] = log_ratio;
    for (int i = 0; i <= at; i++) {
        peaks->covariance[at][i] = prior_peak_covariance(learning, sample, &learning->by_peaks[i]);
    }
    peaks->covariance[at][at] += noise * noise;
    regression_solve(peaks);
}

/* The log of the factor on the tensors that would bring the peak to `bytes`. */
static double room_below(const Memory *memory, double bytes)
{
    return log(fmax(1, bytes - memory->bytes[MEMORY_RUNTIME]) / memory->reserved_bytes);
}

/* An overflow counts as a measured peak at the mean of the belief, truncated below at the limit. */
static void observe_overflow(Learning *learning, const Sample *sample, double limit)
{
    Belief belief = believed(learning, sample);
    double z = (belief.mean - limit) / belief.deviation;
    double beyond = z < -5 ? -1 / z : z + normal_density(z) / normal_below(z);
    if (z < EVIDENT) {
        observe(learning, sample, limit + fmax(beyond * belief.deviation, 4 * PEAK_NOISE),
                PEAK_NOISE);
    }
}

static void learn_peak(Learning *learning, const Observation *run)
{
    const Job *job = run->job;
    Sample sample = sample_of(job, &run->plan);
    Memory needed = needed_memory(job, &run->plan);
    if (run->overflowed) {
        observe_overflow(learning, &sample,
                         room_below(&needed, job->cluster.accelerator.memory_bytes));
        return;
    }
    double most = room_below(&needed, job_memory_limit_bytes(job));
    double seen = log(run->peak_bytes / (run->peak_is_reserved ? run->plan.memory.reserved_bytes
                                                               : needed.tensors_bytes));
    if (run->peak_bytes > 0 && !run->peak_is_reserved) {
        observe(learning, &sample, fmin(seen, most - 4 * PEAK_NOISE), PEAK_NOISE);
    } else if (believed(learning, &sample).mean > most) {
        /* No further than it must, as a false "fits" costs more than a missed layout. */
        observe(learning, &sample, most - 4 * PEAK_NOISE, PEAK_NOISE);
    } else if (run->peak_bytes > 0) {
        observe(learning, &sample, fmin(seen, most), learning->prior.reserved_spread);
    }
}

/* Measurements first, so that a limit is set against them. */
void learn_peaks(Learning *learning, const Observation *runs, int count)
{
    for (int limits = 0; limits < 2; limits++) {
        for (const Observation *run = runs; run < runs + count; run++) {
            bool measured = run->peak_bytes > 0 && !run->overflowed;
            if (run->standing != STANDING_BROKEN && measured != limits) {
                learn_peak(learning, run);
            }
        }
    }
}

double chance_of_fitting(const Learning *learning, const Job *job, const Plan *plan)
{
    Sample sample = sample_of(job, plan);
    Memory needed = needed_memory(job, plan);
    return memory_fits_host(job, &needed)
               ? normal_below(room_below(&needed, job->cluster.accelerator.memory_bytes) /
                              believed(learning, &sample).deviation)
               : 0;
}
