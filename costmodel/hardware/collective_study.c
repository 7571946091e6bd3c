#include "costmodel/hardware/collective_study.h"

#include "costmodel/integers.h"

#include <math.h>

LevelUse level_use(const Cluster *cluster, const Span *span, const CollectiveCost *cost, int level)
{
    LevelUse use = {0};
    for (int tier = 0; tier < cluster_tiers(cluster); tier++) {
        if (tier_level(cluster, tier) == level && cost->bytes[tier] > 0) {
            use.bytes += cost->bytes[tier];
            use.time_s = fmax(use.time_s, cost->busy_s[tier]);
            bool on_torus = tier < cluster->torus.dimensions;
            use.hops = int_max(use.hops, on_torus ? span->dimension[tier].stride
                                                  : cluster->levels[level].hops);
            use.bandwidth_bytes_per_s = device_share_bytes_per_s(cluster, level, span->per_domain);
            use.bound_s = use.bytes / use.bandwidth_bytes_per_s;
        }
    }
    return use;
}

CollectiveStudy study_collective(const Cluster *cluster, const Span *span, Collective collective)
{
    CollectiveStudy study = {
        .collective = collective,
        .span = *span,
        .best = collective_cost(cluster, span, collective),
        .bus_factor = bus_bandwidth_factor(collective.op, span->members),
        .bisection_bytes_per_s = bisection_bytes_per_s(cluster, span),
    };
    for (Algorithm algorithm = 0; algorithm < ALGORITHM_COUNT; algorithm++) {
        CollectiveCost cost;
        study.algorithm_s[algorithm] =
            collective_cost_by(cluster, span, collective, algorithm, &cost) ? cost.time_s : 0;
    }
    for (int level = 0; level < cluster->level_count; level++) {
        study.levels[level] = level_use(cluster, span, &study.best, level);
    }
    return study;
}
