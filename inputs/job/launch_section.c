/* A profile's `launch`: what the framework's release can be launched with. */
#include "costmodel/integers.h"
#include "costmodel/model/traits.h"
#include "inputs/job/key_rows.h"
#include "inputs/job/overlay.h"

#include <string.h>

static const Field FAMILY_LIMIT_FIELDS[] = {
    {KEY(FamilyLimits, cycle), WHOLE(0, MAX_LAYERS)},
    {KEY(FamilyLimits, whole_cycles), BOOLEAN},
    {KEY(FamilyLimits, dense_first), BOOLEAN},
    {KEY(FamilyLimits, top_k), WHOLE(0, MAX_EXPERTS)},
    {KEY(FamilyLimits, shared_experts), WHOLE(0, MAX_EXPERTS)},
    {KEY(FamilyLimits, biases), SOME_OF(BIAS_NAMES)},
    {KEY(FamilyLimits, torus_only), BOOLEAN},
    {0},
};

const Field FAMILY_FIELDS[] = {
    {KEY(ModelFamily, name), TEXT, .expected = "the framework's name for it"},
    {KEY(ModelFamily, has), SOME_OF(TRAIT_NAMES)},
    {KEY(ModelFamily, may_have), SOME_OF(TRAIT_NAMES)},
    {KEY(ModelFamily, lacks_axes), SOME_OF(AXIS_NAMES)},
    {KEY(ModelFamily, lacks_lora), BOOLEAN},
    {KEY(ModelFamily, limits), MAPPING(FAMILY_LIMIT_FIELDS)},
    {0},
};

const Field CP_LIMIT_FIELDS[] = {
    {KEY(CpLimit, network), ONE_OF(NETWORK_KIND_NAMES)},
    {KEY(CpLimit, has), SOME_OF(TRAIT_NAMES)},
    {KEY(CpLimit, dropout), BOOLEAN},
    {KEY(CpLimit, packing), BOOLEAN},
    {KEY(CpLimit, modes), SOME_OF(CP_MODE_NAMES)},
    {0},
};

static void check_list(Reader *reader, const Node *list, int most, const char *items)
{
    if (list->kind != NODE_LIST || node_count(list) > most) {
        node_fail(reader, list, "cannot be used; expected a list of at most %d %s", most, items);
    }
}

static void read_families(Reader *reader, const Node *list, void *member)
{
    ModelFamilies *families = member;
    check_list(reader, list, MAX_FAMILIES, "model definitions");
    for (const Node *item = list->first; item; item = item->next) {
        read_fields(reader, item, FAMILY_FIELDS, &families->of[families->count++]);
    }
}

static void read_cp_limits(Reader *reader, const Node *list, void *member)
{
    CpLimits *limits = member;
    check_list(reader, list, MAX_CP_LIMITS, "limits");
    for (const Node *item = list->first; item; item = item->next) {
        read_fields(reader, item, CP_LIMIT_FIELDS, &limits->of[limits->count++]);
    }
}

static void read_exclusive_axes(Reader *reader, const Node *list, void *member)
{
    unsigned *masks = member;
    unsigned axes = BIT(GROUP_TP) | BIT(GROUP_CP) | BIT(GROUP_PP) | BIT(GROUP_EP);
    check_list(reader, list, MAX_EXCLUSIVE_AXES, "lists of axes");
    for (const Node *set = list->first; set; set = set->next, masks++) {
        check_list(reader, set, NAMED_GROUPS, "axes, such as [tp, cp]");
        for (const Node *axis = set->first; axis; axis = axis->next) {
            *masks |= BIT(read_name(reader, axis, AXIS_NAMES, axes));
        }
    }
}

#define RULE(member) KEY(LaunchRules, member)

const Field LAUNCH_FIELDS[] = {
    {RULE(framework), TEXT, .about = "The preset whose launch rules these start from."},
    {RULE(own_mesh), TEXT},
    {RULE(models), FORM("families"), .read = read_families},
    {RULE(all_models_may_have), SOME_OF(TRAIT_NAMES)},
    {RULE(unusual_blocks), BOOLEAN},
    {RULE(listed_layers), BOOLEAN},
    {RULE(torus), BOOLEAN},
    {RULE(precisions), SOME_OF(PRECISION_NAMES)},
    {RULE(lora_precisions), SOME_OF(PRECISION_NAMES)},
    {RULE(lora_precisions_with_experts), SOME_OF(PRECISION_NAMES)},
    {RULE(optimizers), SOME_OF(OPTIMIZER_NAMES)},
    {RULE(optimizers_with_bf16_moments), SOME_OF(OPTIMIZER_NAMES)},
    {RULE(gradients), ONE_OF(GRADIENT_RULE_NAMES)},
    {RULE(fp16_without_master_weights), BOOLEAN},
    {RULE(bf16_moments_unfused), BOOLEAN},
    {RULE(fp8_attention), BOOLEAN},
    {RULE(exclusive_axes), FORM("axisSets"), .read = read_exclusive_axes},
    {RULE(cp_tokens_multiple), WHOLE(1, MAX_SEQUENCE)},
    {RULE(cp_without_flash_attention), BOOLEAN},
    {RULE(splits_recurrence_by_heads), BOOLEAN},
    {RULE(sparse_attention_needs_sequence_parallel), BOOLEAN},
    {RULE(etp_with_biases), BOOLEAN},
    {RULE(cp_limits), FORM("cpLimits"), .read = read_cp_limits},
    {RULE(torus_attention_tokens), WHOLE(0, MAX_SEQUENCE)},
    {RULE(dispatchers_when_quantised), SOME_OF(DISPATCHER_NAMES)},
    {RULE(schedules_with_compile), SOME_OF(SCHEDULE_NAMES)},
    {RULE(schedules_with_recompute), SOME_OF(SCHEDULE_NAMES)},
    {RULE(chunks_cut_cycles), BOOLEAN},
    {RULE(uneven_loss_chunks), BOOLEAN},
    {RULE(replicas_beside_shards), BOOLEAN},
    {RULE(zero_with_cp), SOME_OF(ZERO_NAMES)},
    {RULE(zero_with_ep_and_tp), SOME_OF(ZERO_NAMES)},
    {RULE(zero_with_muon), SOME_OF(ZERO_NAMES)},
    {RULE(zero_with_adafactor), SOME_OF(ZERO_NAMES)},
    {RULE(zero_with_bf16_moments), SOME_OF(ZERO_NAMES)},
    {RULE(zero_with_quantised_base), SOME_OF(ZERO_NAMES)},
    {RULE(zero_with_offloaded_optimizer), SOME_OF(ZERO_NAMES)},
    {RULE(offloaded_optimizers), SOME_OF(OPTIMIZER_NAMES)},
    {RULE(recompute_with_offloaded_activations), SOME_OF(RECOMPUTE_NAMES)},
    {RULE(uneven_hosts), BOOLEAN},
    {RULE(recompute_with_pipeline), SOME_OF(RECOMPUTE_NAMES)},
    {RULE(meshes_by_axis_order), BOOLEAN},
    {RULE(tp_overlap_needs_compile), BOOLEAN},
    {RULE(hybrids_lack_overlaps), BOOLEAN},
    {RULE(prediction_needs_whole_loss), BOOLEAN},
    {RULE(quantised_gather_needs_resident_adam), BOOLEAN},
    {RULE(sparse_prediction_needs_a_layer), BOOLEAN},
    {RULE(orders_kernels_for_tp), BOOLEAN},
    {0},
};

/* Megatron's profile is the base of all. One that starts from it, has schedules of its own and says
 * nothing of `launch` is another framework's, and only its name can tell which. */
static const char *framework_of(const Node *profile)
{
    const Node *framework = node_get(node_get(profile, "launch"), "framework");
    const Node *schedules = node_get(node_get(profile, "rules"), "schedules");
    const Node *name = node_get(profile, "name");
    bool inherited =
        framework && is_from_preset(framework) && strcmp(framework->text, "megatron") == 0;
    return inherited && name && schedules && !is_from_preset(schedules) ? name->text
           : framework                                                  ? framework->text
                                                                        : "";
}

void settle_launch_rules(Reader *reader, Node *profile)
{
    Node *launch = node_get(profile, "launch");
    if (!launch || launch->kind != NODE_MAP) {
        return;
    }
    const Preset *preset = find_preset(PRESET_SOFTWARE, framework_of(profile));
    const Node *usual = preset ? node_get(preset_tree(reader, preset), "launch") : NULL;
    Node *own = usual ? node_copy(reader, usual, 0) : node_new(reader, NODE_MAP, launch->origin);
    for (const Node *rule = launch->first; rule; rule = rule->next) {
        if (!is_from_preset(rule)) {
            node_set(own, rule->key, node_copy(reader, rule, 0));
        }
    }
    node_replace(launch, own);
    tree_name_paths(reader, profile, profile->path);
}
