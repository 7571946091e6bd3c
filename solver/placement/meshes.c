/* The placements of a space that MaxText's mesh can reach. */
#include "costmodel/hardware/mesh_walk.h"
#include "costmodel/integers.h"
#include "solver/placement/problem.h"

#include <stdint.h>
#include <string.h>

typedef struct {
    const Problem *problem;
    MeshChoices found;
} MeshList;

static int index_of(const FactorSet *set, const LevelFactors *factors)
{
    int r = set->count - 1;
    while (r >= 0 && memcmp(&set->factors[r], factors, sizeof *factors) != 0) {
        r--;
    }
    return r;
}

static bool add_mesh(void *visitor, const Mesh *mesh, const Placement *placement)
{
    (void)mesh;
    MeshList *list = visitor;
    const Problem *problem = list->problem;
    Context *context = problem->context;
    MeshChoice choice = {{0}};
    for (Group group = 0; group < GROUP_COUNT; group++) {
        const FactorSet *set = problem->space->sets[group];
        if (set && (choice.chosen[group] = index_of(set, &placement->factors[group])) < 0) {
            return true;
        }
    }
    for (int i = 0; i < list->found.count; i++) {
        if (memcmp(&list->found.of[i], &choice, sizeof choice) == 0) {
            return true;
        }
    }
    if (conditions_hold(&context->job->cluster, &problem->conditions, placement)) {
        list->found.of = buffer_reserve(&context->store, &context->found_meshes,
                                        ((size_t)list->found.count + 1) * sizeof choice);
        list->found.of[list->found.count++] = choice;
    }
    return true;
}

const MeshChoices *reachable_meshes(const Problem *problem)
{
    Context *context = problem->context;
    const ParallelConfig *config = problem->work->config;
    const uint64_t key[] = {(uintptr_t)problem->space, mesh_options(context->job, config)};
    bool added;
    MeshChoices *meshes =
        hash_find(&context->store, &context->meshes, key, sizeof key, sizeof *meshes, &added);
    if (added) {
        MeshList list = {problem, {0, buffer_reserve(&context->store, &context->found_meshes, 1)}};
        walk_meshes(context->job, config, problem->space->grid, add_mesh, &list);
        size_t bytes = (size_t)list.found.count * sizeof *list.found.of;
        *meshes =
            (MeshChoices){list.found.count, store_copy(&context->store, list.found.of, bytes)};
    }
    return meshes;
}
