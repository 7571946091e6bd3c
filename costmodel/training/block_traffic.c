#include "costmodel/training/block_traffic.h"

#include "costmodel/step/launches.h"

#include <math.h>

Description describe_begin(Graph *graph, const Job *job, const ParallelConfig *config)
{
    graph_init(graph, &job->cluster);
    return (Description){graph, job, config, config_groups(config, &job->model),
                         config_overlaps(job, config)};
}

void describe_flow(const Description *d, Group group, Op op, double bytes, double calls,
                   double exposed)
{
    if (group == GROUP_COUNT || d->groups.size[group] > 1) {
        graph_add_flow(d->graph, (Flow){{.bytes = bytes, .op = op}, group, group_part(group)},
                       calls, exposed);
    }
}

/* The matmuls that tensor parallelism cuts, with the traffic around them. They are entered by an
 * all-gather and left by a reduce-scatter; without sequence parallelism, they are entered for free
 * and left by an all-reduce. The backward pass mirrors that. */
static int describe_tp(const Description *d, Block block, const Operators *list,
                       const PassCost *cost, Pass pass)
{
    const Software *software = &d->job->software;
    const Behaviour *behaviour = &software->behaviour;
    bool backward = pass == PASS_BACKWARD;
    double entries = 0;
    double exits = 0;
    double bytes = 0;
    for (const Operator *op = list->of; op < list->of + list->count; op++) {
        if (op->kind == OPERATOR_TP_ENTER || op->kind == OPERATOR_TP_EXIT) {
            *(op->kind == OPERATOR_TP_ENTER ? &entries : &exits) += 1;
            bytes = op->tokens * op->inputs * ACTIVATION_BYTES;
        }
    }
    double gathers = backward ? exits : entries;
    double sums = backward ? entries : exits;
    /* tp_overlap pipelines each transfer with its own matmul. Without it, only what the weight
     * gradient does not wait for can be hidden. */
    bool pipelined = d->overlaps.tp && block_is_in_layers(&d->job->model.stack, block);
    bool deferred = backward && behaviour->tp_backward_overlap;
    double exposed = pipelined ? software->tuning.tp_overlap_cost : 1;
    double deferred_exposed = deferred ? software->tuning.overlap_cost : exposed;
    graph_add_time(d->graph, PART_COMPUTE, cost->matmul_s);
    /* Outside a compiled program, each runs on a stream of its own, which the next kernel joins. */
    double calls = d->config->sequence_parallel ? gathers + sums : sums;
    graph_add_time(d->graph, PART_HOST,
                   behaviour->compiled ? 0 : calls * software->tuning.collective_gap_s);
    if (d->config->sequence_parallel) {
        describe_flow(d, GROUP_TP, OP_ALL_GATHER, bytes, gathers, exposed);
        describe_flow(d, GROUP_TP, OP_REDUCE_SCATTER, bytes, sums, deferred_exposed);
        if (backward && behaviour->regathers_inputs && !d->job->training.lora.rank) {
            describe_flow(d, GROUP_TP, OP_ALL_GATHER, bytes, entries, deferred_exposed);
        }
    } else {
        describe_flow(d, GROUP_TP, OP_ALL_REDUCE, bytes, sums, deferred_exposed);
    }
    /* Only the first matmul, about half of the work, has traffic to defer. */
    double unhiding_share = pipelined ? 0 : 0.5;
    return graph_close(d->graph, unhiding_share * cost->matmul_s, 0);
}

/* The block's explicit collectives: those of context parallelism, or the others. */
static void describe_collectives(const Description *d, const Operators *list, Pass pass, bool of_cp)
{
    for (const Operator *op = list->of; op < list->of + list->count; op++) {
        if (op->kind == OPERATOR_COLLECTIVE && op->collective.pass == pass &&
            (op->collective.group == GROUP_CP) == of_cp) {
            describe_flow(d, op->collective.group, op->collective.op, op->collective.bytes,
                          op->collective.calls,
                          op->collective.overlapped ? d->job->software.tuning.overlap_cost : 1);
        }
    }
}

/* The scores, with what context parallelism moves. The last piece of a ring has nothing to hide. */
static int describe_cp(const Description *d, const Operators *list, const PassCost *cost, Pass pass)
{
    graph_add_time(d->graph, PART_COMPUTE, cost->attention_s);
    describe_collectives(d, list, pass, true);
    return graph_close(d->graph, cost->attention_s / d->config->cp, 0);
}

double dispatch_exposure(const Description *d)
{
    const Tuning *tuning = &d->job->software.tuning;
    return !d->overlaps.ep                            ? 1
           : d->config->dispatcher >= DISPATCH_DEEPEP ? tuning->deepep_overlap_cost
                                                      : tuning->ep_overlap_cost;
}

/* Each pass sends tokens to their experts and brings the results back. */
static void describe_dispatch(const Description *d, const Operator *op, double passes,
                              double exposed)
{
    const ParallelConfig *config = d->config;
    double own_bytes = op->tokens / config->tp * op->inputs * ACTIVATION_BYTES;
    double arrived_bytes = own_bytes * config->ep;
    if (config->dispatcher == DISPATCH_ALL_GATHER) {
        describe_flow(d, GROUP_EP, OP_ALL_GATHER, arrived_bytes, passes, exposed);
        describe_flow(d, GROUP_EP, OP_REDUCE_SCATTER, arrived_bytes, passes, exposed);
    } else {
        Collective back = dispatch_all_to_all(&d->job->model.moe, expert_load(d->job, config),
                                              own_bytes, config->dispatcher != DISPATCH_ALL_TO_ALL);
        Collective out = back; /* what comes back is summed, so it stays in 16 bits */
        out.bytes *=
            d->job->software.fp8_dispatch ? precision_bytes(PRECISION_MXFP8) / ACTIVATION_BYTES : 1;
        arrived_bytes = back.bytes;
        double calls = config->ep > 1 ? passes : 0;
        graph_add_flow(d->graph, (Flow){back, GROUP_EP, PART_EP},
                       out.bytes == back.bytes ? 2 * calls : calls, exposed);
        graph_add_flow(d->graph, (Flow){out, GROUP_EP, PART_EP},
                       out.bytes == back.bytes ? 0 : calls, exposed);
    }
    describe_flow(d, GROUP_ETP, OP_ALL_GATHER, arrived_bytes * config->etp, passes, exposed);
    describe_flow(d, GROUP_ETP, OP_REDUCE_SCATTER, arrived_bytes * config->etp, passes, exposed);
}

static void describe_dispatches_of(const Description *d, const Operators *list, double passes,
                                   double exposed)
{
    for (const Operator *op = list->of; op < list->of + list->count; op++) {
        if (op->kind == OPERATOR_DISPATCH) {
            describe_dispatch(d, op, passes, exposed);
        }
    }
}

void describe_dispatches(const Description *d, const BlockCounts *counts, double passes,
                         double exposed)
{
    const Stack *stack = &d->job->model.stack;
    Emitter emitter = training_emitter(d->job, d->config);
    for (Block block = 0; block < stack->block_count; block++) {
        if (stack->blocks[block].uses_ep) {
            Operators list;
            emit_block(&emitter, block, &list);
            describe_dispatches_of(d, &list, passes * counts->blocks[block], exposed);
        }
    }
}

/* The host waits to read the experts' token counts, unless a CUDA graph of the whole step gives
 * them a fixed budget of rows. */
static void add_host_syncs(const Description *d, const PassCost *cost)
{
    if (cost->host_syncs > 0 && config_cuda_graphs(d->job, d->config) != GRAPHS_OF_STEP) {
        graph_add_time(d->graph, PART_HOST, cost->host_syncs * d->job->software.tuning.host_sync_s);
    }
}

/* Devices that exchange tensors within a block wait for the slowest of them in every pass, so their
 * jitter cannot even out over the step. The slowest of n lies sqrt(2 ln n) deviations above the
 * mean. */
static double lockstep_share(const Description *d, bool has_cp)
{
    double members = d->config->tp * (has_cp ? d->config->cp : 1);
    return members > 1 ? d->job->software.tuning.kernel_jitter * sqrt(2 * log(members)) : 0;
}

static int describe_pass(const Description *d, Block block, const Operators *list,
                         const PassCost *own, Pass pass)
{
    bool has_tp = d->config->tp > 1;
    bool has_cp = d->config->cp > 1 && d->job->model.stack.blocks[block].uses_cp;
    int tp = has_tp ? describe_tp(d, block, list, own, pass) : -1;
    int cp = has_cp ? describe_cp(d, list, own, pass) : -1;
    /* The rest of the stage hides a dispatch, and the wait for the busiest expert rank too. */
    double exposed = dispatch_exposure(d);
    graph_add_time(d->graph, PART_EP, exposed * own->uneven_s);
    graph_add_time(d->graph, PART_COMPUTE,
                   own->other_s - own->uneven_s + (has_tp ? 0 : own->matmul_s) +
                       (has_cp ? 0 : own->attention_s));
    if (has_tp) {
        graph_add_window(d->graph, TERM_WINDOW, tp, 1);
    }
    if (has_cp) {
        graph_add_window(d->graph, TERM_WINDOW, cp, 1);
    }
    describe_collectives(d, list, pass, false);
    describe_dispatches_of(d, list, 1, exposed);
    add_host_syncs(d, own);
    graph_add_time(d->graph, PART_STRAGGLER, lockstep_share(d, has_cp) * pass_s(own));
    return graph_close(d->graph, NO_LINK_LIMIT, 0);
}

/* A replay that stops before the layer's last matmul also skips tp's sum after it. */
int describe_replay(const Description *d, Block block, const BlockCost *cost, int forward)
{
    if (cost->replayed_share == 1) {
        return forward;
    }
    Emitter emitter = training_emitter(d->job, d->config);
    Operators list;
    emit_block(&emitter, block, &list);
    list.count -= list.of[list.count - 1].kind == OPERATOR_TP_EXIT;
    return describe_pass(d, block, &list, &cost->replay, PASS_FORWARD);
}

int describe_selective_traffic(const Description *d, Block block, const BlockCost *cost)
{
    const Software *software = &d->job->software;
    Emitter emitter = training_emitter(d->job, d->config);
    Operators list;
    emit_block(&emitter, block, &list);
    unsigned recomputed = job_selective_modules(d->job);
    bool split = d->config->sequence_parallel;
    double tp_exposed = d->overlaps.tp ? software->tuning.tp_overlap_cost : 1;
    int kept = 0;
    for (const Operator *op = list.of; op < list.of + list.count; op++) {
        double bytes = op->tokens * op->inputs * ACTIVATION_BYTES;
        if (!(op->modules & recomputed)) {
            continue;
        }
        if (op->kind == OPERATOR_TP_ENTER) {
            describe_flow(d, GROUP_TP, OP_ALL_GATHER, bytes, split, tp_exposed);
        } else if (op->kind == OPERATOR_TP_EXIT) {
            describe_flow(d, GROUP_TP, split ? OP_REDUCE_SCATTER : OP_ALL_REDUCE, bytes, 1,
                          tp_exposed);
        } else if (op->kind == OPERATOR_DISPATCH) {
            describe_dispatch(d, op, 1, dispatch_exposure(d));
        } else {
            list.of[kept++] = *op;
        }
    }
    list.count = kept;
    describe_collectives(d, &list, PASS_FORWARD, true);
    describe_collectives(d, &list, PASS_FORWARD, false);
    add_host_syncs(d, &cost->selective_launches);
    return graph_close(d->graph, NO_LINK_LIMIT, 0);
}

void describe_block(const Description *d, Block block, const BlockCost *cost,
                    int windows[PASS_COUNT])
{
    Emitter emitter = training_emitter(d->job, d->config);
    Operators list;
    emit_block(&emitter, block, &list);
    const Stack *stack = &d->job->model.stack;
    bool frozen =
        block_is_in_tower(stack, block) && stack->blocks[block].tower.mode == TOWER_FROZEN;
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        list.count = frozen && pass == PASS_BACKWARD ? 0 : list.count;
        windows[pass] = describe_pass(d, block, &list, &cost->pass[pass], pass);
    }
}

/* Each device of a tensor group sends its slice; without sequence parallelism, the receivers then
 * gather the slices. */
void describe_sends(const Description *d, double sends, bool steady)
{
    double exposed = steady && d->overlaps.sends ? d->job->software.tuning.overlap_cost : 1;
    double bytes =
        device_tokens(d->job, d->config) * model_stream_width(&d->job->model) * ACTIVATION_BYTES;
    describe_flow(d, GROUP_PP, OP_SHIFT, bytes / d->config->tp, sends, exposed);
    describe_flow(d, GROUP_TP, OP_ALL_GATHER, bytes, d->config->sequence_parallel ? 0 : sends, 1);
}
