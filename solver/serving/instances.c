/* The instances that a serving job can be made of. */
#include "solver/serving/selection.h"

#include "costmodel/integers.h"

#include <string.h>

typedef struct {
    Context *context;
    const Choice *pins;
    int stages;  /* of a pinned split, or 0 */
    int devices; /* that the instances must divide; 0 for no such need */
    Buffer found;
    int count;
} Lister;

/* The pinned values, or else the divisors of n. */
static int values_of(const Choice *pinned, int n, int values[MAX_DIVISORS])
{
    memcpy(values, pinned->values, sizeof pinned->values);
    return pinned->count ? pinned->count : list_divisors(n, values);
}

static void keep(Lister *lister, const ParallelConfig *config)
{
    ParallelConfig *configs = buffer_reserve(&lister->context->store, &lister->found,
                                             ((size_t)lister->count + 1) * sizeof *config);
    configs[lister->count++] = *config;
}

/* A single data-parallel rank dispatches nothing. */
static void list_dispatchers(Lister *lister, ParallelConfig config)
{
    const Job *job = lister->context->job;
    const Choice *pinned = &lister->pins[KEY_DISPATCHER];
    if (config.shard == 1) {
        keep(lister, &config);
        return;
    }
    for (config.dispatcher = 0; config.dispatcher < DISPATCHER_COUNT; config.dispatcher++) {
        bool wanted = pinned->count
                          ? choice_allows(pinned, (int)config.dispatcher)
                          : mask_has(job->software.searched_dispatchers, (int)config.dispatcher);
        if (wanted && check_instance_dispatcher(job, &config) == REJECT_NONE) {
            keep(lister, &config);
        } else if (wanted) {
            context_reject(lister->context, REJECT_DISPATCHER, &config);
        }
    }
}

/* Whether some number of copies has a dp that the pins allow. */
static bool can_make_dp(const Choice *dp, int groups)
{
    bool can = dp->count == 0;
    for (int i = 0; i < dp->count; i++) {
        can |= dp->values[i] % groups == 0;
    }
    return can;
}

static void list_experts(Lister *lister, ParallelConfig config)
{
    const Job *job = lister->context->job;
    bool experts = model_has_experts(&job->model);
    int eps[MAX_DIVISORS];
    int etps[MAX_DIVISORS] = {1};
    int ep_count =
        values_of(&lister->pins[KEY_EP], int_max(1, job->model.stack.degrees_divide.ep), eps);
    int etp_count = experts ? values_of(&lister->pins[KEY_ETP], config.tp, etps) : 1;
    int most_groups = job->devices.max / config.tp / config.pp;
    for (int i = 0; i < ep_count * etp_count; i++) {
        ParallelConfig one = config;
        one.ep = eps[i / etp_count];
        one.etp = etps[i % etp_count];
        Rejection reason = check_instance_experts(job, &one);
        int groups = experts && !reason ? one.ep / (one.tp / one.etp) : 1;
        if (!reason && (groups > most_groups || (lister->devices && most_groups % groups != 0) ||
                        !can_make_dp(&lister->pins[KEY_DP], groups))) {
            reason = REJECT_EXPERT_PRODUCT;
        }
        if (reason) {
            context_reject(lister->context, reason, &one);
            continue;
        }
        one.dp = one.shard = groups;
        one.devices = instance_devices(&one);
        /* Pipelines that would not fill the hosts evenly are left out, unless the job pins them. */
        bool pinned = lister->devices || lister->pins[KEY_PP].count || job->pins.split.count > 0;
        if (pinned || one.pp == 1 ||
            server_hosts(one.devices, one.tp * one.pp, job->cluster.host.devices) > 0) {
            list_dispatchers(lister, one);
        }
    }
}

static Rejection check_degrees(const Lister *lister, const ParallelConfig *config)
{
    const Job *job = lister->context->job;
    const Choice *dp = &lister->pins[KEY_DP];
    long long size = (long long)config->tp * config->pp;
    bool fits = size <= job->devices.max;
    bool counted = dp->count == 0;
    for (int i = 0; fits && i < dp->count; i++) {
        counted |= size * dp->values[i] <= job->devices.max &&
                   (job->serving.disaggregated || size * dp->values[i] >= job->devices.min);
    }
    if (!fits || !counted || lister->devices % size != 0) {
        return REJECT_PRODUCT;
    }
    Rejection reason = check_tp(job, config->tp);
    if (!reason && config->pp > int_min(job->model.layers, MAX_CHUNKS)) {
        reason = REJECT_PP_LAYERS;
    }
    return !reason && lister->stages && lister->stages != config->pp ? REJECT_STAGE_COUNT : reason;
}

/* The values of pp to try when it need not divide a fixed number of devices. */
static const Choice USUAL_PIPELINES = {7, {1, 2, 3, 4, 6, 8, 16}};

Instances list_instances(Context *context, Role role)
{
    const Job *job = context->job;
    bool exact = job->devices.min == job->devices.max && !job->serving.disaggregated;
    const Choice *pins = pins_of(job, role);
    int stages = role == ROLE_PREFILL ? 0 : job->pins.split.count;
    Lister lister = {context, pins, stages, exact ? job->devices.max : 0, {0}, 0};
    Choice usual = stages ? (Choice){1, {stages}} : USUAL_PIPELINES;
    int tps[MAX_DIVISORS];
    int pps[MAX_DIVISORS];
    int tp_count =
        values_of(&pins[KEY_TP], exact ? lister.devices : job->model.stack.degrees_divide.tp, tps);
    for (int t = 0; t < tp_count; t++) {
        int pp_count = values_of(exact || pins[KEY_PP].count ? &pins[KEY_PP] : &usual,
                                 int_max(1, lister.devices / tps[t]), pps);
        for (int p = 0; p < pp_count; p++) {
            ParallelConfig config = plain_config(job->devices.max, 1);
            config.tp = tps[t];
            config.pp = pps[p];
            Rejection reason = check_degrees(&lister, &config);
            if (reason) {
                context_reject(context, reason, &config);
            } else {
                list_experts(&lister, config);
            }
        }
    }
    return (Instances){lister.found.items, lister.count};
}

Workload instance_workload(const Instance *instance)
{
    return (Workload){.job = instance->job,
                      .config = &instance->config,
                      .groups = config_groups(&instance->config, &instance->job->model)};
}
