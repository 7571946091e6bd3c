#include "solver/search.h"

#include "solver/serving/search.h"

#include <math.h>

#define LEANEST_WITHIN 1.02

/* Raises the limit to just over the least peak seen, or past the least bound, until a layout
 * passes or memory is no longer what stops them. Once time is out, it doubles the limit too. */
bool search_nearest_fit(const Job *job, const SearchOptions *options, SearchResult *result)
{
    if (job_serves(job)) {
        return search_nearest_serving(job, options, result);
    }
    SearchOptions relaxed = *options;
    relaxed.top = 1;
    relaxed.memory_limit_bytes = job_memory_limit_bytes(job);
    while (search_plans(job, &relaxed, result)) {
        const Rejections *rejections = &result->rejections;
        double next_bytes =
            fmin(1.02 * rejections->least_peak_bytes, 1.5 * rejections->least_bound_bytes);
        if (result->plan_count > 0 || search_gave_up(result) || isinf(next_bytes)) {
            return true;
        }
        relaxed.memory_limit_bytes = stop_wanted(options->stop) ? 2 * next_bytes : next_bytes;
    }
    return false;
}

/* Bisects the memory limit between one that nothing meets and the least peak found. */
bool search_leanest(const Job *job, const SearchOptions *options, SearchResult *result)
{
    bool done = search_nearest_fit(job, options, result);
    if (!done || job_serves(job)) { /* a server's nearest may miss a latency, not the memory */
        return done;
    }
    SearchOptions tighter = *options;
    tighter.top = 1;
    double unmet_bytes = job_memory_limit_bytes(job);
    for (bool first = true; done && result->plan_count > 0 &&
                            result->plans[0].memory.peak_bytes > LEANEST_WITHIN * unmet_bytes;
         first = false) {
        if (stop_wanted(options->stop)) {
            result->optimal = false;
            break;
        }
        double peak_bytes = result->plans[0].memory.peak_bytes;
        /* The first try settles the usual case, in which there is nothing leaner. */
        tighter.memory_limit_bytes =
            first ? peak_bytes / sqrt(LEANEST_WITHIN) : sqrt(peak_bytes * unmet_bytes);
        SearchResult leaner;
        done = search_plans(job, &tighter, &leaner);
        if (done && leaner.plan_count == 0) {
            unmet_bytes = leaner.optimal ? tighter.memory_limit_bytes : unmet_bytes;
        } else {
            search_result_free(result);
            *result = leaner;
        }
    }
    return done;
}
