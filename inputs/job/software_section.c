#include "costmodel/integers.h"
#include "inputs/job/job_file.h"
#include "inputs/job/key_rows.h"
#include "inputs/job/overlay.h"
#include "inputs/syntax/names.h"

#include <math.h>
#include <string.h>

const char *const ZERO_NAMES[] = {"0", "1", "2", "3", NULL};

static void read_orders(Reader *reader, const Node *list, void *all_rules)
{
    Rules *rules = all_rules;
    if (list->kind != NODE_LIST || !list->first || node_count(list) > MAX_ORDERS) {
        node_fail(reader, list, "cannot be used; expected a list of 1 to %d rank orders",
                  MAX_ORDERS);
    }
    for (const Node *order = list->first; order; order = order->next) {
        rules->orders[rules->order_count++] = read_order(reader, order);
    }
}

static const Field RULE_FIELDS[] = {
    {KEY(Rules, zero), SOME_OF(ZERO_NAMES), REQUIRED},
    {KEY(Rules, zero_with_pipeline), SOME_OF(ZERO_NAMES), REQUIRED},
    {KEY(Rules, zero_with_experts), SOME_OF(ZERO_NAMES), REQUIRED},
    {KEY(Rules, zero_with_replicas), SOME_OF(ZERO_NAMES), REQUIRED},
    {KEY(Rules, schedules), SOME_OF(SCHEDULE_NAMES), REQUIRED},
    {KEY(Rules, cp_modes), SOME_OF(CP_MODE_NAMES), REQUIRED},
    {KEY(Rules, dispatchers), SOME_OF(DISPATCHER_NAMES), REQUIRED},
    {KEY(Rules, offloads), SOME_OF(OFFLOAD_NAMES), REQUIRED},
    {"orders", IN_WHOLE_STRUCT, FORM("orders"), .read = read_orders, REQUIRED},
    {KEY(Rules, any_placement), BOOLEAN, REQUIRED},
    {KEY(Rules, interleaving), ONE_OF(INTERLEAVING_NAMES), REQUIRED},
    {KEY(Rules, expert_tp), ONE_OF(EXPERT_TP_NAMES), REQUIRED},
    {KEY(Rules, tp_over_kv_heads), BOOLEAN, REQUIRED},
    {KEY(Rules, sequence_parallel), BOOLEAN, REQUIRED},
    {KEY(Rules, experts_need_sequence_parallel), BOOLEAN, REQUIRED},
    {KEY(Rules, ep_and_tp_with_others), BOOLEAN, REQUIRED},
    {KEY(Rules, ep_divides_dp), BOOLEAN, REQUIRED},
    {KEY(Rules, all_to_all_cp_needs_torus), BOOLEAN, REQUIRED},
    {KEY(Rules, uneven_stages), BOOLEAN, REQUIRED},
    {KEY(Rules, partial_recompute), BOOLEAN, REQUIRED},
    {KEY(Rules, tied_embeddings_with_pipeline), BOOLEAN, REQUIRED},
    {KEY(Rules, mtp_with_pipeline_or_cp), BOOLEAN, REQUIRED},
    {KEY(Rules, short_1f1b), BOOLEAN, REQUIRED},
    {KEY(Rules, shard_holds_cp), BOOLEAN, REQUIRED},
    {KEY(Rules, ring_needs_square), BOOLEAN, REQUIRED},
    {KEY(Rules, axes), SOME_OF(AXIS_NAMES), REQUIRED},
    {KEY(Rules, features), SOME_OF(SWITCH_NAMES), .refused = BIT(SWITCH_COMPILE) - 1, REQUIRED},
    {KEY(Rules, fp8_scalings), SOME_OF(FP8_SCALING_NAMES), REQUIRED},
    {KEY(Rules, optimizer_states), SOME_OF(OPTIMIZER_STATE_NAMES), REQUIRED},
    {KEY(Rules, selective_recompute), BOOLEAN, REQUIRED},
    {KEY(Rules, recompute_modules), SOME_OF(MODULE_NAMES), REQUIRED},
    {KEY(Rules, partial_offload), BOOLEAN, REQUIRED},
    {KEY(Rules, pipeline_rounds), BOOLEAN, REQUIRED},
    {KEY(Rules, all_to_all_cp_over_kv_heads), BOOLEAN, REQUIRED},
    {0},
};

static const Field BEHAVIOUR_FIELDS[] = {
    {KEY(Behaviour, weights), ONE_OF(PRECISION_NAMES), REQUIRED},
    {KEY(Behaviour, gradients), ONE_OF(PRECISION_NAMES), REQUIRED},
    {KEY(Behaviour, reduction), ONE_OF(PRECISION_NAMES), REQUIRED},
    {KEY(Behaviour, selective), ONE_OF(SELECTIVE_NAMES), REQUIRED},
    {KEY(Behaviour, vocab_multiple), WHOLE(1, 4096), REQUIRED},
    {KEY(Behaviour, logit_bytes), NUMBER(0, 64), REQUIRED},
    {KEY(Behaviour, cached_logit_bytes), NUMBER(0, 64), REQUIRED},
    {KEY(Behaviour, recompute_stops_early), BOOLEAN, REQUIRED},
    {KEY(Behaviour, fused_accumulation), BOOLEAN, REQUIRED},
    {KEY(Behaviour, tp_backward_overlap), BOOLEAN, REQUIRED},
    {KEY(Behaviour, regathers_inputs), BOOLEAN, REQUIRED},
    {KEY(Behaviour, pipeline_send_overlap), BOOLEAN, REQUIRED},
    {KEY(Behaviour, pipeline_dp_overlap), BOOLEAN, REQUIRED},
    {KEY(Behaviour, pipeline_keeps_weights), BOOLEAN, REQUIRED},
    {KEY(Behaviour, reduce_each_micro_batch), BOOLEAN, REQUIRED},
    {KEY(Behaviour, scatters_by_all_reduce), BOOLEAN, REQUIRED},
    {KEY(Behaviour, eager_logit_bytes), NUMBER(0, 64), REQUIRED},
    {KEY(Behaviour, loss_chunks), WHOLE(1, 4096), REQUIRED},
    {KEY(Behaviour, pytorch_fsdp), BOOLEAN, REQUIRED},
    {KEY(Behaviour, defers_scatter), BOOLEAN, REQUIRED},
    {KEY(Behaviour, upcasts_shards), BOOLEAN, REQUIRED},
    {KEY(Behaviour, autocasts), BOOLEAN, REQUIRED},
    {KEY(Behaviour, chunked_head_gathers), WHOLE(1, 16), REQUIRED},
    {KEY(Behaviour, pipeline_fp32_gradients), BOOLEAN, REQUIRED},
    {"buckets", IN(Behaviour, bucket_bytes), BYTES(0, 1e12), REQUIRED},
    {KEY(Behaviour, pool_share), SHARE(0.01, 1), REQUIRED},
    {KEY(Behaviour, compiles_loss), BOOLEAN, REQUIRED},
    {KEY(Behaviour, composite_norm), BOOLEAN, REQUIRED},
    {KEY(Behaviour, fp32_routing), BOOLEAN, REQUIRED},
    {KEY(Behaviour, loops_over_experts), BOOLEAN, REQUIRED},
    {KEY(Behaviour, keeps_gathered_keys), BOOLEAN, REQUIRED},
    {KEY(Behaviour, rotary_tables), BOOLEAN, REQUIRED},
    {KEY(Behaviour, compiled), BOOLEAN, REQUIRED},
    {0},
};

/* Saved profiles may still have these. */
#define RETIRED .about = "Retired: it is read, and has no effect."
#define SPREAD(name, kind) name "_spread", IN(Tuning, spreads[kind]), NUMBER(0, 10), REQUIRED

const Field TUNING_FIELDS[] = {
    {KEY(Tuning, matmul_speed), SHARE(0.01, 2), REQUIRED},
    {KEY(Tuning, attention_speed), SHARE(0.01, 2), REQUIRED},
    {KEY(Tuning, scan_speed), SHARE(0.01, 20), REQUIRED},
    {KEY(Tuning, expert_speed), SHARE(0.01, 2), REQUIRED},
    {KEY(Tuning, fine_scaled_speed), SHARE(0.01, 1), REQUIRED},
    {KEY(Tuning, flash_lag), NUMBER(1, 10), REQUIRED},
    {KEY(Tuning, unfused_routing), NUMBER(1, 100), REQUIRED},
    {KEY(Tuning, routing_draws), NUMBER(1, 1e12), REQUIRED},
    {KEY(Tuning, memory_passes), NUMBER(0, 100), REQUIRED},
    {KEY(Tuning, score_passes), NUMBER(0, 100), REQUIRED},
    {KEY(Tuning, cast_passes), NUMBER(0, 100), REQUIRED},
    {KEY(Tuning, routing_passes), NUMBER(0, 100), REQUIRED},
    {KEY(Tuning, optimizer_passes), NUMBER(0, 100), REQUIRED},
    {KEY(Tuning, quantised_speed), NUMBER(0.01, 10), REQUIRED},
    {KEY(Tuning, unaligned_speed), SHARE(0.01, 1), REQUIRED},
    {"kernel_launch", IN(Tuning, kernel_launch_s), SECONDS(0, 1), REQUIRED},
    {"collective_launch", IN(Tuning, collective_launch_s), SECONDS(0, 1), REQUIRED},
    {"expert_launch", IN(Tuning, expert_launch_s), SECONDS(0, 1), REQUIRED},
    {"routing_launch", IN(Tuning, routing_launch_s), SECONDS(0, 1), REQUIRED},
    {"routing_row", IN(Tuning, routing_row_bytes), BYTES(0, 1e9), REQUIRED},
    {KEY(Tuning, deepep_overlap_cost), SHARE(0, 1), REQUIRED},
    {"host_sync", IN(Tuning, host_sync_s), SECONDS(0, 1), REQUIRED},
    {"chunk_time", IN(Tuning, chunk_s), SECONDS(0, 10), REQUIRED},
    {"step_time", IN(Tuning, step_s), SECONDS(0, 1e3), REQUIRED},
    {KEY(Tuning, overlap_cost), SHARE(0, 1), REQUIRED},
    {KEY(Tuning, fsdp_overlap_cost), SHARE(0, 1), REQUIRED},
    {KEY(Tuning, tp_overlap_cost), SHARE(0, 1), REQUIRED},
    {KEY(Tuning, ep_overlap_cost), SHARE(0, 1), REQUIRED},
    {KEY(Tuning, straggler_spread), SHARE(0, 1), REQUIRED},
    {KEY(Tuning, kernel_jitter), SHARE(0, 1), REQUIRED},
    {"collective_gap", IN(Tuning, collective_gap_s), SECONDS(0, 1), REQUIRED},
    {KEY(Tuning, allocator_slack), SHARE(0, 10), REQUIRED},
    {SPREAD("matmul", TIME_MATMUL)},
    {SPREAD("attention", TIME_ATTENTION)},
    {SPREAD("experts", TIME_EXPERTS)},
    {SPREAD("memory_bound", TIME_MEMORY_BOUND)},
    {SPREAD("host", TIME_HOST)},
    {SPREAD("scale_up", TIME_SCALE_UP)},
    {SPREAD("scale_out", TIME_SCALE_OUT)},
    {SPREAD("bubble", TIME_BUBBLE)},
    {KEY(Tuning, step_spread), NUMBER(0, 10), REQUIRED},
    {KEY(Tuning, range_below), NUMBER(0, 10), REQUIRED},
    {KEY(Tuning, range_above), NUMBER(0, 10), REQUIRED},
    {"attention_half_life_years", NUMBER(0.01, 100), RETIRED},
    {"yearly_waves", SHARE(0, 1), RETIRED},
    {"yearly_fsdp", SHARE(0, 1), RETIRED},
    {"yearly_routing", SHARE(0, 10), RETIRED},
    {"yearly_fusion", SHARE(0, 10), RETIRED},
    {"young_attention", SHARE(0, 10), RETIRED},
    {"spread", NUMBER(1, 10), RETIRED},
    {"spread_with_experts", NUMBER(1, 10), RETIRED},
    {0},
};

#define YEAR WHOLE(2010, 2100)

/* Each is a Switch, a Dispatcher, a version of flash attention or a scaling of fp8. */
static const Field SINCE_FIELDS[] = {
    {"flash_attention", YEAR},  {"tp_overlap", YEAR},    {"dp_overlap", YEAR},
    {"ep_overlap", YEAR},       {"cuda_graphs", YEAR},   {"alltoall", YEAR},
    {"allgather", YEAR},        {"deepep", YEAR},        {"hybridep", YEAR},
    {"compile", YEAR},          {"fused_norm", YEAR},    {"chunked_loss", YEAR},
    {"grouped_gemm", YEAR},     {"fused_permute", YEAR}, {"fused_optimizer", YEAR},
    {"fp8_param_gather", YEAR}, {"flash_2", YEAR},       {"flash_3", YEAR},
    {"flash_4", YEAR},          {"fp8_rowwise", YEAR},   {0},
};

/* So many of those are in format 1. */
enum { FIRST_FORMAT_SINCE_KEYS = 9 };

const Field SOFTWARE_FIELDS[] = {
    {"base", FORM("software")},
    {KEY(Software, year), WHOLE(2017, 2100), .about = "Chooses the default features."},
    {KEY(Software, flash_attention), BOOLEAN},
    {KEY(Software, tp_overlap), BOOLEAN},
    {KEY(Software, dp_overlap), BOOLEAN},
    {KEY(Software, param_overlap), BOOLEAN},
    {KEY(Software, ep_overlap), BOOLEAN},
    {KEY(Software, cuda_graphs), BOOLEAN},
    {KEY(Software, compile), BOOLEAN, .about = "torch.compile."},
    {KEY(Software, fused_norm), BOOLEAN,
     .about = "Fused kernels for norms, rotary embedding and the activation."},
    {KEY(Software, chunked_loss), BOOLEAN, .about = "The logits are never whole."},
    {KEY(Software, grouped_gemm), BOOLEAN, .about = "One kernel for a device's experts."},
    {KEY(Software, fused_permute), BOOLEAN, .about = "Fused kernels sort tokens by expert."},
    {KEY(Software, fused_optimizer), BOOLEAN},
    {KEY(Software, flash_version), WHOLE(1, NEWEST_FLASH_VERSION)},
    {KEY(Software, fp8_scaling), ONE_OF(FP8_SCALING_NAMES)},
    {KEY(Software, fp8_param_gather), BOOLEAN},
    {KEY(Software, fp8_attention), BOOLEAN},
    {KEY(Software, fp8_dispatch), BOOLEAN},
    {KEY(Software, fp8_activations), BOOLEAN},
    {"moe_dispatcher", ONE_OF(DISPATCHER_NAMES)},
    {"engine", MAPPING(ENGINE_FIELDS), .about = "A serving engine's rules and fitted constants."},
    {KEY(Software, name), TEXT},
    {KEY(Software, newest_year), WHOLE(2017, 2100), REQUIRED},
    {"since", MAPPING(SINCE_FIELDS), REQUIRED, .about = "The year in which each feature came."},
    {KEY(Software, rules), MAPPING(RULE_FIELDS), REQUIRED, .about = "What it can launch."},
    {KEY(Software, launch), MAPPING(LAUNCH_FIELDS),
     .about = "What its release can be launched with, which binds `plan` and `export`."},
    {KEY(Software, behaviour), MAPPING(BEHAVIOUR_FIELDS), REQUIRED,
     .about = "What it keeps in memory, and what it overlaps."},
    {KEY(Software, tuning), MAPPING(TUNING_FIELDS), REQUIRED, .about = "Its fitted constants."},
    {0},
};

static Features read_features(Reader *reader, const Node *profile, const Job *job)
{
    Features features = {0};
    const Node *since = node_get(profile, "since");
    read_fields(reader, since, SINCE_FIELDS, NULL);
    for (const Node *year = since->first; year; year = year->next) {
        if (read_key(reader, since, SINCE_FIELDS, year->key, INFINITY) <= job->software.year) {
            int which = name_index(SWITCH_NAMES, year->key);
            int dispatcher = name_index(DISPATCHER_NAMES, year->key);
            bool runs_here = dispatcher < DISPATCH_DEEPEP ||
                             cluster_drives_deepep(&job->cluster, job->devices.max);
            features.switches |= which >= 0 ? 1U << which : 0;
            features.dispatchers |= dispatcher >= 0 && runs_here ? 1U << dispatcher : 0;
        }
    }
    if (mask_has(features.switches, SWITCH_DP_OVERLAP)) {
        features.switches |= 1U << SWITCH_PARAM_OVERLAP;
    }
    features.dispatchers &= job->software.rules.dispatchers;
    return features;
}

static int newest_flash_version(Reader *reader, const Node *since, int year)
{
    int version = NEWEST_FLASH_VERSION;
    while (version > 1 && read_key(reader, since, SINCE_FIELDS,
                                   reader_format(reader, "flash_%d", version), INFINITY) > year) {
        version--;
    }
    return version;
}

static void warn_of_retired(Reader *reader, const Node *tuning)
{
    const Node *first = NULL;
    const char *keys = NULL;
    for (const Field *field = TUNING_FIELDS; field->key; field++) {
        const Node *node = field->stored ? NULL : node_get(tuning, field->key);
        if (node) {
            keys = keys ? reader_format(reader, "%s, %s", keys, field->key) : field->key;
            first = first ? first : node;
        }
    }
    if (first) {
        reader_warn(reader, first->origin, tuning->path,
                    "retired, and without effect: %s; named features and the spreads between "
                    "teams have taken their place",
                    keys);
    }
}

/* The framework's preset, if the profile is a copy of one: it has the name, and rules of its own.
 */
static const Preset *copied_preset(const Node *profile)
{
    const Node *name = node_get(profile, "name");
    const Node *schedules = node_get(node_get(profile, "rules"), "schedules");
    bool copied = name && name->kind == NODE_SCALAR && schedules && !is_from_preset(schedules);
    return copied ? find_preset(PRESET_SOFTWARE, name->text) : NULL;
}

/* Lays the preset's keys over those that the copy has only from its base. */
static void take_later_keys(Reader *reader, Node *copy, const Node *preset)
{
    for (const Node *own = preset->first; own; own = own->next) {
        Node *had = node_find(copy, own->key);
        if (had && had->kind == NODE_MAP && own->kind == NODE_MAP) {
            take_later_keys(reader, had, own);
        } else if ((!had || is_from_preset(had)) && strcmp(own->key, "base") != 0) {
            node_set(copy, own->key, node_copy(reader, own, 0));
        }
    }
}

Node *upgrade_profile(Reader *reader, Node *profile)
{
    const Preset *copied = copied_preset(profile);
    if (node_get(node_get(profile, "tuning"), "step_spread")) {
        if (copied) {
            take_later_keys(reader, profile, parse_preset(reader, copied));
            tree_name_paths(reader, profile, profile->path);
        }
        return profile;
    }
    Node *name = node_scalar(reader, "megatron", profile->origin);
    Node *under = resolve(reader, name, PRESET_SOFTWARE, profile->path);
    for (int i = 0; i < FIRST_FORMAT_SINCE_KEYS; i++) { /* one that it leaves out is absent */
        node_get(node_get(under, "since"), SINCE_FIELDS[i].key)->kind = NODE_EMPTY;
    }
    return resolve_over(reader, under, profile, PRESET_SOFTWARE);
}

LaunchRules read_preset_launch_rules(Reader *reader, const char *name)
{
    Node *profile = resolve(reader, node_scalar(reader, name, (Origin){.file = name}),
                            PRESET_SOFTWARE, "software");
    settle_launch_rules(reader, profile);
    Software *software = reader_take(reader, sizeof *software);
    software->launch = NO_LAUNCH_RULES;
    read_fields(reader, profile, SOFTWARE_FIELDS, software);
    return software->launch;
}

/* A stack uses each feature that it has in its year, unless the job says otherwise. */
void read_software(Reader *reader, const Node *map, Job *job)
{
    Software *software = &job->software;
    *software = (Software){.name = "software", .launch = NO_LAUNCH_RULES};
    read_fields(reader, map, SOFTWARE_FIELDS, software);
    software->year = software->year ? software->year : software->newest_year;
    job->features = read_features(reader, map, job);
    for (Switch which = 0; which < SWITCH_COUNT; which++) {
        if (!node_get(map, SWITCH_NAMES[which])) {
            *job_switch(job, which) = mask_has(job->features.switches, (int)which);
        } else {
            software->named_switches |= BIT(which);
        }
    }
    software->tp_overlap &= node_get(map, "tp_overlap") || software->compile ||
                            !software->launch.tp_overlap_needs_compile;
    software->chunked_loss &= node_get(map, "chunked_loss") || !job->model.mtp_layers ||
                              !software->launch.prediction_needs_whole_loss;
    warn_of_retired(reader, node_get(map, "tuning"));
    if (job->cluster.torus
            .dimensions) { /* it runs only whole programs, with memory planned ahead */
        software->behaviour.compiled = true;
        software->behaviour.pool_share = 1;
        software->tuning.allocator_slack = 0;
    }
    if (!software->flash_version) {
        software->flash_version =
            newest_flash_version(reader, node_get(map, "since"), software->year);
    }
    if (!node_get(map, "fp8_scaling") && read_key(reader, node_get(map, "since"), SINCE_FIELDS,
                                                  "fp8_rowwise", INFINITY) <= software->year) {
        software->fp8_scaling = FP8_ROWWISE;
    }
    /* A scale for each row or block cannot be known before the rows are gathered. */
    software->fp8_param_gather &=
        node_get(map, "fp8_param_gather") || software->fp8_scaling != FP8_ROWWISE;
    /* Fine scales are what make that safe, and the recipes with them do it. */
    if (!node_get(map, "fp8_activations")) {
        software->fp8_activations = software->fp8_scaling == FP8_BLOCKWISE &&
                                    mask_has(software->rules.features, SWITCH_FP8_ACTIVATIONS);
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
    software->searched_dispatchers =
        named ? 1U << read_name(reader, named, DISPATCHER_NAMES, software->rules.dispatchers)
              : job->features.dispatchers;
}

static void read_generic(Reader *reader, void *job)
{
    Node *name = node_scalar(reader, "generic", (Origin){.file = "preset generic", .folder = ""});
    read_software(reader, resolve(reader, name, PRESET_SOFTWARE, "software"), job);
}

bool lift_framework_limits(Job *job)
{
    Job generic = *job;
    Notes notes = {0};
    bool read = reader_run(&notes, read_generic, &generic);
    job->software.rules = read ? generic.software.rules : job->software.rules;
    job->launchable = false;
    return read;
}

/* The software of a serving job is an engine's profile. */
#define ENGINE(member) #member, IN(Software, engine.member)

const Field ENGINE_FIELDS[] = {
    {ENGINE(fraction_of), ONE_OF(FRACTION_NAMES), REQUIRED},
    {"order", FORM("order"), REQUIRED},
    {"dispatchers", IN(Software, rules.dispatchers), SOME_OF(DISPATCHER_NAMES), REQUIRED},
    {"any_placement", IN(Software, rules.any_placement), BOOLEAN, REQUIRED},
    {ENGINE(mixed_experts), BOOLEAN, REQUIRED},
    {ENGINE(tp_with_attention_dp), BOOLEAN, REQUIRED},
    {ENGINE(mixes_prompts), BOOLEAN, REQUIRED},
    {ENGINE(drafts_in_pipelines), BOOLEAN, REQUIRED},
    {ENGINE(pads_experts), BOOLEAN, REQUIRED},
    {ENGINE(profiles_at_start), BOOLEAN, REQUIRED},
    {"graph_memory", IN(Software, engine.graph_bytes), BYTES(0, 1e9), REQUIRED},
    {"network_call", IN(Software, engine.network_call_s), SECONDS(0, 1), REQUIRED},
    {ENGINE(attention_speed), NUMBER(0.01, 2), REQUIRED},
    {ENGINE(expert_speed), NUMBER(0.01, 2), REQUIRED},
    {ENGINE(load_variance), NUMBER(0, 100), REQUIRED},
    {ENGINE(admission_passes), NUMBER(0, 1000), REQUIRED},
    {ENGINE(bunching), SHARE(0, 0.5), REQUIRED},
    {ENGINE(handoff_passes), NUMBER(1e-6, 1000), REQUIRED},
    {"small_kernel", IN(Software, engine.small_kernel_s), SECONDS(0, 1), REQUIRED},
    {"cast_kernel", IN(Software, engine.cast_s), SECONDS(0, 1), REQUIRED},
    {"routing_time", IN(Software, engine.routing_s), SECONDS(0, 1), REQUIRED},
    {"kernel_launch", IN(Software, engine.launch_s), SECONDS(0, 1), REQUIRED},
    {"request_time", IN(Software, engine.request_s), SECONDS(0, 1), REQUIRED},
    {ENGINE(popularity_variance), NUMBER(1e-6, 100), REQUIRED},
    {ENGINE(ep_overlap_cost), SHARE(0, 1), REQUIRED},
    {ENGINE(spread), NUMBER(1, 10), REQUIRED},
    {ENGINE(spread_above), NUMBER(1, 10), REQUIRED},
    {ENGINE(pools_spread), NUMBER(1, 10), REQUIRED},
    {ENGINE(ttft_spread), NUMBER(1, 100), REQUIRED},
    {ENGINE(pools_ttft_spread), NUMBER(1, 100), REQUIRED},
    {0},
};

/* A key that stands alone is described in SOFTWARE_FIELDS. */
const Field SERVING_SOFTWARE_FIELDS[] = {
    {.key = "base"},
    {KEY(Software, name), TEXT},
    {ENGINE(memory_fraction), SHARE(0.01, 1), REQUIRED, .about = "Serving: the engine's share."},
    {ENGINE(prefill_tokens), COUNT(MAX_SEQUENCE), REQUIRED},
    {ENGINE(max_requests), COUNT(1 << 16), REQUIRED},
    {ENGINE(prefill_hold), WHOLE(0, 1000), REQUIRED,
     .about = "Serving: passes for which attention groups gather prompts."},
    {KEY(Software, cuda_graphs), BOOLEAN},
    {KEY(Software, ep_overlap), BOOLEAN},
    {.key = "moe_dispatcher"},
    {"engine", IN_WHOLE_STRUCT, MAPPING(ENGINE_FIELDS), REQUIRED},
    {KEY(Software, year), WHOLE(2017, 2100)},
    {.key = "newest_year"},
    {.key = "since"},
    {.key = "rules"},
    {.key = "launch"},
    {.key = "behaviour"},
    {.key = "tuning"},
    {0},
};

void read_engine(Reader *reader, const Node *map, Job *job)
{
    Software *software = &job->software;
    *software = (Software){.flash_attention = true,
                           .cuda_graphs = true,
                           .launch = NO_LAUNCH_RULES,
                           .rules = {.axes = ~0U, .tp_over_kv_heads = true, .order_count = 1}};
    read_fields(reader, map, SERVING_SOFTWARE_FIELDS, software);
    software->rules.orders[0] = read_order(reader, node_get(node_get(map, "engine"), "order"));
    if (node_get(map, "year")) {
        reader_warn(reader, node_get(map, "year")->origin, "software.year",
                    "has no effect on a serving engine");
    }
    /* DeepEP and its kin drive the NIC from their kernels. */
    const Node *named = node_get(map, "moe_dispatcher");
    unsigned runs_here =
        cluster_drives_deepep(&job->cluster, job->devices.max) ? ~0U : (1U << DISPATCH_DEEPEP) - 1;
    software->searched_dispatchers =
        named ? 1U << read_name(reader, named, DISPATCHER_NAMES, software->rules.dispatchers)
              : software->rules.dispatchers & runs_here;
}
