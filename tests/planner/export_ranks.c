/* Rebuilds the rank groups of Megatron, torchtitan and DeepSpeed from the exported settings alone,
 * by the rules that those document, and compares them with the plan's JSON. */
#include "inputs/syntax/names.h"
#include "tests/solver/random_jobs.h"
#include "tests/support/launches.h"
#include "tests/support/scale.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <unistd.h>

enum { TP, CP, DP, PP, AXES };
static const char *const AXIS_NAMES[AXES] = {"tp", "cp", "dp", "pp"};

/* What a framework makes of its settings. */
typedef struct {
    int size[AXES];
    int order[AXES]; /* innermost first */
    int shard, ep, etp;
    int per_host; /* 0 if the settings do not say */
    int micro_batch, global_batch;
    int stages[64];
    int stage_count; /* 0 if the settings do not say */
} Setup;

static int stride_of(const Setup *setup, int axis)
{
    int stride = 1;
    for (int i = 0; setup->order[i] != axis; i++) {
        stride *= setup->size[setup->order[i]];
    }
    return stride;
}

static int index_of(const Setup *setup, int rank, int axis)
{
    return rank / stride_of(setup, axis) % setup->size[axis];
}

static void check_options(const char *file, const char *words)
{
    for (const char *at = words; access(SHARED_FOLDER, F_OK) == 0 && (at = strstr(at, "\n--"));
         at++) {
        assert_known(file, at + 1, strcspn(at + 1, "\n"));
    }
}

static void read_layout_string(const char *layout, Setup *setup)
{
    cr_assert(layout[0] == 'E' && layout[strcspn(layout, "\n") - 1] == 'L');
    setup->stage_count = 1;
    for (const char *c = layout; *c != '\n'; c++) {
        setup->stage_count += *c == '|';
        setup->stages[setup->stage_count - 1] += *c != 't'     ? 0
                                                 : c[1] == '*' ? (int)strtol(c + 2, NULL, 10)
                                                               : 1;
    }
}

static Setup megatron_setup(const char *words, const json_t *plan)
{
    int devices = (int)number_at(plan, "devices");
    int tp = number_of(words, "--tensor-model-parallel-size", 1);
    int cp = number_of(words, "--context-parallel-size", 1);
    int pp = number_of(words, "--pipeline-model-parallel-size", 1);
    bool swapped = has_word(words, "--use-tp-pp-dp-mapping");
    bool fsdp = has_word(words, "--use-megatron-fsdp");
    Setup setup = {{tp, cp, devices / (tp * cp * pp), pp},
                   {TP, CP, swapped ? PP : DP, swapped ? DP : PP},
                   .shard = !has_word(words, "--use-distributed-optimizer")
                                ? 1
                                : devices / (tp * pp) /
                                      number_of(words, "--num-distributed-optimizer-instances", 1),
                   .ep = number_of(words, "--expert-model-parallel-size", 1),
                   .etp = number_of(words, "--expert-tensor-parallel-size", tp),
                   .per_host = number_of(words, "--nproc-per-node", 0),
                   .micro_batch = number_of(words, "--micro-batch-size", 0),
                   .global_batch = number_of(words, "--global-batch-size", 0)};
    const char *layout = value_of(words, "--pipeline-model-parallel-layout");
    if (layout) {
        read_layout_string(layout, &setup);
    } else {
        setup.stage_count = pp * number_of(words, "--num-virtual-stages-per-pipeline-rank", 1);
        for (int i = 0; i < setup.stage_count; i++) {
            setup.stages[i] = number_of(words, "--num-layers", 0) / setup.stage_count;
        }
    }
    cr_assert(fsdp ? !has_word(words, "CONNECTIONS=1")
                   : tp * cp == 1 || has_word(words, "CONNECTIONS=1"),
              "%s", words);
    cr_assert_eq(fsdp, number_at(plan, "layout.zero") >= 2);
    cr_assert_eq(has_word(words, "--tp-comm-overlap"),
                 json_is_true(json_at(plan, "overlap.tp_overlap")));
    cr_assert_eq(has_word(words, "--overlap-grad-reduce"),
                 json_is_true(json_at(plan, "overlap.dp_overlap")));
    cr_assert_eq(has_word(words, "--overlap-moe-expert-parallel-comm"),
                 json_is_true(json_at(plan, "overlap.ep_overlap")));
    check_options("megatron", strstr(words, "pretrain_gpt.py"));
    return setup;
}

static void read_torchtitan_stages(const char *words, int layers, Setup *setup)
{
    const char *parts = value_of(words, "--parallelism.module_fqns_per_model_part");
    for (const char *c = parts; c && *c != '-'; c++) {
        setup->stages[setup->stage_count] += strncmp(c, "layers.", 7) == 0;
        setup->stage_count += *c == '\n';
        if (c[1] == '-') { /* its parser would take an option with an underscore for one more */
            cr_assert_lt(strcspn(c + 1, "\n"), strcspn(c + 1, "_"));
        }
    }
    int each = number_of(words, "--parallelism.pipeline_parallel_layers_per_stage", 0);
    if (each) {
        int first = number_of(words, "--parallelism.pipeline_parallel_first_stage_less_layers", 1);
        int last = number_of(words, "--parallelism.pipeline_parallel_last_stage_less_layers", 1);
        int total = layers + first + last;
        int count = setup->stage_count = (total + each - 1) / each;
        for (int i = 0; i < count; i++) {
            setup->stages[i] = total / count + (i < total % count) - (i == 0 ? first : 0) -
                               (i == count - 1 ? last : 0);
        }
    }
}

static Setup torchtitan_setup(const char *words, const json_t *plan)
{
    int cp = number_of(words, "--parallelism.context_parallel_degree", 1);
    int shard = number_of(words, "--parallelism.data_parallel_shard_degree", 0);
    int local_batch = number_of(words, "--training.local_batch_size", 0);
    Setup setup = {{number_of(words, "--parallelism.tensor_parallel_degree", 1), cp,
                    shard * number_of(words, "--parallelism.data_parallel_replicate_degree", 1),
                    number_of(words, "--parallelism.pipeline_parallel_degree", 1)},
                   {TP, CP, DP, PP},
                   .shard = shard * cp,
                   .ep = number_of(words, "--parallelism.expert_parallel_degree", 1),
                   .etp = 1,
                   .per_host = number_of(words, "--nproc-per-node", 0),
                   .micro_batch = number_of(
                       words, "--parallelism.pipeline_parallel_microbatch_size", local_batch),
                   .global_batch = number_of(words, "--training.global_batch_size", 0)};
    int layers = 0;
    const json_t *split = json_at(plan, "layout.stage_layers");
    for (size_t i = 0; i < json_array_size(split); i++) {
        layers += (int)json_integer_value(json_array_get(split, i));
    }
    read_torchtitan_stages(words, layers, &setup);
    if (setup.size[PP] > 1) {
        cr_assert(setup.stage_count > 0 && has_word(words, "--training.disable_cuda_graphs"));
        cr_assert_eq((double)local_batch / setup.micro_batch, number_at(plan, "micro_batches"));
    }
    const char *last = strstr(words, "\nactivation-checkpoint:");
    cr_assert(last && !strstr(last, "\n--") && strstr(last, text_at(plan, "layout.recompute")));
    return setup;
}

static int key_of(const json_t *config, const char *section, const char *key)
{
    const json_t *value = json_object_get(section ? json_object_get(config, section) : config, key);
    return value ? (int)json_integer_value(value) : 1;
}

static void check_keys(json_t *object, const char *prefix)
{
    /* The last two are checked by real steps. */
    static const char *const unlisted[] = {"_comment", "meshplan", "pipeline.use_reentrant",
                                           "tensor_parallel.partition_config", NULL};
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        char path[256];
        snprintf(path, sizeof path, "%s%s%s", prefix, *prefix ? "." : "", key);
        if (name_index(unlisted, path) < 0 && access(SHARED_FOLDER, F_OK) == 0) {
            assert_known("deepspeed", path, strlen(path));
            check_keys(value, path);
        }
    }
}

static Setup deepspeed_setup(const char *text, const json_t *plan)
{
    json_t *config = json_loads(text, 0, NULL);
    int cp = key_of(config, NULL, "sequence_parallel_size");
    int pp = key_of(config, "pipeline", "stages");
    /* In a pipeline the layers split themselves, as the comment says. */
    int tp = pp > 1 ? key_of(config, "meshplan", "layout.tp")
                    : key_of(config, "tensor_parallel", "autotp_size");
    int dp = (int)number_at(plan, "devices") / (tp * cp * pp);
    int micro_batch = key_of(config, NULL, "train_micro_batch_size_per_gpu");
    Setup setup = {{tp, cp, dp, pp},
                   {TP, CP, DP, PP},
                   .shard = key_of(config, "zero_optimization", "stage") ? dp * cp : 1,
                   .ep = key_of(config, "expert_parallel", "autoep_size"),
                   .etp = 1,
                   .micro_batch = micro_batch,
                   .global_batch =
                       dp * micro_batch * key_of(config, NULL, "gradient_accumulation_steps")};
    check_keys(config, "");
    json_decref(config);
    return setup;
}

/* Ranks fill the tiers in turn. If the plan reorders the hosts, each axis counts through its own
 * factors instead; that is a reordering of hosts only if no host's ranks are torn apart. */
static void locate_ranks(const Setup *setup, const json_t *plan, const Tiers *tiers, Spot *spots)
{
    const json_t *placement = json_at(plan, "layout.placement");
    bool reorders = json_is_true(json_at(plan, "reorders_hosts"));
    for (int rank = 0; rank < (int)number_at(plan, "devices"); rank++) {
        Spot *spot = &spots[rank];
        *spot = (Spot){{0}};
        for (int i = AXES - 1; i >= 0 && reorders; i--) {
            int axis = setup->order[i];
            for (int tier = 0, rest = index_of(setup, rank, axis); tier < tiers->count; tier++) {
                int factor = factor_at(placement, AXIS_NAMES[axis], tiers->names[tier]);
                spot->on[tier] = spot->on[tier] * factor + rest % factor;
                rest /= factor;
            }
        }
        for (int tier = 0, rest = rank; tier < tiers->count && !reorders; tier++) {
            spot->on[tier] = rest % tiers->extent[tier];
            rest /= tiers->extent[tier];
        }
        for (int tier = 1; tier < tiers->count && setup->per_host; tier++) {
            if (spot->on[tier] != spots[rank - rank % setup->per_host].on[tier]) {
                cr_assert_fail("rank %d leaves its host", rank);
            }
        }
    }
}

/* Ranks with the same label are a group. The experts split a stage as etp, ep, edp. */
static int label_of(const Setup *setup, int rank, int group)
{
    if (group < AXES) {
        return rank - index_of(setup, rank, group) * stride_of(setup, group);
    }
    int tp = index_of(setup, rank, TP);
    int state = index_of(setup, rank, CP) + setup->size[CP] * index_of(setup, rank, DP);
    int stage = setup->size[TP] * setup->size[CP] * setup->size[DP];
    int inside = tp + setup->size[TP] * state;
    const int first[] = {
        tp + setup->size[TP] * (state - state % setup->shard), inside - inside % setup->etp,
        inside - inside / setup->etp % setup->ep * setup->etp, inside % (setup->etp * setup->ep)};
    return index_of(setup, rank, PP) * stage + first[group - AXES];
}

static void check_placement(const Setup *setup, const json_t *plan, const char *job)
{
    static const char *const groups[] = {"tp", "cp", "dp", "pp", "shard", "etp", "ep", "edp"};
    const json_t *layout = json_at(plan, "layout");
    int devices = (int)number_at(plan, "devices");
    if (!json_object_get(layout, "placement")) { /* the ranks are in the plan's order */
        for (int i = 0, stride = 1; i < AXES; i++) {
            int axis = 0;
            while (axis < PP && strcmp(AXIS_NAMES[axis],
                                       json_string_value(json_array_get(json_at(layout, "order"),
                                                                        (size_t)i))) != 0) {
                axis++;
            }
            cr_assert(setup->size[axis] == 1 || stride_of(setup, axis) == stride, "%s", job);
            stride *= setup->size[axis];
        }
        return;
    }
    Tiers tiers = tiers_of(plan, json_at(layout, "placement"), 0);
    Spot spots[MOST_DEVICES];
    int labels[MOST_DEVICES];
    locate_ranks(setup, plan, &tiers, spots);
    for (size_t group = 0; group < COUNT_OF(groups); group++) {
        for (int rank = 0; rank < devices; rank++) {
            labels[rank] = label_of(setup, rank, (int)group);
        }
        assert_groups(&tiers, spots, labels, devices, layout, groups[group], job);
    }
}

static void check_setup(const Setup *setup, const json_t *plan, const char *job)
{
    const json_t *layout = json_at(plan, "layout");
    for (int axis = 0; axis < AXES; axis++) {
        cr_assert_eq(setup->size[axis], number_at(layout, AXIS_NAMES[axis]), "%s", job);
    }
    cr_assert(setup->shard == number_at(layout, "shard") && setup->ep == number_at(layout, "ep") &&
                  setup->micro_batch == number_at(layout, "micro_batch") &&
                  setup->global_batch == number_at(plan, "global_batch"),
              "%s", job);
    const json_t *split = json_at(layout, "stage_layers");
    cr_assert(!setup->stage_count || setup->stage_count == (int)json_array_size(split), "%s", job);
    for (int i = 0; i < setup->stage_count; i++) {
        cr_assert_eq(setup->stages[i], json_integer_value(json_array_get(split, (size_t)i)), "%s",
                     job);
    }
    check_placement(setup, plan, job);
}

/* Some jobs have no plan. All the others must be exported. */
static void check_jobs(const char *framework, const char *show, unsigned count,
                       Setup (*setup_of)(const char *, const json_t *))
{
    count = scaled_count(count);
    unsigned exported = 0;
    write_stand_ins();
    for (unsigned seed = 0; seed < count; seed++) {
        JobText job = random_job(seed % 5 == 4 ? MIX_FABRICS
                                 : seed % 2    ? MIX_EXPERTS
                                               : MIX_DENSE,
                                 seed);
        Outcome outcome = run("echo '%s}' | meshplan plan - --set software.base=%s %s --top 1 "
                              "--format json -o plan.json || exit 9\n"
                              "meshplan export plan.json --to %s -o script && %s script",
                              job.text, framework,
                              seed % 3 ? "" : "--set software.dp_overlap=false", framework, show);
        if (outcome.status == 9) {
            continue;
        }
        json_t *report = json_load_file("plan.json", 0, NULL);
        const json_t *plan = json_at(report, "plans.0");
        Setup setup = setup_of(output_of(outcome, 0), plan);
        check_setup(&setup, plan, job.text);
        json_decref(report);
        exported++;
    }
    cr_log_info("%s: %u of %u jobs exported", framework, exported, count);
    cr_assert_geq(exported, count / 5);
}

Test(export_ranks, megatron)
{
    check_jobs("megatron", LAUNCH, 160, megatron_setup);
}

Test(export_ranks, torchtitan)
{
    check_jobs("torchtitan", LAUNCH, 120, torchtitan_setup);
}

Test(export_ranks, deepspeed)
{
    check_jobs("deepspeed", "cat", 100, deepspeed_setup);
}
