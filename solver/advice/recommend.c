#include "solver/advice/recommend.h"

#include "costmodel/integers.h"
#include "costmodel/run/run.h"
#include "costmodel/step/block_cost.h"
#include "solver/advice/advice.h"
#include "solver/space/moving_parts.h"

#include <math.h>

static bool routing_moves_memory(const Job *job)
{
    return model_has_experts(&job->model) && job->model.moe.capacity_factor == 0 &&
           !job->software.behaviour.compiled && !job_serves(job);
}

Job job_with_headroom(const Job *job)
{
    Job roomy = *job;
    roomy.spare_imbalance =
        routing_moves_memory(job) && job->model.moe.imbalance == 0 ? LIKELY_IMBALANCE : 0;
    return roomy;
}

double price_skewed(const Job *job, const Plan *plan, Plan *skewed)
{
    if (plan->config.ep == 1 || !routing_moves_memory(job)) {
        return 0;
    }
    Job worse = *job;
    worse.model.moe.imbalance =
        imbalance_to_spare(LIKELY_IMBALANCE, expert_load(job, &plan->config));
    worse.spare_imbalance = 0;
    reprice_plan(&worse, plan, skewed);
    return worse.model.moe.imbalance;
}

typedef struct {
    Simplicity simplicity; /* first, so that it can stand for the whole */
    const Job *job;
    const Learning *learning;
    const Plan *first;
    Job searched;
    SearchOptions options;
    const Plan *rival; /* that a plan must be close to; NULL admits any */
    bool cut_short;
} Chooser;

static void weigh_up(const Chooser *chooser, const ParallelConfig *config,
                     const Placement *placement, Contender *contender)
{
    const Job *job = chooser->job;
    const Plan *plan = &contender->plan;
    estimate_plan(job, config, placement, &contender->plan);
    contender->parts = moving_parts(job, config, DEPTH_COMPLETE) |
                       (plan->in_rank_order ? 0 : BIT(MOVING_HOST_ORDER));
    contender->chance = chance_of_beating(chooser->learning, job, plan, job, chooser->first);
    Plan skewed = {0};
    contender->imbalance = job->model.moe.imbalance == 0 ? price_skewed(job, plan, &skewed) : 0;
    contender->holds_imbalance = contender->imbalance == 0 || skewed.fits;
}

static bool is_close(const Chooser *chooser, const Plan *plan)
{
    const Plan *rival = chooser->rival;
    return !misses_deadline(chooser->job, plan) &&
           plan->tokens_per_s * (1 + CLOSE_SHARE_OF_SPEED) >= rival->tokens_per_s &&
           chance_of_beating(chooser->learning, chooser->job, plan, chooser->job, rival) >=
               CLOSE_CHANCE;
}

static bool admits(const Simplicity *self, const ParallelConfig *config, const Placement *placement)
{
    const Chooser *chooser = (const Chooser *)self;
    if (!chooser->rival) {
        return true;
    }
    Plan plan;
    estimate_plan(chooser->job, config, placement, &plan);
    return is_close(chooser, &plan);
}

/* Leaves `found` as it is if there is no plan, or no time. */
static bool search_for(Chooser *chooser, bool simplest, Contender *found)
{
    SearchOptions options = chooser->options;
    options.simplicity = simplest ? &chooser->simplicity : NULL;
    options.least_tokens_per_s =
        chooser->rival ? chooser->rival->tokens_per_s / (1 + CLOSE_SHARE_OF_SPEED) : 0;
    Plan plan;
    bool has_plan =
        !stop_wanted(options.stop) && find_best_plan(&chooser->searched, &options, &plan);
    chooser->cut_short |= stop_wanted(options.stop);
    if (has_plan) {
        weigh_up(chooser, &plan.config, &plan.placement, found);
    }
    return has_plan;
}

/* The chosen plan is the simplest that is close to the rival: the fastest plan with memory to spare
 * for uneven routing, or the first plan if none has any. */
void recommend(const Job *job, const SearchOptions *options, const Learning *learning,
               const SearchResult *ranking, Recommendation *recommendation)
{
    const Plan *first = ranking->plans;
    /* A range of batches is searched with fewer micro-batches than the one that it picks. */
    bool bounds_all = ranking->optimal && job->objective == OBJECTIVE_STEP &&
                      job->training.deadline_s == 0 && !options->framework_defaults &&
                      job->training.global_batch.min == job->training.global_batch.max;
    Job fixed = job_at_size(job, &first->config);
    Chooser chooser = {
        .simplicity = {admits, 0},
        .job = job,
        .learning = learning,
        .first = first,
        .searched = job_with_headroom(&fixed),
        .options = {.top = 1, .stop = options->stop, .ranked = bounds_all ? ranking : NULL}};
    weigh_up(&chooser, &first->config, &first->placement, &recommendation->first);
    Contender rival = recommendation->first;
    if (!rival.holds_imbalance &&
        (!search_for(&chooser, false, &rival) || misses_deadline(job, &rival.plan))) {
        rival = recommendation->first;
        chooser.searched.spare_imbalance = 0;
    }
    Contender *chosen = &recommendation->chosen;
    Contender *simplest = &recommendation->simplest;
    *chosen = *simplest = rival;
    chooser.simplicity.most_parts = moving_parts_count(rival.parts) - 1;
    if (rival.parts) {
        search_for(&chooser, true, simplest);
    }
    chooser.rival = &rival.plan;
    if (moving_parts_count(simplest->parts) >= moving_parts_count(rival.parts)) {
        *simplest = rival;
    } else if (is_close(&chooser, &simplest->plan)) {
        *chosen = *simplest;
    } else if (search_for(&chooser, true, chosen) &&
               moving_parts_count(chosen->parts) >= moving_parts_count(rival.parts)) {
        *chosen = rival;
    }
    recommendation->cut_short = chooser.cut_short;
}
