/* An instance: one copy of the model, on tp x pp x shard devices. Its `shard` attention groups each
 * serve their own requests, and share the experts: etp x ep = tp x shard. */
#ifndef COSTMODEL_SERVING_INSTANCE_H
#define COSTMODEL_SERVING_INSTANCE_H

#include "costmodel/software/rules.h"
#include "costmodel/step/engine_cost.h"
#include "costmodel/step/memory.h"

typedef enum { ROLE_BOTH, ROLE_PREFILL, ROLE_DECODE } Role;

typedef struct {
    const Job *job;
    ParallelConfig config;
    Role role;
    Split split;
    BlockCounts whole;
    BlockCounts slowest; /* the stage with the most weights to read */
    /* On one device: each block's weights, and its KV cache for one request at its longest. */
    double weight_bytes[MAX_BLOCKS];
    double cache_bytes[MAX_BLOCKS];
    double working_values; /* for each token of a pass */
} Instance;

static inline int instance_devices(const ParallelConfig *config)
{
    return config->tp * config->pp * config->shard;
}

/* The hosts that a server of `devices`, in groups of tp x pp = `group`, takes. It is 0 unless the
 * server fills hosts evenly, as an engine's own launcher needs: it gives each the same ranks. */
static inline int server_hosts(int devices, int group, int host_devices)
{
    bool aligned = host_devices % group == 0 || group % host_devices == 0;
    bool spans = aligned && devices % host_devices == 0;
    return spans ? devices / host_devices : host_devices % devices == 0;
}

/* The layout keys that describe an instance. */
static inline bool serving_has_key(LayoutKey key)
{
    return (key <= KEY_ETP && key != KEY_CP) || key == KEY_DISPATCHER;
}

/* Whether the engine can launch these ep, etp and tp together; and then this dispatcher. */
Rejection check_instance_experts(const Job *job, const ParallelConfig *config);
Rejection check_instance_dispatcher(const Job *job, const ParallelConfig *config);

Instance instance_new(const Job *job, const ParallelConfig *config, Role role);

/* For a pass in which the busiest attention group has `tokens`, and all of them `pooled_tokens`. */
Emitter serving_emitter(const Job *job, const ParallelConfig *config, double tokens,
                        double pooled_tokens);

/* What one request has cached in all layers, on one device of each stage. */
double request_cache_bytes(const Job *job, const ParallelConfig *config, double context_tokens);

typedef struct {
    Memory memory;      /* of the stage with the least room */
    double limit_bytes; /* the highest peak that the margin and the engine allow there */
} Footprint;

/* With so many requests in each attention group, each at its full length. */
Footprint instance_footprint(const Instance *instance, int requests);

static inline bool footprint_fits(const Footprint *footprint)
{
    return footprint->memory.peak_bytes <= footprint->limit_bytes;
}

/* The most requests of an attention group, up to `most`, that fit; perhaps none. */
int instance_max_requests(const Instance *instance, int most);

#endif
