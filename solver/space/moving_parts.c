#include "solver/space/moving_parts.h"

#include "costmodel/integers.h"

unsigned moving_parts(const Job *job, const ParallelConfig *config, Depth depth)
{
    bool piped = config->pp > 1;
    const struct {
        Depth settled;
        bool has;
    } parts[MOVING_HOST_ORDER] = {
        [MOVING_TP] = {DEPTH_DENSE, config->tp > 1},
        [MOVING_CP] = {DEPTH_DENSE, config->cp > 1},
        [MOVING_PIPELINE] = {DEPTH_DENSE, piped},
        [MOVING_EXPERT_TP] = {DEPTH_DEGREES, config->etp > 1},
        [MOVING_GATHERED_EXPERTS] = {DEPTH_DEGREES, model_has_experts(&job->model) &&
                                                        config->ep == 1 && config->devices > 1},
        [MOVING_DISPATCHER] = {DEPTH_EXCHANGES, config->ep * config->etp > 1 &&
                                                    config->dispatcher >= DISPATCH_DEEPEP},
        [MOVING_HYBRID_SHARDING] = {DEPTH_SHARDING,
                                    config->zero > 0 && config->shard < config->dp * config->cp},
        [MOVING_OFFLOAD] = {DEPTH_SHARDING, config->offload != OFFLOAD_NONE},
        [MOVING_CHUNKS] = {DEPTH_PIPELINE, config->chunks > 1},
        [MOVING_SPLIT_BACKWARD] = {DEPTH_PIPELINE,
                                   piped && config->schedule >= SCHEDULE_ZERO_BUBBLE},
        [MOVING_UNEVEN_STAGES] = {DEPTH_PIPELINE, piped && config->split != SPLIT_EVEN},
    };
    unsigned mask = 0;
    for (MovingPart part = 0; part < MOVING_HOST_ORDER; part++) {
        mask |= depth >= parts[part].settled && parts[part].has ? BIT(part) : 0;
    }
    return mask;
}

int moving_parts_count(unsigned parts)
{
    const unsigned twice = BIT(MOVING_PIPELINE) | BIT(MOVING_OFFLOAD) | BIT(MOVING_SPLIT_BACKWARD);
    return __builtin_popcount(parts) + __builtin_popcount(parts & twice);
}
