#include "costmodel/serving/batching.h"

#include "costmodel/integers.h"

#include <math.h>
#include <stddef.h>

/* The most that still counts as within a limit, so that a printed figure can be given as one. */
#define LIMIT_TOLERANCE (1 + 1e-9)

static double prompt_pieces(const Job *job)
{
    return round(job->serving.input_tokens / prompt_piece_tokens(job));
}

/* How many pieces, or short prompts, one pass takes. */
static double pieces_per_pass(const Job *job)
{
    return floor(job->software.engine.prefill_tokens / prompt_piece_tokens(job));
}

/* The pieces follow each other through the stages. */
double prompt_iterations(const Instance *instance)
{
    return (prompt_pieces(instance->job) + instance->config.pp - 1) / instance->config.pp;
}

Batch lone_prompt(const Instance *instance)
{
    double piece = prompt_piece_tokens(instance->job);
    return (Batch){0, piece, piece, fmin(prompt_pieces(instance->job), instance->config.pp)};
}

int most_prompts(const Instance *instance)
{
    const Job *job = instance->job;
    double prompts = ceil(instance->config.pp * pieces_per_pass(job) / prompt_pieces(job));
    return (int)fmin(prompts, job->software.engine.max_requests);
}

static int close_sum(Graph *graph, int a, double a_count, int b, double b_count)
{
    graph_add_window(graph, TERM_WINDOW, a, a_count);
    graph_add_window(graph, TERM_WINDOW, b, b_count);
    return graph_close(graph, NO_LINK_LIMIT, 0);
}

/* How the requests in flight spread over the attention groups and their micro-batches. */
typedef struct {
    double requests;                /* of the busiest group */
    double groups;                  /* that have any */
    double micro_batches_in_flight; /* micro-batches of that group */
    double all_micro_batches;
    double iterations; /* that a request decodes for; its prefill gave the first token */
} Load;

/* Prompts are prefilled side by side in all attention groups. One that arrives waits half a batch.
 */
static Steady describe_prefill(const Instance *instance, const Load *load, Graph *graph)
{
    const Job *job = instance->job;
    double pieces = load->requests * prompt_pieces(job);
    double micro_batches_in_flight = fmin(pieces, instance->config.pp);
    double per_pass = fmin(pieces / micro_batches_in_flight, pieces_per_pass(job));
    double tokens = per_pass * prompt_piece_tokens(job);
    Batch batch = {0, tokens, tokens * load->groups, micro_batches_in_flight};
    int iteration = describe_iteration(instance, batch, graph, NULL);
    double iterations = fmax(prompt_iterations(instance), pieces / per_pass / instance->config.pp);
    int ttft = close_sum(graph, iteration, 1.5 * iterations, iteration, 0);
    return (Steady){.ttft = ttft,
                    .tpot = iteration,
                    .request = close_sum(graph, iteration, iterations, iteration, 0),
                    .batch = batch,
                    .mixed_share = 1};
}

static Steady describe_decode(const Instance *instance, const Load *load, Graph *graph)
{
    double requests = load->requests / load->micro_batches_in_flight;
    Batch batch = {requests, 0, requests * load->groups, load->micro_batches_in_flight};
    int iteration = describe_iteration(instance, batch, graph, NULL);
    return (Steady){.ttft = iteration,
                    .tpot = iteration,
                    .request = close_sum(graph, iteration, load->iterations, iteration, 0),
                    .batch = batch};
}

/* While a request decodes, each of the others is replaced once. So in one iteration, a micro-batch
 * meets a piece of another's prompt with the chance f = others x pieces / (micro-batches x
 * iterations). Attention groups meet at every expert layer and micro-batches cannot overtake, so a
 * piece in any of them holds up all:
 *
 *     tpot = (1 - m) decode + m mixed,    m = 1 - (1 - f)^micro-batches
 *
 * A new request waits for half of the iteration or prompt under way, and then for its own
 * iterations. Where prompts fill every pass, no more requests can decode, and the rest queue before
 * their first token. */
static Steady describe_both(const Instance *instance, const Load *load, int in_flight, Graph *graph)
{
    const Job *job = instance->job;
    double pieces = prompt_pieces(job);
    double most_pieces = pieces_per_pass(job);
    double arrivals =
        pieces / load->all_micro_batches / fmax(1, load->iterations); /* for each request */
    double chance = fmin(1, (in_flight - 1) * arrivals);
    double share = 1 - pow(1 - chance, load->all_micro_batches);
    double prompt_tokens =
        prompt_piece_tokens(job) * fmin(fmax(1, in_flight * arrivals), most_pieces);
    /* The groups that have a piece, given that one has. */
    double prompting =
        chance > 0 ? fmax(1, load->groups * chance / (1 - pow(1 - chance, load->groups))) : 1;
    double requests = fmin(load->requests / load->micro_batches_in_flight,
                           fmax(1, load->iterations * most_pieces / pieces));
    Batch batch = {requests, 0, requests * load->groups, load->micro_batches_in_flight};
    int decode = describe_iteration(instance, batch, graph, NULL);
    int mixed = describe_iteration(
        instance,
        (Batch){requests, prompt_tokens, batch.shared_tokens + prompting * prompt_tokens,
                fmin(instance->config.pp, fmax(load->micro_batches_in_flight, pieces))},
        graph, NULL);
    double own_iterations =
        prompt_iterations(instance) + (share + chance * (prompt_iterations(instance) - 1)) / 2;
    double queued_iterations =
        load->requests * pieces / most_pieces / instance->config.pp - load->iterations;
    Steady steady = {.batch = batch, .mixed_share = share};
    steady.tpot = close_sum(graph, decode, 1 - share, mixed, share);
    steady.ttft =
        close_sum(graph, decode, (1 - share) / 2, mixed, fmax(own_iterations, queued_iterations));
    steady.request = close_sum(graph, steady.ttft, 1, steady.tpot, load->iterations);
    const Ceiling ceilings[MAX_CEILINGS] = {
        {steady.ttft, job->serving.max_ttft_s * LIMIT_TOLERANCE},
        {steady.tpot, job->serving.max_tpot_s * LIMIT_TOLERANCE}};
    for (int c = 0; c < MAX_CEILINGS; c++) {
        if (ceilings[c].most_s > 0) {
            graph->ceilings[graph->ceiling_count++] = ceilings[c];
        }
    }
    return steady;
}

Steady describe_steady_state(const Instance *instance, int in_flight, Graph *graph)
{
    const ParallelConfig *config = &instance->config;
    int requests = ceil_div(in_flight, config->shard);
    Load load = {requests, int_min(in_flight, config->shard), int_min(requests, config->pp),
                 fmin(in_flight, (double)config->shard * config->pp),
                 instance->job->serving.output_tokens - 1};
    graph_init(graph, &instance->job->cluster);
    Steady steady = instance->role == ROLE_PREFILL ? describe_prefill(instance, &load, graph)
                    : instance->role == ROLE_DECODE
                        ? describe_decode(instance, &load, graph)
                        : describe_both(instance, &load, in_flight, graph);
    graph->ends[graph->end_count++] = (End){0, steady.request, steady.request};
    return steady;
}

double latency_overrun(const Serving *serving, double ttft_s, double tpot_s)
{
    return fmax(serving->max_ttft_s > 0 ? ttft_s / serving->max_ttft_s : 0,
                serving->max_tpot_s > 0 ? tpot_s / serving->max_tpot_s : 0);
}

bool within_limits(const Serving *serving, double ttft_s, double tpot_s)
{
    return latency_overrun(serving, ttft_s, tpot_s) <= LIMIT_TOLERANCE;
}
