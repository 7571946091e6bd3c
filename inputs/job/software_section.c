#include "costmodel/integers.h"
#include "inputs/job/sections.h"

static const char *const ZERO_NAMES[] = {"0", "1", "2", "3", NULL};

#define FLAG(type, member)                                                                         \
    {                                                                                              \
#member, FIELD_BOOLEAN, .offset = offsetof(type, member), .required = true                 \
    }
#define NAMES(member, table)                                                                       \
    {                                                                                              \
#member, FIELD_NAMES, offsetof(Rules, member), .required = true, .names = (table)          \
    }
#define NAME(type, member, table)                                                                  \
    {                                                                                              \
#member, FIELD_NAME, offsetof(type, member), .required = true, .names = (table)            \
    }
#define TUNED(key, member, unit, least, most)                                                      \
    {                                                                                              \
        key, FIELD_QUANTITY, offsetof(Tuning, member), unit, least, most, true, NULL               \
    }

static const Field RULE_FIELDS[] = {
    NAMES(zero, ZERO_NAMES),
    NAMES(zero_with_pipeline, ZERO_NAMES),
    NAMES(zero_with_experts, ZERO_NAMES),
    NAMES(zero_with_replicas, ZERO_NAMES),
    NAMES(schedules, SCHEDULE_NAMES),
    NAMES(cp_modes, CP_MODE_NAMES),
    NAMES(dispatchers, DISPATCHER_NAMES),
    NAMES(offloads, OFFLOAD_NAMES),
    {.key = "orders", .required = true},
    FLAG(Rules, any_placement),
    NAME(Rules, interleaving, INTERLEAVING_NAMES),
    NAME(Rules, expert_tp, EXPERT_TP_NAMES),
    FLAG(Rules, tp_over_kv_heads),
    FLAG(Rules, sequence_parallel),
    FLAG(Rules, experts_need_sequence_parallel),
    FLAG(Rules, ep_and_tp_with_others),
    FLAG(Rules, ep_divides_dp),
    FLAG(Rules, all_to_all_cp_needs_torus),
    FLAG(Rules, uneven_stages),
    FLAG(Rules, partial_recompute),
    FLAG(Rules, tied_embeddings_with_pipeline),
    FLAG(Rules, mtp_with_pipeline_or_cp),
    FLAG(Rules, short_1f1b),
    FLAG(Rules, shard_holds_cp),
    FLAG(Rules, ring_needs_square),
    {0},
};

static const Field BEHAVIOUR_FIELDS[] = {
    NAME(Behaviour, weights, PRECISION_NAMES),
    NAME(Behaviour, gradients, PRECISION_NAMES),
    NAME(Behaviour, reduction, PRECISION_NAMES),
    NAME(Behaviour, selective, SELECTIVE_NAMES),
    {"vocab_multiple", FIELD_WHOLE, offsetof(Behaviour, vocab_multiple), .least = 1, .most = 4096,
     .required = true},
    {"logit_bytes", FIELD_QUANTITY, offsetof(Behaviour, logit_bytes), .least = 0, .most = 64,
     .required = true},
    {"cached_logit_bytes", FIELD_QUANTITY, offsetof(Behaviour, cached_logit_bytes), .least = 0,
     .most = 64, .required = true},
    FLAG(Behaviour, recompute_stops_early),
    FLAG(Behaviour, fused_accumulation),
    FLAG(Behaviour, tp_backward_overlap),
    FLAG(Behaviour, regathers_inputs),
    FLAG(Behaviour, pipeline_send_overlap),
    FLAG(Behaviour, pipeline_dp_overlap),
    FLAG(Behaviour, pipeline_keeps_weights),
    FLAG(Behaviour, reduce_each_micro_batch),
    FLAG(Behaviour, scatters_by_all_reduce),
    FLAG(Behaviour, compiled),
    {0},
};

const Field TUNING_FIELDS[] = {
    TUNED("matmul_speed", matmul_speed, UNIT_SHARE, 0.01, 1),
    TUNED("attention_speed", attention_speed, UNIT_SHARE, 0.01, 1),
    TUNED("memory_passes", memory_passes, UNIT_NONE, 0, 100),
    TUNED("score_passes", score_passes, UNIT_NONE, 0, 100),
    TUNED("cast_passes", cast_passes, UNIT_NONE, 0, 100),
    TUNED("routing_passes", routing_passes, UNIT_NONE, 0, 100),
    TUNED("optimizer_passes", optimizer_passes, UNIT_NONE, 0, 100),
    TUNED("quantised_speed", quantised_speed, UNIT_NONE, 0.01, 10),
    TUNED("unaligned_speed", unaligned_speed, UNIT_SHARE, 0.01, 1),
    TUNED("attention_half_life_years", attention_half_life_years, UNIT_NONE, 0.01, 100),
    TUNED("yearly_waves", yearly_waves, UNIT_SHARE, 0, 1),
    TUNED("yearly_fsdp", yearly_fsdp, UNIT_SHARE, 0, 1),
    TUNED("yearly_routing", yearly_routing, UNIT_SHARE, 0, 10),
    TUNED("kernel_launch", kernel_launch_s, UNIT_SECONDS, 0, 1),
    TUNED("collective_launch", collective_launch_s, UNIT_SECONDS, 0, 1),
    TUNED("expert_launch", expert_launch_s, UNIT_SECONDS, 0, 1),
    TUNED("chunk_time", chunk_s, UNIT_SECONDS, 0, 10),
    TUNED("step_time", step_s, UNIT_SECONDS, 0, 1e3),
    TUNED("overlap_cost", overlap_cost, UNIT_SHARE, 0, 1),
    TUNED("fsdp_overlap_cost", fsdp_overlap_cost, UNIT_SHARE, 0, 1),
    TUNED("tp_overlap_cost", tp_overlap_cost, UNIT_SHARE, 0, 1),
    TUNED("ep_overlap_cost", ep_overlap_cost, UNIT_SHARE, 0, 1),
    TUNED("straggler_spread", straggler_spread, UNIT_SHARE, 0, 1),
    TUNED("yearly_fusion", yearly_fusion, UNIT_SHARE, 0, 10),
    TUNED("young_attention", young_attention, UNIT_SHARE, 0, 10),
    TUNED("spread", spread, UNIT_NONE, 1, 10),
    TUNED("spread_with_experts", spread_with_experts, UNIT_NONE, 1, 10),
    TUNED("allocator_slack", allocator_slack, UNIT_SHARE, 0, 10),
    {0},
};

#define SWITCH(member)                                                                             \
    {                                                                                              \
#member, FIELD_BOOLEAN, .offset = offsetof(Software, member)                               \
    }

static const Field SOFTWARE_FIELDS[] = {
    {.key = "base"},
    {"year", FIELD_WHOLE, offsetof(Software, year), .least = 2017, .most = 2100},
    SWITCH(flash_attention),
    SWITCH(tp_overlap),
    SWITCH(dp_overlap),
    SWITCH(param_overlap),
    SWITCH(ep_overlap),
    SWITCH(cuda_graphs),
    {.key = "moe_dispatcher"},
    {.key = "engine"},
    {"name", FIELD_TEXT, .offset = offsetof(Software, name)},
    {"newest_year", FIELD_WHOLE, offsetof(Software, newest_year), .least = 2017, .most = 2100,
     .required = true},
    {.key = "since", .required = true},
    {.key = "rules", .required = true},
    {.key = "behaviour", .required = true},
    {.key = "tuning", .required = true},
    {0},
};

/* Whether a stack of this year has the feature, and so uses it unless told not to. */
static bool has_feature(Reader *reader, const Node *since, const char *feature, int year)
{
    const Node *first_year = node_get(since, feature);
    return first_year && read_whole(reader, first_year, UNIT_NONE, 2010, 2100) <= year;
}

static void read_switches(Reader *reader, const Node *map, Job *job)
{
    Software *software = &job->software;
    static const char *const features[] = {
        "flash_attention", "tp_overlap", "dp_overlap", "ep_overlap", "cuda_graphs",
        "alltoall",        "allgather",  "deepep",     "hybridep",   NULL};
    bool *const switches[] = {&software->flash_attention, &software->tp_overlap,
                              &software->dp_overlap, &software->ep_overlap, &software->cuda_graphs};
    const Node *since = node_get(map, "since");
    check_keys(reader, since, features);
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        if (!node_get(map, features[i])) {
            *switches[i] = has_feature(reader, since, features[i], software->year);
        }
    }
    /* Graphs are fiddly to set up, and only experts launch enough kernels to need them. */
    software->cuda_graphs &= node_get(map, "cuda_graphs") || model_has_experts(&job->model);
    if (!node_get(map, "param_overlap")) {
        software->param_overlap = software->dp_overlap;
    } else if (software->param_overlap && !software->dp_overlap) {
        node_clash(reader, node_get(map, "param_overlap"),
                   "needs dp_overlap; expected that to be true as well");
    }
    const Node *named = node_get(map, "moe_dispatcher");
    if (named) {
        software->searched_dispatchers =
            1U << read_name(reader, named, DISPATCHER_NAMES, software->rules.dispatchers);
        return;
    }
    for (Dispatcher dispatcher = 0; dispatcher < DISPATCHER_COUNT; dispatcher++) {
        bool runs_here = dispatcher < DISPATCH_DEEPEP || job->cluster.device_rdma;
        if (runs_here && mask_has(software->rules.dispatchers, (int)dispatcher) &&
            has_feature(reader, since, DISPATCHER_NAMES[dispatcher], software->year)) {
            software->searched_dispatchers |= 1U << dispatcher;
        }
    }
}

static void read_rules(Reader *reader, const Node *map, Rules *rules)
{
    read_fields(reader, map, RULE_FIELDS, rules);
    const Node *orders = node_get(map, "orders");
    if (orders->kind != NODE_LIST || !orders->first || node_count(orders) > MAX_ORDERS) {
        node_fail(reader, orders, "cannot be used; expected a list of 1 to %d rank orders",
                  MAX_ORDERS);
    }
    for (const Node *order = orders->first; order; order = order->next) {
        rules->orders[rules->order_count++] = read_order(reader, order);
    }
}

void read_software(Reader *reader, const Node *map, Job *job)
{
    Software *software = &job->software;
    *software = (Software){.name = "software"};
    read_fields(reader, map, SOFTWARE_FIELDS, software);
    software->year = software->year ? software->year : software->newest_year;
    read_rules(reader, node_get(map, "rules"), &software->rules);
    read_fields(reader, node_get(map, "behaviour"), BEHAVIOUR_FIELDS, &software->behaviour);
    read_fields(reader, node_get(map, "tuning"), TUNING_FIELDS, &software->tuning);
    read_switches(reader, map, job);
}
