/* Peak memory, itemised. */
#ifndef COSTMODEL_STEP_MEMORY_H
#define COSTMODEL_STEP_MEMORY_H

#include "costmodel/training/state.h"

typedef enum {
    MEMORY_WEIGHTS,
    MEMORY_GRADIENTS,
    MEMORY_OPTIMIZER,
    MEMORY_ACTIVATIONS, /* saved for the backward pass */
    MEMORY_GATHERED,    /* whole copies of sharded weights and gradients */
    MEMORY_LOGITS,
    MEMORY_WORKING, /* the backward pass's short-lived tensors, and the pipeline's buffers */
    MEMORY_KV_CACHE,
    MEMORY_SLACK,   /* reserved by the allocator but unused */
    MEMORY_RUNTIME, /* outside the allocator */
    MEMORY_ITEMS
} MemoryItem;

extern const char *const MEMORY_ITEM_NAMES[];

typedef struct {
    int rank;
    double bytes[MEMORY_ITEMS];
    double tensors_bytes;  /* the items before the slack */
    double reserved_bytes; /* with the slack */
    double peak_bytes;     /* with the runtime */
    double host_bytes;     /* offloaded by one device */
} Memory;

/* Copies of sharded state that come and go within a step. */
typedef struct {
    double weight_bytes;      /* of the layer that is running, and of the next */
    double gradient_bytes;    /* its own, in 16 bits */
    double reduced_bytes;     /* the gradients of the one before */
    double head_bytes;        /* during the loss */
    double head_reduce_bytes; /* as the head's gradient leaves, after it */
    double embedding_bytes;   /* as the backward pass ends, less its gradient, which comes last */
    double autocast_share;    /* saved by each layer, in boundary tensors */
} Buffers;

/* What no recomputation changes. `resident` has no totals. */
typedef struct {
    Memory resident;
    Buffers buffers;
    double update_bytes;  /* the optimizer's temporaries */
    bool frees_gradients; /* so that there are none when the backward pass starts */
} StateMemory;

/* For a rank with these blocks. The first gives its model state. The second gives all its memory at
 * the step's fullest moment, with `in_flight` micro-batches. Neither needs the stages. */
StateMemory state_memory(const Workload *work, const BlockCounts *counts);
Memory total_memory(const Workload *work, const StateMemory *state, const BlockCounts *counts,
                    double in_flight);

Memory rank_memory(const Workload *work, int rank);

/* The rank with the highest peak; host_bytes is the most of any rank. */
Memory worst_memory(const Workload *work);

/* The same, with the freed blocks that the allocator keeps. It gives them up rather than fail, so
 * they count only as far as there is room, and never decide whether a layout fits. */
Memory reported_memory(const Workload *work);

/* Whether the offloaded state of a host's devices stays within its memory, less the margin. */
bool memory_fits_host(const Job *job, const Memory *memory);

/* The same, and whether the peak stays within a device's. */
bool memory_fits(const Job *job, const Memory *memory);

/* What one micro-batch saves on a rank. */
double saved_activation_bytes(const Workload *work, const BlockCounts *counts);

#endif
