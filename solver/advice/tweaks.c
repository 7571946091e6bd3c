#include "solver/advice/tweaks.h"

#include "costmodel/integers.h"
#include "solver/advice/advice.h"
#include "solver/space/feasible.h"

#include <math.h>
#include <string.h>

/* A smaller saving would be lost in the noise between two runs. */
#define LEAST_GAIN 1.001

#define PLACING (BIT(KEY_PLACEMENT) | BIT(KEY_STRIDES))
#define STAGES (BIT(KEY_CHUNKS) | BIT(KEY_STAGE_LAYERS) | BIT(KEY_RECOMPUTE_LAYERS))
#define DEGREE (BIT(KEY_DP) | BIT(KEY_SHARD) | PLACING)

typedef struct {
    LayoutKey key;
    LayoutKey fallback; /* reported as the change if `key` itself stays; may be `key` */
    unsigned with;      /* the keys that depend on it, and are unpinned with it */
} Decision;

static const Decision DECISIONS[] = {
    {KEY_MICRO_BATCH, KEY_MICRO_BATCH, 0},
    {KEY_RECOMPUTE, KEY_RECOMPUTE_LAYERS, 0},
    {KEY_SEQUENCE_PARALLEL, KEY_SEQUENCE_PARALLEL, 0},
    {KEY_SHARD, KEY_SHARD, 0},
    {KEY_ZERO, KEY_ZERO, BIT(KEY_SHARD)},
    {KEY_OFFLOAD, KEY_OFFLOAD, 0},
    {KEY_CP_MODE, KEY_CP_MODE, 0},
    {KEY_DISPATCHER, KEY_DISPATCHER, 0},
    {KEY_CHUNKS, KEY_SCHEDULE, STAGES},
    {KEY_STAGE_LAYERS, KEY_STAGE_LAYERS, 0},
    {KEY_PLACEMENT, KEY_PLACEMENT, BIT(KEY_ORDER) | PLACING},
    {KEY_PER_DOMAIN, KEY_PER_DOMAIN, PLACING},
    {KEY_TP, KEY_TP, DEGREE},
    {KEY_CP, KEY_CP, DEGREE},
    {KEY_PP, KEY_PP, DEGREE | BIT(KEY_SCHEDULE) | STAGES},
    {KEY_EP, KEY_EP, 0},
    {KEY_ETP, KEY_ETP, 0},
    {KEY_DP, KEY_DP, BIT(KEY_SHARD) | PLACING},
};

typedef struct {
    const Job *job;
    const Plan *plan;
    SearchOptions options;
    Tweaks *found;
} Tweaker;

static bool key_differs(const Plan *a, const Plan *b, LayoutKey key)
{
    const Placement *first = &a->placement;
    const Placement *second = &b->placement;
    switch (key) {
    case KEY_PER_DOMAIN:
        return memcmp(first->grid.extent, second->grid.extent, MAX_TORUS_DIMS * sizeof(int)) != 0;
    case KEY_STAGE_LAYERS:
        return a->split.count != b->split.count ||
               memcmp(a->split.layers, b->split.layers, (size_t)a->split.count * sizeof(short)) !=
                   0;
    case KEY_ORDER:
        return memcmp(first->order.axis, second->order.axis, sizeof first->order.axis) != 0;
    case KEY_RECOMPUTE_MODULES: /* no tweak changes these */
    case KEY_OFFLOAD_SHARE:
    case KEY_ROUNDS:
        return false;
    case KEY_PLACEMENT:
    case KEY_STRIDES:
        return first->factored != second->factored ||
               (first->factored &&
                memcmp(first->factors, second->factors, sizeof first->factors) != 0);
    default:
        return config_value(&a->config, key) != config_value(&b->config, key);
    }
}

/* Two decisions can lead to the same plan; the first is the smaller change. */
static bool is_known(const Tweaks *found, const Tweak *tweak)
{
    for (int i = 0; i < found->count; i++) {
        bool same = found->tweaks[i].switches == tweak->switches &&
                    fabs(found->tweaks[i].plan.step_s / tweak->plan.step_s - 1) < 1e-9;
        for (LayoutKey key = 0; key < CONFIG_KEY_COUNT && same; key++) {
            same = !key_differs(&found->tweaks[i].plan, &tweak->plan, key);
        }
        if (same) {
            return true;
        }
    }
    return false;
}

/* Evaluates the changed job, and keeps the tweak if that is faster. On entry `tweak->keys` has the
 * pinned keys that may change; the keys that `eval` chose always may. */
static void try_tweak(Tweaker *tweaker, const Job *changed, bool framework_defaults,
                      LayoutKey fallback, Tweak *tweak)
{
    Tweaks *found = tweaker->found;
    found->cut_short |= stop_wanted(tweaker->options.stop);
    if (found->cut_short) {
        return;
    }
    tweaker->options.framework_defaults = framework_defaults;
    if (!find_best_plan(changed, &tweaker->options, &tweak->plan)) {
        return;
    }
    tweak->keys |= BIT(CONFIG_KEY_COUNT) - 1;
    for (LayoutKey key = 0; key < LAYOUT_KEY_COUNT; key++) {
        tweak->keys &= key_differs(tweaker->plan, &tweak->plan, key) ? ~0U : ~BIT(key);
    }
    tweak->key = mask_has(tweak->keys, (int)tweak->key) ? tweak->key : fallback;
    if (!(tweak->switches || mask_has(tweak->keys, (int)tweak->key)) || is_known(found, tweak)) {
        return;
    }
    const Plan *plan = tweaker->plan;
    tweak->saved_s = plan->step_s * (1 - plan->tokens_per_s / tweak->plan.tokens_per_s);
    int at = found->count++;
    for (; at > 0 && tweak->saved_s > found->tweaks[at - 1].saved_s; at--) {
        found->tweaks[at] = found->tweaks[at - 1];
    }
    found->tweaks[at] = *tweak;
}

/* Whether a pin or the framework's default decided the key. Otherwise it is already the best. */
static bool was_not_searched(const Job *job, const Plan *plan, LayoutKey key)
{
    switch (key) {
    case KEY_STAGE_LAYERS:
        return plan->config.pp > 1;
    case KEY_PLACEMENT:
        return plan->config.devices > 1;
    case KEY_DISPATCHER:
        return model_has_experts(&job->model) &&
               (job_pins(job, key) ||
                (job->features.dispatchers & ~job->software.searched_dispatchers));
    case KEY_EP:
    case KEY_ETP:
        return model_has_experts(&job->model) && job_pins(job, key);
    case KEY_CP_MODE:
        return plan->config.cp > 1 && job_pins(job, key);
    case KEY_DP: /* it changes only against a degree that is free */
        return job_pins(job, key) &&
               !(job_pins(job, KEY_TP) && job_pins(job, KEY_CP) && job_pins(job, KEY_PP));
    case KEY_OFFLOAD:
        return plan->config.offload != OFFLOAD_NONE;
    default:
        return job_pins(job, key);
    }
}

/* Allows every other value of a degree, with dp making up the difference. Each pp has many
 * schedules to search, so only those within a factor of two, and 1, are tried. */
static void offer_other_degrees(Job *changed, const ParallelConfig *config, LayoutKey key)
{
    int divisors[MAX_DIVISORS];
    int count = list_divisors(config->devices, divisors);
    Choice *choice = &changed->pins.choices[key];
    for (int i = 0; i < count && choice->count < MAX_CHOICES; i++) {
        int degree = config_value(config, key);
        bool near = key != KEY_PP || (divisors[i] <= 2 * degree && 2 * divisors[i] >= degree) ||
                    divisors[i] == 1;
        if (near && divisors[i] != degree && degree * config->dp % divisors[i] == 0) {
            choice->values[choice->count++] = divisors[i];
        }
    }
}

/* Unpins the factors that a new value of the key could contradict. False if there are none such. */
static bool unpin_factors(Job *changed, LayoutKey key)
{
    bool *placed = changed->pins.placed;
    bool state = key == KEY_ZERO || key == KEY_SHARD;
    bool experts = key == KEY_EP || key == KEY_ETP;
    placed[GROUP_SHARD] &= !state;
    for (Group group = GROUP_EP; group <= GROUP_EDP; group++) {
        placed[group] &= !experts;
    }
    return state || experts;
}

/* Other stage splits and placements are searched only with framework_defaults off, which frees
 * both. So this pins whichever of the two is not being changed, and the rest of the config. */
static void hold_other_default(Job *changed, const Plan *plan, LayoutKey key)
{
    Pins *pins = &changed->pins;
    if (key == KEY_PLACEMENT) {
        pins->split = plan->split;
    } else if (!job_pins(changed, KEY_PLACEMENT) && !changed->cluster.torus.dimensions) {
        pins->has_order = true;
        pins->order = plan->placement.order;
    }
    for (LayoutKey held = 0; held < CONFIG_KEY_COUNT; held++) {
        job_pin(changed, held, config_value(&plan->config, held));
    }
}

static void try_decision(Tweaker *tweaker, const Decision *decision)
{
    LayoutKey key = decision->key;
    unsigned with = decision->with;
    const Job *job = tweaker->job;
    const ParallelConfig *config = &tweaker->plan->config;
    with |= key == KEY_TP && (config->tp == 1 || config->sequence_parallel)
                ? BIT(KEY_SEQUENCE_PARALLEL)
                : 0;
    with |= key == KEY_CP && config->cp == 1 ? BIT(KEY_CP_MODE) : 0;
    Job changed = *job;
    with &= key == KEY_PLACEMENT ? ~0U : pinned_keys(job);
    Tweak tweak = {key, SWITCH_COUNT, .keys = BIT(key) | BIT(decision->fallback) | with};
    unpin_keys(&changed, tweak.keys);
    tweak.keys |= unpin_factors(&changed, key) && job_pins(job, KEY_PLACEMENT) ? PLACING : 0;
    bool by_default = key == KEY_STAGE_LAYERS || key == KEY_PLACEMENT;
    if (by_default) {
        hold_other_default(&changed, tweaker->plan, key);
    } else if (key == KEY_TP || key == KEY_CP || key == KEY_PP) {
        offer_other_degrees(&changed, config, key);
    } else if (key == KEY_DISPATCHER) {
        changed.software.searched_dispatchers |= job->features.dispatchers;
    }
    try_tweak(tweaker, &changed, !by_default, decision->fallback, &tweak);
}

/* param_overlap cannot be on without dp_overlap, and goes with it. */
static void try_switch(Tweaker *tweaker, Switch which)
{
    Job changed = *tweaker->job;
    Software *software = &changed.software;
    bool on = !*job_switch(&changed, which);
    Tweak tweak = {.key = LAYOUT_KEY_COUNT, .which = which, .switches = BIT(which), .turns_on = on};
    bool futile =
        on ? !mask_has(changed.features.switches, (int)which) : which == SWITCH_FLASH_ATTENTION;
    if (futile || (which == SWITCH_EP_OVERLAP && !model_has_experts(&changed.model)) ||
        (which == SWITCH_PARAM_OVERLAP && !software->dp_overlap)) {
        return;
    }
    *job_switch(&changed, which) = on;
    if (which == SWITCH_DP_OVERLAP && software->param_overlap != on) {
        software->param_overlap = on;
        tweak.switches |= BIT(SWITCH_PARAM_OVERLAP);
    }
    try_tweak(tweaker, &changed, true, tweak.key, &tweak);
}

/* A feature is only ever worth turning on. Its year is no bar, as a team can upgrade. */
static void try_feature(Tweaker *tweaker, Switch which)
{
    Job changed = *tweaker->job;
    const Software *software = &changed.software;
    bool of_experts = which == SWITCH_GROUPED_GEMM || which == SWITCH_FUSED_PERMUTE;
    bool gathers_fp8 =
        precision_is_quantised(changed.training.precision) && software->fp8_scaling != FP8_ROWWISE;
    if (*job_switch(&changed, which) || !mask_has(software->rules.features, (int)which) ||
        (of_experts && !model_has_experts(&changed.model)) ||
        (which == SWITCH_FP8_PARAM_GATHER && !gathers_fp8)) {
        return;
    }
    *job_switch(&changed, which) = true;
    Tweak tweak = {
        .key = LAYOUT_KEY_COUNT, .which = which, .switches = BIT(which), .turns_on = true};
    try_tweak(tweaker, &changed, true, tweak.key, &tweak);
}

/* The framework's own rank orders need no reordering of the hosts. */
static void try_orders(Tweaker *tweaker)
{
    const Job *job = tweaker->job;
    const Rules *rules = &job->software.rules;
    GroupSizes groups = config_groups(&tweaker->plan->config, &job->model);
    for (int i = 0; i < rules->order_count && !job->cluster.torus.dimensions; i++) {
        if (!orders_agree(&groups, rules->orders[i], tweaker->plan->placement.order)) {
            Job changed = *job;
            job_unpin(&changed, KEY_PLACEMENT);
            changed.pins.has_order = true;
            changed.pins.order = rules->orders[i];
            Tweak tweak = {.key = KEY_ORDER,
                           .which = SWITCH_COUNT,
                           .keys = BIT(KEY_ORDER) | (job_pins(job, KEY_PLACEMENT) ? PLACING : 0)};
            try_tweak(tweaker, &changed, true, tweak.key, &tweak);
        }
    }
}

void find_tweaks(const Job *job, const SearchOptions *options, const Plan *plan, Tweaks *found)
{
    Tweaker tweaker = {
        job,
        plan,
        {.top = 1, .stop = options->stop, .least_tokens_per_s = LEAST_GAIN * plan->tokens_per_s},
        found};
    found->count = 0;
    found->cut_short = false;
    for (Switch which = 0; which <= SWITCH_FP8_PARAM_GATHER; which++) { /* not the numerics */
        (which < SWITCH_COMPILE ? try_switch : try_feature)(&tweaker, which);
    }
    try_orders(&tweaker);
    for (size_t i = 0; i < sizeof DECISIONS / sizeof *DECISIONS; i++) {
        if (was_not_searched(job, plan, DECISIONS[i].key) ||
            was_not_searched(job, plan, DECISIONS[i].fallback)) {
            try_decision(&tweaker, &DECISIONS[i]);
        }
    }
}
