#include "costmodel/training/state_traffic.h"

#include "costmodel/hardware/kernels.h"
#include "costmodel/integers.h"
#include "costmodel/training/pipeline.h"

#include <math.h>

/* Megatron's buckets: large enough that each member's piece of a ring is a million parameters. */
#define LEAST_BUCKET_PARAMETERS 40e6
#define BUCKET_PARAMETERS_PER_MEMBER 1e6

/* PyTorch's `foreach` AdamW moves 20 tensors in its 8 operators, where a fused kernel moves 7. */
#define UNFUSED_UPDATE_PASSES (20.0 / 7)

/* State that moves in equal pieces, each with its share of the tables. The first or last piece has
 * no compute to hide under. */
typedef struct {
    Parameters piece;
    double calls;
    double exposed;
} Transfers;

static Transfers in_pieces(Parameters piece, double calls, bool overlapped, double cost)
{
    return (Transfers){piece, calls, overlapped ? cost + (1 - cost) / fmax(1, calls) : 1};
}

static Transfers by_layer(const Description *d, const Workload *work, Parameters all,
                          StateKind kind, bool overlapped)
{
    /* A compiler gathers the experts' weights just before the kernel that uses them. */
    overlapped &= !(d->job->software.behaviour.compiled && kind == STATE_ROUTED);
    Parameters layer = layer_state(work).of[kind];
    double calls = layer.held > 0 ? all.held / layer.held : 0;
    layer.tables = calls > 0 ? all.tables / calls : 0;
    return in_pieces(layer, calls, overlapped, d->job->software.tuning.fsdp_overlap_cost);
}

/* Only trained parameters move, and each chunk has buckets of its own. */
static Transfers by_bucket(const Description *d, Parameters all, StateKind kind, bool overlapped)
{
    int members = d->groups.size[state_shard(kind)] * d->groups.size[state_replica(kind)];
    double bucket = fmax(LEAST_BUCKET_PARAMETERS, BUCKET_PARAMETERS_PER_MEMBER * members);
    double chunk = all.trained / d->config->chunks;
    bucket = overlapped ? fmin(bucket, chunk) : chunk;
    double calls = bucket > 0 ? all.trained / bucket : 0;
    double tables = calls > 0 && !d->job->training.lora.rank ? all.tables / calls : 0;
    return in_pieces((Parameters){.trained = bucket, .tables = tables}, calls, overlapped,
                     d->job->software.tuning.overlap_cost);
}

/* PyTorch's FSDP copies a layer's tensors out of each gather, and into each scatter. */
static void add_copies(const Description *d, StateKind kind, double bytes)
{
    bool copies = d->job->software.behaviour.pytorch_fsdp && d->groups.size[state_shard(kind)] > 1;
    graph_add_time(d->graph, PART_DP, copies ? memory_s(&d->job->cluster.accelerator, bytes) : 0);
}

static void gather(const Description *d, StateKind kind, Transfers pieces, double share)
{
    double bytes = gathered_weight_bytes(d->job, d->config, pieces.piece);
    describe_flow(d, state_shard(kind), OP_ALL_GATHER, bytes, share * pieces.calls, pieces.exposed);
    add_copies(d, kind, 2 * bytes * share * pieces.calls);
}

/* Gradients are scattered over the shard, and each part is then summed with its replicas. */
static void reduce(const Description *d, StateKind kind, Transfers pieces, double scatter_share,
                   double sum_share)
{
    double bytes = pieces.piece.trained * parameter_bytes(d->job, d->config).reduced;
    bool whole = d->job->software.behaviour.scatters_by_all_reduce && d->config->zero < 3;
    describe_flow(d, state_shard(kind), whole ? OP_ALL_REDUCE : OP_REDUCE_SCATTER, bytes,
                  scatter_share * pieces.calls, pieces.exposed);
    describe_flow(d, state_replica(kind), OP_ALL_REDUCE, bytes / d->groups.size[state_shard(kind)],
                  sum_share * pieces.calls, pieces.exposed);
    add_copies(d, kind,
               (pieces.piece.trained * ACTIVATION_BYTES + bytes) * scatter_share * pieces.calls);
}

static bool sums_each_micro_batch(const Description *d)
{
    return (d->config->pp == 1 && d->job->software.behaviour.reduce_each_micro_batch &&
            d->config->zero != 1) ||
           (!state_moves_once(d->job, d->config) && config_micro_batches(d->config) == 1);
}

static bool gathers_each_micro_batch(const Description *d)
{
    return !state_moves_once(d->job, d->config) && weights_rest_sharded(d->job, d->config);
}

/* The parameters that a pass gathers. Under PyTorch's FSDP the head stays gathered from its forward
 * pass to its backward, unless a chunked loss takes it apart from the model. */
static double gathered_parameters(const Description *d, const State *state, StateKind kind,
                                  Pass pass)
{
    const Software *software = &d->job->software;
    bool again = d->config->zero == 3;
    double held = pass == PASS_FORWARD || again ? state->of[kind].held : 0;
    if (pass == PASS_FORWARD || kind != STATE_DENSE || !software->behaviour.pytorch_fsdp) {
        return held;
    }
    int gathers = software->chunked_loss ? software->behaviour.chunked_head_gathers : 1;
    return held + (gathers - 1 - again) * state->head.held;
}

/* Under PyTorch's FSDP, a chunked loss also gathers and reduces the head for each micro-batch of a
 * pipeline. */
static bool head_moves_apart(const Description *d)
{
    const Software *software = &d->job->software;
    return software->chunked_loss && software->behaviour.chunked_head_gathers > 1 &&
           d->config->pp > 1 && d->config->zero >= 2;
}

void describe_pass_state(const Description *d, const Workload *work, const State *state, Pass pass)
{
    bool backward = pass == PASS_BACKWARD;
    bool scatters = backward && !gradients_move_once(d->job, d->config);
    bool sums = backward && sums_each_micro_batch(d);
    bool gathers = gathers_each_micro_batch(d);
    if (backward && state->head.held > 0 && head_moves_apart(d)) {
        Transfers head = {state->head, 1, 1};
        gather(d, STATE_DENSE, head, d->job->software.behaviour.chunked_head_gathers - 1);
        reduce(d, STATE_DENSE, head, 1, 0);
    }
    for (StateKind kind = 0; kind < STATE_KINDS && (scatters || sums || gathers); kind++) {
        Parameters all = state->of[kind];
        gather(d, kind, by_layer(d, work, all, kind, d->overlaps.parameters),
               gathers && all.held > 0 ? gathered_parameters(d, state, kind, pass) / all.held : 0);
        reduce(d, kind, by_layer(d, work, all, kind, d->overlaps.gradients), scatters, sums);
    }
}

/* Sharded weights are freed, and their gradients scattered, whenever a pipeline drains. */
void describe_step_state(const Description *d, const Workload *work, const State *state, Pass pass,
                         double share)
{
    bool overlapped = pass == PASS_FORWARD ? d->overlaps.parameters : d->overlaps.gradients;
    bool sharded = weights_rest_sharded(d->job, d->config);
    share *= sharded ? config_rounds(d->config) : 1;
    for (StateKind kind = 0; kind < STATE_KINDS; kind++) {
        Parameters all = state->of[kind];
        Transfers pieces = sharded ? by_layer(d, work, all, kind, overlapped)
                                   : by_bucket(d, all, kind, overlapped);
        if (pass == PASS_FORWARD) {
            gather(d, kind, pieces, gathers_each_micro_batch(d) ? 0 : share);
        } else {
            double apart = kind == STATE_DENSE && head_moves_apart(d)
                               ? fmin(1, state->head.held / all.held)
                               : 0;
            reduce(d, kind, pieces,
                   gradients_move_once(d->job, d->config) ? (1 - apart) * share : 0,
                   sums_each_micro_batch(d) ? 0 : share);
        }
    }
}

/* Recomputation is left out, so that it can never shorten a step. */
static double hiding_pass_s(const Workload *work, const BlockCounts *counts, Pass pass)
{
    double compute_s = 0;
    for (Block block = 0; block < workload_stack(work)->block_count; block++) {
        compute_s += counts->blocks[block] * pass_s(&work->costs->of[block].pass[pass]);
    }
    return compute_s;
}

/* Weights arrive under the first forward pass, and gradients leave under the last backward. The
 * outermost chunk has only its own pass for that. The other chunks of a looped schedule also have
 * the passes of the rest of their group of micro-batches. */
static double passes_that_hide_state(const ParallelConfig *config)
{
    double v = config->chunks;
    double group = int_min(config->pp, config_micro_batches(config));
    return (1 + group * (v - 1)) / v;
}

/* As the chunks grow in number, passes_that_hide_state() tends to the whole group. */
double most_hiding_s(const Workload *work, const BlockCounts *mean, Pass pass)
{
    return hiding_pass_s(work, mean, pass) *
           int_min(work->config->pp, config_micro_batches(work->config));
}

static int describe_step_pass(const Description *d, const Workload *work, const State *state,
                              Pass pass, double pass_s)
{
    double v = d->config->chunks;
    describe_step_state(d, work, state, pass, 1 / v);
    int outermost = graph_close(d->graph, -pass_s / v, 0);
    if (v == 1) {
        return outermost;
    }
    graph_add_window(d->graph, TERM_WINDOW, outermost, 1);
    describe_step_state(d, work, state, pass, 1 - 1 / v);
    return graph_close(d->graph, -pass_s * passes_that_hide_state(d->config), 0);
}

/* The update reads a gradient, reads and writes the optimizer's values, and writes a weight. The
 * whole gradient buffer is also read for its norm, and cleared. Muon adds five Newton-Schulz
 * rounds of three matmuls, about 30 x hidden FLOPs per parameter. */
static double update_s(const Job *job, ParameterBytes each, double own_parameters,
                       double buffer_parameters)
{
    const Accelerator *accelerator = &job->cluster.accelerator;
    double passes = job->software.fused_optimizer ? 1 : UNFUSED_UPDATE_PASSES;
    double bytes =
        passes * own_parameters * (each.gradient + 2 * optimizer_bytes(each) + 2 * each.weight) +
        own_parameters * 2 * each.temporary * job->software.fused_optimizer +
        buffer_parameters * 2 * each.gradient;
    double flops =
        job->training.optimizer == OPTIMIZER_MUON ? 30.0 * job->model.hidden * own_parameters : 0;
    return elementwise_s(accelerator, job->software.tuning.optimizer_passes * bytes, 1) +
           flops / (accelerator->peak_flops_per_s[PRECISION_BF16] *
                    accelerator->kernels.matmul_efficiency);
}

/* Two ranks hold the same weights when a tied table, or DualPipe's second copy, lies on both. They
 * swap their gradients. */
static void add_twin_gradients(const Description *d, const Workload *work, double trained)
{
    bool ends_meet = pipeline_chunk(d->config, 0, d->config->chunks - 1) ==
                     d->config->pp * d->config->chunks - 1;
    double twins = d->job->model.tied_embeddings && !ends_meet
                       ? work->costs->of[workload_stack(work)->embedding].dense.trained
                       : 0;
    twins = pipeline_copies(d->config) > 1 ? trained / 2 : twins;
    describe_flow(d, GROUP_PP, OP_SHIFT, twins * precision_bytes(d->job->training.reduction), 1, 1);
}

void describe_optimizer(const Description *d, const State *state)
{
    const Job *job = d->job;
    double trained = 0;
    double own = 0;
    for (StateKind kind = 0; kind < STATE_KINDS; kind++) {
        trained += state->of[kind].trained;
        own += state->of[kind].trained / d->groups.size[state_shard(kind)];
    }
    ParameterBytes each = parameter_bytes(job, d->config);
    graph_add_time(d->graph, PART_OPTIMIZER,
                   update_s(job, each, own, d->config->zero >= 2 ? own : trained));
    if (config_offloads(d->config, OFFLOAD_OPTIMIZER)) { /* streamed in and out at once */
        describe_flow(d, GROUP_COUNT, OP_HOST_COPY, own * optimizer_bytes(each), 1, 1);
    }
    graph_add_time(d->graph, PART_HOST, job->software.tuning.step_s);
}

int describe_update(const Description *d, const Workload *work, const State *state,
                    const BlockCounts *mean)
{
    int gathering =
        describe_step_pass(d, work, state, PASS_FORWARD, hiding_pass_s(work, mean, PASS_FORWARD));
    int reducing =
        describe_step_pass(d, work, state, PASS_BACKWARD, hiding_pass_s(work, mean, PASS_BACKWARD));
    graph_add_window(d->graph, TERM_WINDOW, gathering, 1);
    graph_add_window(d->graph, TERM_WINDOW, reducing, 1);
    add_twin_gradients(d, work, state->of[STATE_DENSE].trained + state->of[STATE_ROUTED].trained);
    describe_optimizer(d, state);
    return graph_close(d->graph, NO_LINK_LIMIT, 0);
}
