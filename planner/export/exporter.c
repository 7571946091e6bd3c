#include "planner/export/exporter.h"

#include "costmodel/hardware/conditions.h"
#include "costmodel/integers.h"
#include "planner/report/layout_words.h"

#include <string.h>

const Exporter *const EXPORTERS[] = {
    &MEGATRON_EXPORTER, &TORCHTITAN_EXPORTER, &DEEPSPEED_EXPORTER, &MAXTEXT_EXPORTER,
    &JAX_EXPORTER,      &SLURM_EXPORTER,      &VLLM_EXPORTER,
};

bool shard_offloaded_optimizer(Launch *launch)
{
    ParallelConfig *config = &launch->plan.config;
    if (config->zero > 0 || !config_offloads(config, OFFLOAD_OPTIMIZER)) {
        return true;
    }
    bool copies_experts =
        model_has_experts(&launch->job->model) && config->ep * config->etp < config->tp;
    config->zero = config->dp * config->cp == 1 && !copies_experts;
    return config->zero > 0;
}

void require_sharded_offload(Job *job)
{
    if (job_pins(job, KEY_OFFLOAD)) {
        job->pins.choices[KEY_ZERO] = (Choice){3, {1, 2, 3}};
    }
}

Hosts count_hosts(const Cluster *cluster, const Grid *grid)
{
    int domain = grid_domain_devices(cluster, grid, 0);
    int host = int_min(cluster->host.devices, domain);
    long long held = cluster->levels[0].size;
    for (int level = 1; level < cluster->level_count && held > 0; level++) {
        held *= cluster->levels[level].size;
        if (held == 0 || held > cluster->host.devices) {
            break;
        }
        host = domain = grid_domain_devices(cluster, grid, level); /* a host of several domains */
    }
    Hosts hosts = {.devices = host, .per_domain = ceil_div(domain, host)};
    hosts.count =
        grid->devices / domain * hosts.per_domain + ceil_div(grid->devices % domain, host);
    hosts.even = (long long)hosts.count * host == grid->devices;
    return hosts;
}

static bool gives_placement(const Launch *launch, const GroupSizes *sizes, RankOrder order)
{
    const Placement *wanted = &launch->plan.placement;
    if (!wanted->factored) {
        return orders_agree(sizes, order, wanted->order);
    }
    Placement plain = placement_in_order(&launch->job->cluster, sizes, &wanted->grid, order);
    return plain.factored && memcmp(plain.factors, wanted->factors, sizeof plain.factors) == 0;
}

bool settle_rank_order(Launch *launch)
{
    const Job *job = launch->job;
    const Rules *rules = &job->software.rules;
    Plan *plan = &launch->plan;
    Placement *placement = &plan->placement;
    GroupSizes sizes = config_groups(&plan->config, &job->model);
    int own = rules->order_count - 1; /* the plan's, or else the default, is tried first */
    while (own > 0 && !orders_agree(&sizes, rules->orders[own], placement->order)) {
        own--;
    }
    own = orders_agree(&sizes, rules->orders[0], placement->order) ? 0 : own;
    for (int moved = 0; moved < 2; moved++) {
        for (int i = 0; i < rules->order_count; i++) {
            RankOrder order = rules->orders[(own + i) % rules->order_count];
            if (order_suits(job, &plan->config, order) &&
                (moved ? orders_share_hosts(&job->cluster, &sizes, &placement->grid, order,
                                            placement->order)
                       : gives_placement(launch, &sizes, order))) {
                placement->order = order;
                plan->in_rank_order = !moved;
                return true;
            }
        }
    }
    return obstructed(launch, "it cannot number its ranks in the order %s",
                      show_order(placement->order).text);
}

bool settle_ranks(Launch *launch)
{
    if (launch->job->cluster.torus.dimensions) {
        return obstructed(launch,
                          "it cannot lay its ranks on a torus, as --to maxtext and --to jax do");
    }
    if (!settle_rank_order(launch)) {
        return false;
    }
    if (!launch->plan.in_rank_order) {
        notes_warn(&launch->caveats, "this placement needs the hosts in an order of its own, which "
                                     "`meshplan place` or the script of `--to slurm` finds");
    }
    return true;
}
