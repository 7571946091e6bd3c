#include "solver/frontier.h"

#include <math.h>

/* The heap moves these small slots, and each branch stays in its place. */
typedef struct {
    double bound;
    unsigned place;
    Depth depth;
} Slot;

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
    Branch *branches = buffer_reserve(frontier->store, &frontier->branches,
                                      frontier->place_count * sizeof *branches);
    branches[place] = *branch;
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
    return ((const Branch *)frontier->branches.items)[top.place];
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
