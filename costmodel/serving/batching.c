#include "costmodel/serving/batching.h"

#include "costmodel/integers.h"

#include <math.h>
#include <stddef.h>

/* The most that still counts as within a limit, so that a printed figure can be given as one. */
#define LIMIT_TOLERANCE (1 + 1e-9)

/* The pieces follow each other through the stages. */
double prompt_iterations(const Instance *instance)
{
    return (prompt_pieces(instance->job) + instance->config.pp - 1) / instance->config.pp;
}

Batch lone_prompt(const Instance *instance)
{
    double piece = prompt_piece_tokens(instance->job);
    return (Batch){0, piece, 0, piece, fmin(prompt_pieces(instance->job), instance->config.pp)};
}

int most_prompts(const Instance *instance)
{
    const Job *job = instance->job;
    double prompts = ceil(instance->config.pp * pieces_per_pass(job) / prompt_pieces(job));
    return (int)fmin(prompts, job->software.engine.max_requests);
}

int held_passes(const Job *job, const ParallelConfig *config, Role role)
{
    return role == ROLE_BOTH && config->shard > 1 && config->pp == 1
               ? job->software.engine.prefill_hold
               : 0;
}

double admission_passes(const Instance *instance)
{
    const Job *job = instance->job;
    return fmax(job->software.engine.admission_passes,
                held_passes(job, &instance->config, instance->role) / 2.0);
}

static int close_sum(Graph *graph, int a, double a_count, int b, double b_count)
{
    graph_add_window(graph, TERM_WINDOW, a, a_count);
    graph_add_window(graph, TERM_WINDOW, b, b_count);
    return graph_close(graph, NO_LINK_LIMIT, 0);
}

/* How the requests in flight spread over the attention groups and their micro-batches. */
typedef struct {
    double in_flight;
    double requests;                /* of the busiest group */
    double groups;                  /* that have any */
    double micro_batches_in_flight; /* micro-batches of that group */
    double all_micro_batches;
    double iterations; /* that a request decodes for */
} Load;

/* Prompts are prefilled side by side in all attention groups. */
static Steady describe_prefill(const Instance *instance, const Load *load, Graph *graph)
{
    const Job *job = instance->job;
    double pieces = load->requests * prompt_pieces(job);
    double micro_batches_in_flight = fmin(pieces, instance->config.pp);
    double per_pass = fmin(pieces / micro_batches_in_flight, pieces_per_pass(job));
    double tokens = per_pass * prompt_piece_tokens(job);
    Batch batch = {0, tokens, 0, tokens * load->groups, micro_batches_in_flight};
    int iteration = describe_iteration(instance, batch, graph, NULL);
    double iterations = fmax(prompt_iterations(instance), pieces / per_pass / instance->config.pp);
    int request = close_sum(graph, iteration, iterations, iteration, 0);
    return (Steady){
        .ttft = request, .tpot = iteration, .request = request, .batch = batch, .mixed_share = 1};
}

/* A request's first token comes once the instance has taken its cache over. */
static Steady describe_decode(const Instance *instance, const Load *load, Graph *graph)
{
    const Job *job = instance->job;
    double requests = load->requests / load->micro_batches_in_flight;
    Batch batch = {requests, 0, requests * load->groups, 0, load->micro_batches_in_flight};
    Steady steady = {.decode = describe_iteration(instance, batch, graph, NULL), .batch = batch};
    steady.ttft =
        close_sum(graph, steady.decode, job->software.engine.handoff_passes, steady.decode, 0);
    steady.tpot =
        close_sum(graph, steady.decode, 1 / tokens_per_pass(&job->serving), steady.decode, 0);
    steady.request = close_sum(graph, steady.decode, load->iterations, steady.decode, 0);
    return steady;
}

/* 1 - (1 - chance)^tries, in a form that keeps the digits of a small chance. */
static double chance_of_any(double chance, double tries)
{
    return -expm1(tries * log1p(-chance));
}

/* While a request is in flight, each of the others is replaced once. So in one iteration, a
 * micro-batch meets a piece of another's prompt with the chance f = others x pieces /
 * (micro-batches x iterations). Attention groups meet at every expert layer and micro-batches
 * cannot overtake, so a piece in any of them holds up all. A scheduler that gathers prompts for h
 * passes, or until a pass is full, lets more of them share that wait:
 *
 *     iteration = (1 - m) decode + m mixed,    m = (1 - (1 - f)^(h x micro-batches)) / h */
static Steady describe_passes(const Instance *instance, const Load *load, Graph *graph)
{
    const Job *job = instance->job;
    double pieces = prompt_pieces(job);
    double most_pieces = pieces_per_pass(job);
    double stay = fmax(1, load->iterations + admission_passes(instance));
    double arrivals = pieces / load->all_micro_batches / stay; /* for each request */
    double gathers = held_passes(job, &instance->config, ROLE_BOTH);
    double hold = fmax(1, fmin(gathers, most_pieces / (load->in_flight * arrivals)));
    double each = (load->in_flight - 1) * arrivals;
    double chance = fmax(chance_of_any(fmin(1, each), hold), fmin(1, hold * each / most_pieces));
    /* The groups that have a piece, given that one has. */
    double prompting =
        chance > 0 ? fmax(1, load->groups * chance / chance_of_any(chance, load->groups)) : 1;
    double requests =
        fmax(1, fmin(load->requests / load->micro_batches_in_flight * load->iterations / stay,
                     load->iterations * most_pieces / pieces));
    Steady steady = {
        .batch = {requests, 0, requests * load->groups, 0, load->micro_batches_in_flight},
        .mixed_share = chance_of_any(chance, load->all_micro_batches) / hold,
        .mixed_pieces = fmin(
            fmax(chance > 0 ? hold * each / chance : 1, load->in_flight * arrivals), most_pieces)};
    steady.decode = describe_iteration(instance, steady.batch, graph, NULL);
    bool mixes = job->software.engine.mixes_prompts;
    Batch mixed = mixes ? steady.batch : (Batch){0};
    mixed.prompt_tokens = steady.mixed_pieces * prompt_piece_tokens(job);
    mixed.shared_prompt_tokens = prompting * mixed.prompt_tokens;
    mixed.micro_batches_in_flight =
        fmin(instance->config.pp, fmax(load->micro_batches_in_flight, pieces));
    steady.mixed = describe_iteration(instance, mixed, graph, NULL);
    steady.mixed = mixes ? steady.mixed : close_sum(graph, steady.mixed, 1, steady.decode, 1);
    return steady;
}

/* The mixed iterations for which a prompt queues. One takes s of them, so the queue is M/D/1's,
 * q = s u / 2 (1 - u). Those who queue do not arrive: u = others x s / (stay + q). */
static double queued_iterations(const Instance *instance, const Load *load)
{
    const Job *job = instance->job;
    double each = prompt_pieces(job) / pieces_per_pass(job) / instance->config.pp;
    double others = (load->requests - 1) * each;
    double excess =
        others - load->iterations - admission_passes(instance) - prompt_iterations(instance);
    return (excess + sqrt(excess * excess + 2 * each * others)) / 2;
}

/* A new request waits for half of the iteration under way, for its admission, for the prompts
 * before it, and then for its own iterations. Prompts cannot end faster than passes take them. */
static Steady describe_both(const Instance *instance, const Load *load, Graph *graph)
{
    const Job *job = instance->job;
    Steady steady = describe_passes(instance, load, graph);
    double share = steady.mixed_share;
    double gained = tokens_per_pass(&job->serving);
    double full_iterations =
        load->requests * prompt_pieces(job) / pieces_per_pass(job) / instance->config.pp;
    double admission = admission_passes(instance);
    double own_iterations =
        fmax(prompt_iterations(instance) + queued_iterations(instance, load) + share / 2,
             full_iterations - load->iterations - admission);
    steady.tpot =
        close_sum(graph, steady.decode, (1 - share) / gained, steady.mixed, share / gained);
    steady.ttft = close_sum(graph, steady.decode, (1 - share) * (0.5 + admission), steady.mixed,
                            own_iterations + share * admission);
    steady.request = close_sum(graph, steady.ttft, 1, steady.tpot, job->serving.output_tokens - 1);
    const Ceiling ceilings[MAX_CEILINGS] = {
        {steady.ttft, job->serving.max_ttft_s * LIMIT_TOLERANCE},
        {steady.tpot, job->serving.max_tpot_s * LIMIT_TOLERANCE}};
    for (int c = 0; c < MAX_CEILINGS && !arrives_at_random(&job->serving); c++) {
        if (ceilings[c].most_s > 0) {
            graph->ceilings[graph->ceiling_count++] = ceilings[c];
        }
    }
    return steady;
}

/* A request that arrives at random finds the mean number of others there, and joins them. */
Steady describe_steady_state(const Instance *instance, double mean_in_flight, Graph *graph)
{
    const ParallelConfig *config = &instance->config;
    const Serving *serving = &instance->job->serving;
    bool joins = arrives_at_random(serving) && instance->role != ROLE_PREFILL;
    double in_flight = mean_in_flight + joins;
    double requests = config->shard > 1 ? ceil(in_flight / config->shard) : in_flight;
    Load load = {in_flight,
                 requests,
                 fmin(in_flight, config->shard),
                 fmin(requests, config->pp),
                 fmin(in_flight, (double)config->shard * config->pp),
                 decode_passes(serving)};
    graph_init(graph, &instance->job->cluster);
    Steady steady = instance->role == ROLE_PREFILL  ? describe_prefill(instance, &load, graph)
                    : instance->role == ROLE_DECODE ? describe_decode(instance, &load, graph)
                                                    : describe_both(instance, &load, graph);
    steady.in_flight = mean_in_flight;
    if (joins) {
        steady.lone = describe_iteration(instance, (Batch){1, 0, 1, 0, 1}, graph, NULL);
    }
    graph->ends[graph->end_count++] = (End){0, steady.request, steady.request};
    return steady;
}

double latency_overrun(const Serving *serving, TokenTimes times)
{
    return fmax(serving->max_ttft_s > 0 ? times.ttft_s / serving->max_ttft_s : 0,
                serving->max_tpot_s > 0 ? times.tpot_s / serving->max_tpot_s : 0);
}

bool within_limits(const Serving *serving, TokenTimes times)
{
    return latency_overrun(serving, times) <= LIMIT_TOLERANCE;
}

bool within_ttft_limit(const Serving *serving, double ttft_s)
{
    return within_limits(serving, (TokenTimes){.ttft_s = ttft_s});
}
