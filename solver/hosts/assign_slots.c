/* Assigns a sequence of slots to the leaves, from the top of the tree down. */
#include "solver/hosts/search.h"

#include "costmodel/integers.h"
#include "solver/hosts/share_program.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* The units that one group has in one domain. */
typedef struct {
    int group;
    int domain;
    int units;
    int first_leaf; /* of its group; set last, for sorting */
} Portion;

/* A domain's units that are still free. */
typedef struct {
    int domain;
    int units;
} Supply;

typedef struct {
    HostOrderSearch *search;
    SlotRequest request;
    int *units[MAX_LEVELS]; /* of each domain */
    Portion *assigned;      /* on the current level */
    int assigned_count;
    Supply *supply; /* of the children of one domain */
    int supply_count;
    int spare;
} Assigner;

/* Leaves the smallest domains unused, as far as the spare units allow. */
static void drop_smallest(Assigner *assigner)
{
    for (int units = 1; units <= assigner->spare; units++) {
        for (int i = assigner->supply_count - 1; i >= 0 && units <= assigner->spare; i--) {
            if (assigner->supply[i].units == units) {
                assigner->spare -= units;
                assigner->supply[i].units = 0;
            }
        }
    }
}

static void give(Assigner *assigner, int group, Supply *from, int units)
{
    assigner->assigned[assigner->assigned_count++] = (Portion){group, from->domain, units, 0};
    from->units -= units;
}

static void assign_in_turn(Assigner *assigner, Portion portion)
{
    for (Supply *supply = assigner->supply; portion.units > 0; supply++) {
        int units = int_min(supply->units, portion.units);
        if (units > 0) {
            give(assigner, portion.group, supply, units);
            portion.units -= units;
        }
    }
}

/* No program is needed if a switch holds the portion exactly, or holds it twice over. */
static bool assign_whole(Assigner *assigner, Portion portion)
{
    for (Supply *supply = assigner->supply; supply < assigner->supply + assigner->supply_count;
         supply++) {
        if (supply->units == portion.units || supply->units >= 2 * portion.units) {
            give(assigner, portion.group, supply, portion.units);
            return true;
        }
    }
    return false;
}

/* Returns false if the switches come in too many sizes. */
static bool count_sizes(const Assigner *assigner, ShareProblem *problem)
{
    for (const Supply *supply = assigner->supply;
         supply < assigner->supply + assigner->supply_count; supply++) {
        int at = 0;
        while (at < problem->size_count && problem->sizes[at].units < supply->units) {
            at++;
        }
        if (supply->units > 0 &&
            (at == problem->size_count || problem->sizes[at].units != supply->units)) {
            if (problem->size_count == MAX_SWITCH_SIZES) {
                return false;
            }
            memmove(&problem->sizes[at + 1], &problem->sizes[at],
                    (size_t)(problem->size_count++ - at) * sizeof *problem->sizes);
            problem->sizes[at].units = supply->units;
            problem->sizes[at].switches = 0;
        }
        problem->sizes[at].switches += supply->units > 0;
    }
    return true;
}

/* Sizes are taken in rising order, so a switch that has just been split is never mistaken for one
 * of a later size. */
static void take_shares(Assigner *assigner, int group, const ShareProblem *problem, Shares shares)
{
    for (const Share *share = shares.shares; share < shares.shares + shares.count; share++) {
        Supply *supply = assigner->supply;
        for (int left = share->switches; left > 0; supply++) {
            if (supply->units == problem->sizes[share->size].units) {
                give(assigner, group, supply, share->taken);
                assigner->spare -= share->drops_rest ? supply->units : 0;
                supply->units = share->drops_rest ? 0 : supply->units;
                left--;
            }
        }
    }
}

static bool assign_by_program(Assigner *assigner, Portion portion, int groups_left)
{
    HostOrderSearch *search = assigner->search;
    ShareProblem problem = {
        .wanted = portion.units, .groups_left = groups_left, .spare = assigner->spare};
    bool forced = groups_left == 1 && assigner->spare == 0;
    if (forced || !count_sizes(assigner, &problem) || host_search_out_of_time(search) ||
        (problem.size_count == 1 && problem.sizes[0].switches == 1)) {
        return false;
    }
    size_t bytes =
        offsetof(ShareProblem, sizes) + (size_t)problem.size_count * sizeof *problem.sizes;
    bool added;
    Shares *shares =
        hash_find(&search->store, &search->shares, &problem, bytes, sizeof *shares, &added);
    if (added) {
        *shares = solve_shares(&search->store, &problem);
        search->ordering->programs++;
    }
    take_shares(assigner, portion.group, &problem, *shares);
    return shares->count > 0;
}

/* Divides one domain's portions among its children, which are on `level` and start at `*child`. */
static void assign_domain(Assigner *assigner, int level, int *child, const Portion *portions,
                          int count)
{
    const HostOrderSearch *search = assigner->search;
    assigner->supply_count = assigner->spare = 0;
    for (; *child < search->tree->domain_count[level] &&
           search->parent[level][*child] <= portions->domain;
         ++*child) {
        if (search->parent[level][*child] == portions->domain) {
            assigner->supply[assigner->supply_count++] =
                (Supply){*child, assigner->units[level][*child]};
            assigner->spare += assigner->units[level][*child];
        }
    }
    for (int i = 0; i < count; i++) {
        assigner->spare -= portions[i].units;
    }
    drop_smallest(assigner);
    for (int i = 0; i < count; i++) {
        if (!assigner->request.by_programs ||
            !(assign_whole(assigner, portions[i]) ||
              assign_by_program(assigner, portions[i], count - i))) {
            assign_in_turn(assigner, portions[i]);
        }
    }
}

/* In each domain the small portions choose first, as the fewest sets of switches suit them. */
static int compare_priorities(const void *first, const void *second)
{
    const Portion *a = first;
    const Portion *b = second;
    return a->domain != b->domain ? a->domain - b->domain
           : a->units != b->units ? a->units - b->units
                                  : a->group - b->group;
}

/* Groups that share a leaf become neighbours, which suits the rings that pass through them all. */
static int compare_positions(const void *first, const void *second)
{
    const Portion *a = first;
    const Portion *b = second;
    return a->first_leaf != b->first_leaf ? a->first_leaf - b->first_leaf
           : a->group != b->group         ? a->group - b->group
                                          : a->domain - b->domain;
}

/* Counts the whole units under each domain. Returns false if there are fewer than `wanted`. */
static bool count_units(Assigner *assigner, int wanted)
{
    HostOrderSearch *search = assigner->search;
    const HostTree *tree = search->tree;
    assigner->supply_count = search->leaf_count;
    assigner->spare = -wanted;
    for (int leaf = 0; leaf < search->leaf_count; leaf++) {
        assigner->supply[leaf] =
            (Supply){leaf, leaf_hosts(search, leaf) / assigner->request.unit_hosts};
        assigner->spare += assigner->supply[leaf].units;
    }
    if (assigner->spare < 0) {
        return false;
    }
    if (assigner->request.largest_leaves) {
        drop_smallest(assigner);
    }
    for (int level = tree->first_level; level < tree->level_count; level++) {
        assigner->units[level] = host_search_ints(search, tree->domain_count[level]);
        for (int leaf = 0; leaf < search->leaf_count; leaf++) {
            int host = search->by_leaf[search->leaf_start[leaf]];
            assigner->units[level][tree->domain[level][host]] += assigner->supply[leaf].units;
        }
    }
    return true;
}

static const int *leaves_of_portions(Assigner *assigner, Portion *portions, int count, int groups)
{
    int *first_leaves = host_search_ints(assigner->search, groups);
    for (int i = count - 1; i >= 0; i--) {
        first_leaves[portions[i].group] = portions[i].domain;
    }
    for (int i = 0; i < count; i++) {
        portions[i].first_leaf = first_leaves[portions[i].group];
    }
    qsort(portions, (size_t)count, sizeof *portions, compare_positions);
    int *leaves = host_search_ints(assigner->search, assigner->search->layout.map.slots);
    for (int i = 0, position = 0; i < count; i++) {
        for (int host = 0; host < portions[i].units * assigner->request.unit_hosts; host++) {
            leaves[position++] = portions[i].domain;
        }
    }
    return leaves;
}

static const int *compute_assignment(HostOrderSearch *search, SlotRequest request)
{
    const HostTree *tree = search->tree;
    int units = search->layout.map.slots / request.unit_hosts;
    int groups = search->layout.map.slots / request.group_hosts;
    Assigner assigner = {.search = search, .request = request};
    assigner.supply = store_take(&search->store, (size_t)search->leaf_count * sizeof(Supply));
    if (!count_units(&assigner, units)) {
        return NULL;
    }
    Portion *portions = store_take(&search->store, (size_t)units * sizeof *portions);
    assigner.assigned = store_take(&search->store, (size_t)units * sizeof *portions);
    int count = groups;
    for (int group = 0; group < groups; group++) {
        portions[group] = (Portion){.group = group, .units = units / groups};
    }
    for (int level = tree->level_count - 2; level >= tree->first_level; level--) {
        assigner.assigned_count = 0;
        for (int start = 0, end = 0, child = 0; start < count; start = end) {
            while (end < count && portions[end].domain == portions[start].domain) {
                end++;
            }
            assign_domain(&assigner, level, &child, portions + start, end - start);
        }
        count = assigner.assigned_count;
        memcpy(portions, assigner.assigned, (size_t)count * sizeof *portions);
        qsort(portions, (size_t)count, sizeof *portions, compare_priorities);
    }
    return leaves_of_portions(&assigner, portions, count, groups);
}

const int *assign_slots(HostOrderSearch *search, SlotRequest request)
{
    const int key[] = {search->layout.map.slots, request.unit_hosts, request.group_hosts,
                       request.by_programs, request.largest_leaves};
    bool added;
    const int **leaves =
        hash_find(&search->store, &search->assignments, key, sizeof key, sizeof *leaves, &added);
    if (added) {
        *leaves = compute_assignment(search, request);
    }
    return *leaves;
}
