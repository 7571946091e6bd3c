#include "solver/frontier.h"

#include <math.h>

/* A branch is kept in two parts. The heap moves the small slots, and the rest stays where it is. */
typedef struct {
    double bound;
    unsigned rest;
    unsigned char depth;
    bool close;
} Slot;

typedef struct {
    ParallelConfig config;
    int space; /* in a free place, the next free one */
} Rest;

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
    size_t place = frontier->first_free ? frontier->first_free - 1 : frontier->branch_count++;
    Rest *rests = buffer_reserve(frontier->store, &frontier->branches,
                                 frontier->branch_count * sizeof *rests);
    frontier->first_free = frontier->first_free ? (size_t)rests[place].space : 0;
    rests[place] = (Rest){branch->config, branch->space};

    Slot slot = {branch->bound, (unsigned)place, (unsigned char)branch->depth, branch->close};
    size_t at = frontier->count++;
    Slot *heap = buffer_reserve(frontier->store, &frontier->heap, frontier->count * sizeof *heap);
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
    return (Depth)((const Slot *)frontier->heap.items)->depth;
}

Branch frontier_pop(Frontier *frontier)
{
    Slot *heap = frontier->heap.items;
    Rest *rest = (Rest *)frontier->branches.items + heap[0].rest;
    Branch top = {heap[0].bound, rest->config, (Depth)heap[0].depth, rest->space, heap[0].close};
    rest->space = (int)frontier->first_free;
    frontier->first_free = (size_t)heap[0].rest + 1;
    heap[0] = heap[--frontier->count];
    sink(frontier, 0);
    return top;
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
