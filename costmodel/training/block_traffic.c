#include "costmodel/training/block_traffic.h"

#include "costmodel/step/launches.h"

Description describe_begin(Graph *graph, const Job *job, const ParallelConfig *config)
{
    graph_init(graph, &job->cluster);
    return (Description){graph, job, config, config_groups(config, &job->model),
                         config_overlaps(job, config)};
}

static Part part_of(Group group)
{
    switch (group) {
    case GROUP_TP:
    case GROUP_ETP:
        return PART_TP;
    case GROUP_CP:
        return PART_CP;
    case GROUP_EP:
        return PART_EP;
    case GROUP_PP:
        return PART_PP;
    case GROUP_COUNT:
        return PART_OFFLOAD;
    default:
        return PART_DP;
    }
}

void describe_flow(const Description *d, Group group, Op op, double bytes, double calls,
                   double exposed)
{
    if (group == GROUP_COUNT || d->groups.size[group] > 1) {
        graph_add_flow(d->graph, (Flow){{.bytes = bytes, .op = op}, group, part_of(group)}, calls,
                       exposed);
    }
}

/* A region that tensor parallelism cuts is entered by an all-gather and left by a reduce-scatter;
 * without sequence parallelism, it is entered for free and left by an all-reduce. The backward
 * pass mirrors that. What a region lacks here has a count of 0. */
typedef struct {
    double entries;
    double exits;
} Regions;

static Regions regions_of(const Model *model, Block block)
{
    switch (block) {
    case BLOCK_EMBEDDING:
        return (Regions){0, 1};
    case BLOCK_HEAD:
        return (Regions){1 + model->mtp_layers, 0};
    case BLOCK_EXPERTS: /* only shared experts are cut by tp */
        return model->moe.shared_experts ? (Regions){1, 1} : (Regions){0, 0};
    default:
        return (Regions){1, 1};
    }
}

/* The matmuls that tensor parallelism cuts, with the traffic around them. */
static int describe_tp(const Description *d, Block block, const BlockCost *cost, Pass pass)
{
    const Software *software = &d->job->software;
    const Behaviour *behaviour = &software->behaviour;
    Regions regions = regions_of(&d->job->model, block);
    bool backward = pass == PASS_BACKWARD;
    double bytes = device_tokens(d->job, d->config) * d->job->model.hidden * ACTIVATION_BYTES;
    double gathers = backward ? regions.exits : regions.entries;
    double sums = backward ? regions.entries : regions.exits;
    /* tp_overlap pipelines each transfer with its own matmul. Without it, only what the weight
     * gradient does not wait for can be hidden. */
    bool pipelined = d->overlaps.tp && block <= BLOCK_EXPERTS;
    bool deferred = backward && behaviour->tp_backward_overlap;
    double exposed = pipelined ? software->tuning.tp_overlap_cost : 1;
    double deferred_exposed = deferred ? software->tuning.overlap_cost : exposed;
    graph_add_time(d->graph, PART_COMPUTE, cost->pass[pass].matmul_s);
    if (d->config->sequence_parallel) {
        describe_flow(d, GROUP_TP, OP_ALL_GATHER, bytes, gathers, exposed);
        describe_flow(d, GROUP_TP, OP_REDUCE_SCATTER, bytes, sums, deferred_exposed);
        if (backward && behaviour->regathers_inputs && !d->job->training.lora.rank) {
            describe_flow(d, GROUP_TP, OP_ALL_GATHER, bytes, regions.entries, deferred_exposed);
        }
    } else {
        describe_flow(d, GROUP_TP, OP_ALL_REDUCE, bytes, sums, deferred_exposed);
    }
    /* Only the first matmul of a region, about half of its work, has traffic to defer. */
    double unhiding_share = pipelined ? 0 : 0.5;
    return graph_close(d->graph, unhiding_share * cost->pass[pass].matmul_s, 0);
}

/* Attention, with the keys, values or heads that context parallelism moves. */
static int describe_cp(const Description *d, const BlockCost *cost, Pass pass)
{
    const Model *model = &d->job->model;
    const ParallelConfig *config = d->config;
    double tokens = device_tokens(d->job, config);
    double key_value_bytes = tokens * device_key_value_width(model, config) * ACTIVATION_BYTES;
    double attention_s = cost->pass[pass].attention_s;
    bool backward = pass == PASS_BACKWARD;
    graph_add_time(d->graph, PART_COMPUTE, attention_s);
    if (config->cp_mode ==
        CP_RING) { /* going back, the gradients travel with the keys and values */
        describe_flow(d, GROUP_CP, OP_SHIFT, key_value_bytes * (1 + backward), config->cp - 1,
                      d->job->software.tuning.overlap_cost);
    } else if (config->cp_mode == CP_ALL_GATHER) {
        describe_flow(d, GROUP_CP, OP_ALL_GATHER, key_value_bytes * config->cp, 1, 1);
        describe_flow(d, GROUP_CP, OP_REDUCE_SCATTER, key_value_bytes * config->cp, backward, 1);
    } else { /* queries, keys and values in, and the output back */
        double widths =
            (double)model->heads / config->tp * (model_key_dim(model) + model_value_dim(model));
        describe_flow(d, GROUP_CP, OP_ALL_TO_ALL,
                      (tokens * widths * ACTIVATION_BYTES + key_value_bytes) / 4, 4, 1);
    }
    /* The last piece of a ring has nothing left to send. */
    return graph_close(d->graph, attention_s / config->cp, 0);
}

/* Each pass sends tokens to their experts and brings the results back. */
void describe_dispatch(const Description *d, double passes, double exposed)
{
    const Model *model = &d->job->model;
    const ParallelConfig *config = d->config;
    double own_bytes =
        device_tokens(d->job, config) / config->tp * model->hidden * ACTIVATION_BYTES;
    double arrived_bytes = own_bytes * config->ep;
    if (config->dispatcher == DISPATCH_ALL_GATHER) {
        describe_flow(d, GROUP_EP, OP_ALL_GATHER, arrived_bytes, passes, exposed);
        describe_flow(d, GROUP_EP, OP_REDUCE_SCATTER, arrived_bytes, passes, exposed);
    } else {
        arrived_bytes = own_bytes * model->moe.top_k * expert_imbalance(model, config);
        Collective exchange = {.bytes = arrived_bytes, .op = OP_ALL_TO_ALL};
        if (config->dispatcher != DISPATCH_ALL_TO_ALL) {
            exchange.copies = (short)model->moe.top_k;
            exchange.groups = (unsigned char)model->moe.groups;
            exchange.top_groups = (unsigned char)model->moe.top_groups;
        }
        graph_add_flow(d->graph, (Flow){exchange, GROUP_EP, PART_EP},
                       config->ep > 1 ? 2 * passes : 0, exposed);
    }
    describe_flow(d, GROUP_ETP, OP_ALL_GATHER, arrived_bytes * config->etp, passes, exposed);
    describe_flow(d, GROUP_ETP, OP_REDUCE_SCATTER, arrived_bytes * config->etp, passes, exposed);
}

/* Traffic that nothing hides and that the regions do not cover. */
static void describe_extras(const Description *d, Block block, Pass pass)
{
    const Model *model = &d->job->model;
    const ParallelConfig *config = d->config;
    double tokens = device_tokens(d->job, config);
    Op gather = pass == PASS_FORWARD ? OP_ALL_GATHER : OP_REDUCE_SCATTER;
    if (block == BLOCK_ATTENTION && !model->mla.kv_rank && config->tp > model->kv_heads) {
        /* Each device computes a slice of a key head, so the slices are gathered. */
        double width = (model->heads + 2.0 * model->kv_heads) * model->head_dim;
        describe_flow(d, GROUP_TP, gather, tokens * width * ACTIVATION_BYTES, 1, 1);
    } else if (block == BLOCK_HEAD && pass == PASS_FORWARD) {
        /* The loss shares each token's maximum, sum and target logit, in fp32. */
        describe_flow(d, GROUP_TP, OP_ALL_REDUCE, tokens * 4, 3, 1);
    } else if (block == BLOCK_EXPERTS && !config->sequence_parallel) {
        /* Each device routes its share of the tokens, and all need the result. */
        describe_flow(d, GROUP_TP, OP_ALL_GATHER, tokens * model->hidden * ACTIVATION_BYTES, 1, 1);
    }
}

int describe_block(const Description *d, Block block, const BlockCost *cost, Pass pass)
{
    const PassCost *own = &cost->pass[pass];
    bool has_tp = d->config->tp > 1;
    bool has_cp = d->config->cp > 1 && block == BLOCK_ATTENTION;
    int tp = has_tp ? describe_tp(d, block, cost, pass) : -1;
    int cp = has_cp ? describe_cp(d, cost, pass) : -1;
    graph_add_time(d->graph, PART_COMPUTE,
                   own->other_s + (has_tp ? 0 : own->matmul_s) + (has_cp ? 0 : own->attention_s));
    if (has_tp) {
        graph_add_window(d->graph, TERM_WINDOW, tp, 1);
    }
    if (has_cp) {
        graph_add_window(d->graph, TERM_WINDOW, cp, 1);
    }
    describe_extras(d, block, pass);
    if (block == BLOCK_EXPERTS) { /* what hides these is the rest of the stage */
        describe_dispatch(d, 1, d->overlaps.ep ? d->job->software.tuning.ep_overlap_cost : 1);
    }
    double launch_s = expert_launch_s(d->job, d->config, own);
    double gaps_s = launch_gaps_s(pass_s(own), launch_s);
    graph_add_time(d->graph, PART_HOST, gaps_s);
    return graph_close(d->graph, NO_LINK_LIMIT, launch_s + gaps_s);
}

/* Each device of a tensor group sends its slice; without sequence parallelism, the receivers then
 * gather the slices. */
void describe_sends(const Description *d, double sends, double exposed)
{
    double bytes = device_tokens(d->job, d->config) * d->job->model.hidden * ACTIVATION_BYTES;
    describe_flow(d, GROUP_PP, OP_SHIFT, bytes / d->config->tp, sends, exposed);
    describe_flow(d, GROUP_TP, OP_ALL_GATHER, bytes, d->config->sequence_parallel ? 0 : sends, 1);
}
