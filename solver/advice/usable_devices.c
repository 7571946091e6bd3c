#include "solver/advice/advice.h"

#include "costmodel/integers.h"

#include <math.h>

/* The largest odd number of pipeline stages that makes a count round. */
enum { MOST_ODD_STAGES = 9 };

/* A count is round for training if its odd factor, less what dp (through the batch) and tp can
 * take, is a small number of pipeline stages. For serving, it is round if it is as many instances
 * of some power of two as the devices hold. */
static bool is_round(const Job *job, int devices)
{
    int twos = devices & -devices;
    if (job_serves(job)) {
        return job->devices.max - devices < twos;
    }
    int rest = devices / twos;
    rest /= int_gcd(rest, job->training.global_batch.max);
    rest /= int_gcd(rest, job->model.stack.degrees_divide.tp);
    return rest <= MOST_ODD_STAGES;
}

/* On fewer devices, the search would be free to spread over more racks than there are. */
static void keep_to_domains(Job *job, int allotted)
{
    int size = job->cluster.levels[0].size;
    int devices = job->devices.max;
    if (job->cluster.torus.dimensions || size == 0 || devices <= size ||
        job_pins(job, KEY_PER_DOMAIN) || job->serving.disaggregated) {
        return;
    }
    Choice *choice = &job->pins.choices[KEY_PER_DOMAIN];
    int least = ceil_div(devices, ceil_div(allotted, size));
    for (int used = size; used >= least && choice->count < MAX_CHOICES; used--) {
        if (used == size || devices % used == 0) {
            choice->values[choice->count++] = used;
        }
    }
}

/* Fewer devices cannot win if they would need an MFU over 100%. Nor are counts tried below half of
 * the best one. */
static bool could_beat(const Job *job, int devices, const SearchResult *best)
{
    if (best->plan_count == 0) {
        return true;
    }
    double least_share = job_serves(job) ? 0.5 : fmax(0.5, best->plans[0].mfu);
    return devices >= least_share * best->plans[0].config.devices;
}

bool search_usable_devices(const Job *job, const SearchOptions *options, SearchResult *result)
{
    SearchOptions own = *options;
    own.top = 1;
    *result = (SearchResult){.optimal = true};
    for (int devices = job->devices.max; devices > 0 && could_beat(job, devices, result);
         devices--) {
        if (devices < job->devices.max && !is_round(job, devices)) {
            continue;
        }
        Job fewer = *job;
        fewer.devices = (Range){devices, devices};
        keep_to_domains(&fewer, job->devices.max);
        SearchResult found;
        bool done = search_plans(&fewer, &own, &found);
        bool better =
            found.plan_count > 0 && (result->plan_count == 0 ||
                                     found.plans[0].tokens_per_s > result->plans[0].tokens_per_s);
        bool proved = result->optimal && found.optimal;
        search_result_free(better || !done ? result : &found);
        *result = better || !done ? found : *result;
        result->optimal = proved;
        if (!done) {
            return false;
        }
        if (stop_wanted(options->stop) && (result->plan_count > 0 || stop_overdue(options->stop))) {
            result->optimal = false;
            return true;
        }
        own.least_tokens_per_s = result->plan_count > 0 ? result->plans[0].tokens_per_s : 0;
    }
    return true;
}
