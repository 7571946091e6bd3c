#include "solver/frontier.h"

#include <math.h>

/* The heap moves these small slots, and each branch stays in its place. */
typedef struct {
    double bound;
    unsigned place;
    Depth depth;
} Slot;

/* The rest of a branch. A search holds up to a million, so what is small is kept small. */
typedef struct {
    int devices, global_batch, tp, cp, dp, ep, etp, shard, micro_batch, extra_rounds,
        recompute_layers;
    short pp, chunks, space;
    unsigned char zero, schedule, split, recompute, offload, sequence_parallel, cp_mode, dispatcher;
    bool close;
} Packed;

static Packed pack(const Branch *branch)
{
    const ParallelConfig *c = &branch->config;
    return (Packed){c->devices,
                    c->global_batch,
                    c->tp,
                    c->cp,
                    c->dp,
                    c->ep,
                    c->etp,
                    c->shard,
                    c->micro_batch,
                    c->extra_rounds,
                    c->recompute_layers,
                    (short)c->pp,
                    (short)c->chunks,
                    (short)branch->space,
                    (unsigned char)c->zero,
                    (unsigned char)c->schedule,
                    (unsigned char)c->split,
                    (unsigned char)c->recompute,
                    (unsigned char)c->offload,
                    (unsigned char)c->sequence_parallel,
                    (unsigned char)c->cp_mode,
                    (unsigned char)c->dispatcher,
                    branch->close};
}

/* The initializer is positional, so that the compiler warns of any member that it leaves out. */
static Branch unpack(const Packed *p, Slot slot)
{
    ParallelConfig config = {p->devices,
                             p->global_batch,
                             p->tp,
                             p->cp,
                             p->pp,
                             p->dp,
                             p->ep,
                             p->etp,
                             p->zero,
                             p->shard,
                             p->micro_batch,
                             p->chunks,
                             p->extra_rounds,
                             p->schedule,
                             p->split,
                             p->recompute,
                             p->recompute_layers,
                             p->offload,
                             p->sequence_parallel,
                             p->cp_mode,
                             p->dispatcher};
    return (Branch){slot.bound, config, slot.depth, p->space, p->close};
}

static bool comes_first(const Frontier *frontier, const Slot *a, const Slot *b)
{
    if (a->depth != b->depth && (frontier->deepest_first || a->bound == b->bound)) {
        return a->depth > b->depth;
    }
    return a->bound < b->bound;
}

static void sink(const Frontier *frontier, size_t at)
{
    Slot *heap = frontier->heap.items;
    Slot moving = heap[at];
    for (size_t child = 2 * at + 1; child < frontier->count; at = child, child = 2 * at + 1) {
        child +=
            child + 1 < frontier->count && comes_first(frontier, &heap[child + 1], &heap[child]);
        if (!comes_first(frontier, &heap[child], &moving)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

void frontier_push(Frontier *frontier, const Branch *branch)
{
    size_t at = frontier->count++;
    Slot *heap = buffer_reserve(frontier->store, &frontier->heap, frontier->count * sizeof *heap);
    size_t place = at < frontier->place_count ? heap[at].place : frontier->place_count++;
    Packed *branches = buffer_reserve(frontier->store, &frontier->branches,
                                      frontier->place_count * sizeof *branches);
    branches[place] = pack(branch);
    Slot slot = {branch->bound, (unsigned)place, branch->depth};
    for (; at > 0 && comes_first(frontier, &slot, &heap[(at - 1) / 2]); at = (at - 1) / 2) {
        heap[at] = heap[(at - 1) / 2];
    }
    heap[at] = slot;
}

double frontier_top_bound(const Frontier *frontier)
{
    return ((const Slot *)frontier->heap.items)->bound;
}

Depth frontier_top_depth(const Frontier *frontier)
{
    return ((const Slot *)frontier->heap.items)->depth;
}

Branch frontier_pop(Frontier *frontier)
{
    Slot *heap = frontier->heap.items;
    Slot top = heap[0];
    heap[0] = heap[--frontier->count];
    heap[frontier->count] = top;
    sink(frontier, 0);
    return unpack((const Packed *)frontier->branches.items + top.place, top);
}

void frontier_hurry(Frontier *frontier)
{
    frontier->deepest_first = true;
    for (size_t at = frontier->count / 2; at-- > 0;) {
        sink(frontier, at);
    }
}

double frontier_least_bound(const Frontier *frontier)
{
    const Slot *heap = frontier->heap.items;
    double least = INFINITY;
    for (size_t at = 0; at < frontier->count; at++) {
        least = fmin(least, heap[at].bound);
    }
    return least;
}
