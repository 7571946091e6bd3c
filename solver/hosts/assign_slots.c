#include "solver/hosts/assign_slots.h"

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
    int first_leaf; /* of its group, at the end */
} Piece;

/* A domain's units that are still free. */
typedef struct {
    int domain;
    int units;
} Stock;

typedef struct {
    HostOrderSearch *search;
    SlotRequest request;
    int *units[MAX_LEVELS]; /* of each domain */
    Piece *dealt;           /* on the level being dealt */
    int dealt_count;
    Stock *stock; /* of the children of one domain */
    int stock_count;
    int spare;
} Assigner;

static int compare_stock_sizes(const void *first, const void *second)
{
    const Stock *a = first;
    const Stock *b = second;
    return a->units != b->units ? a->units - b->units : b->domain - a->domain;
}

static int compare_stock_domains(const void *first, const void *second)
{
    return ((const Stock *)first)->domain - ((const Stock *)second)->domain;
}

/* Leaves out the smallest, as far as the spare units allow. */
static void drop_smallest(Assigner *assigner)
{
    Stock *stock = assigner->stock;
    qsort(stock, (size_t)assigner->stock_count, sizeof *stock, compare_stock_sizes);
    for (int i = 0; i < assigner->stock_count && stock[i].units <= assigner->spare; i++) {
        assigner->spare -= stock[i].units;
        stock[i].units = 0;
    }
    qsort(stock, (size_t)assigner->stock_count, sizeof *stock, compare_stock_domains);
}

static void give(Assigner *assigner, int group, Stock *from, int units)
{
    assigner->dealt[assigner->dealt_count++] = (Piece){group, from->domain, units, 0};
    from->units -= units;
}

static void assign_in_turn(Assigner *assigner, Piece piece)
{
    for (Stock *stock = assigner->stock; piece.units > 0; stock++) {
        int units = int_min(stock->units, piece.units);
        if (units > 0) {
            give(assigner, piece.group, stock, units);
            piece.units -= units;
        }
    }
}

/* No program is needed if a switch holds the group exactly, or another like it besides. */
static bool assign_whole(Assigner *assigner, Piece piece)
{
    for (Stock *stock = assigner->stock; stock < assigner->stock + assigner->stock_count; stock++) {
        if (stock->units == piece.units || stock->units >= 2 * piece.units) {
            give(assigner, piece.group, stock, piece.units);
            return true;
        }
    }
    return false;
}

/* Returns false if the switches come in too many sizes. */
static bool count_sizes(const Assigner *assigner, ShareProblem *problem)
{
    for (const Stock *stock = assigner->stock; stock < assigner->stock + assigner->stock_count;
         stock++) {
        int at = 0;
        while (at < problem->size_count && problem->sizes[at].units < stock->units) {
            at++;
        }
        if (stock->units > 0 &&
            (at == problem->size_count || problem->sizes[at].units != stock->units)) {
            if (problem->size_count == MAX_SWITCH_SIZES) {
                return false;
            }
            memmove(&problem->sizes[at + 1], &problem->sizes[at],
                    (size_t)(problem->size_count++ - at) * sizeof *problem->sizes);
            problem->sizes[at].units = stock->units;
            problem->sizes[at].switches = 0;
        }
        problem->sizes[at].switches += stock->units > 0;
    }
    return true;
}

/* Going by rising size, a switch that has just been cut is never taken for one of a later size. */
static void take_shares(Assigner *assigner, int group, const ShareProblem *problem, Shares shares)
{
    for (const Share *share = shares.shares; share < shares.shares + shares.count; share++) {
        Stock *stock = assigner->stock;
        for (int left = share->switches; left > 0; stock++) {
            if (stock->units == problem->sizes[share->size].units) {
                give(assigner, group, stock, share->taken);
                assigner->spare -= share->drops_rest ? stock->units : 0;
                stock->units = share->drops_rest ? 0 : stock->units;
                left--;
            }
        }
    }
}

static bool assign_by_program(Assigner *assigner, Piece piece, int groups_left)
{
    HostOrderSearch *search = assigner->search;
    ShareProblem problem = {
        .wanted = piece.units, .groups_left = groups_left, .spare = assigner->spare};
    bool forced = groups_left == 1 && assigner->spare == 0;
    if (forced || !count_sizes(assigner, &problem) || host_search_out_of_time(search) ||
        (problem.size_count == 1 && problem.sizes[0].switches == 1)) {
        return false;
    }
    size_t bytes =
        offsetof(ShareProblem, sizes) + (size_t)problem.size_count * sizeof *problem.sizes;
    bool added;
    Shares *shares =
        hash_find(search->store, &search->shares, &problem, bytes, sizeof *shares, &added);
    if (added) {
        *shares = solve_shares(search->store, &problem);
        search->ordering->programs++;
    }
    take_shares(assigner, piece.group, &problem, *shares);
    return shares->count > 0;
}

/* Shares out one domain's pieces among its children, which are on `level` and start at `*child`. */
static void assign_domain(Assigner *assigner, int level, int *child, const Piece *pieces, int count)
{
    const HostOrderSearch *search = assigner->search;
    assigner->stock_count = assigner->spare = 0;
    for (; *child < search->tree->domain_count[level] &&
           search->parent[level][*child] <= pieces->domain;
         ++*child) {
        if (search->parent[level][*child] == pieces->domain) {
            assigner->stock[assigner->stock_count++] =
                (Stock){*child, assigner->units[level][*child]};
            assigner->spare += assigner->units[level][*child];
        }
    }
    for (int i = 0; i < count; i++) {
        assigner->spare -= pieces[i].units;
    }
    drop_smallest(assigner);
    for (int i = 0; i < count; i++) {
        if (!assigner->request.by_programs ||
            !(assign_whole(assigner, pieces[i]) ||
              assign_by_program(assigner, pieces[i], count - i))) {
            assign_in_turn(assigner, pieces[i]);
        }
    }
}

/* In each domain the small pieces choose first, as they have the fewest ways to be made up. */
static int compare_turns(const void *first, const void *second)
{
    const Piece *a = first;
    const Piece *b = second;
    return a->domain != b->domain ? a->domain - b->domain
           : a->units != b->units ? a->units - b->units
                                  : a->group - b->group;
}

/* Groups that share a leaf become neighbours, which suits the rings that pass through them all. */
static int compare_places(const void *first, const void *second)
{
    const Piece *a = first;
    const Piece *b = second;
    return a->first_leaf != b->first_leaf ? a->first_leaf - b->first_leaf
           : a->group != b->group         ? a->group - b->group
                                          : a->domain - b->domain;
}

/* Returns false if there are too few. */
static bool count_units(Assigner *assigner, int wanted)
{
    HostOrderSearch *search = assigner->search;
    const HostTree *tree = search->tree;
    assigner->stock_count = search->leaf_count;
    assigner->spare = -wanted;
    for (int leaf = 0; leaf < search->leaf_count; leaf++) {
        assigner->stock[leaf] =
            (Stock){leaf, leaf_hosts(search, leaf) / assigner->request.unit_hosts};
        assigner->spare += assigner->stock[leaf].units;
    }
    if (assigner->spare < 0) {
        return false;
    }
    if (assigner->request.largest_leaves) {
        drop_smallest(assigner);
    }
    for (int level = tree->first_level; level < tree->level_count; level++) {
        assigner->units[level] = host_search_ints(search, tree->domain_count[level]);
    }
    for (int leaf = 0; leaf < search->leaf_count; leaf++) {
        for (int level = tree->first_level, domain = leaf; level < tree->level_count; level++) {
            assigner->units[level][domain] += assigner->stock[leaf].units;
            domain = search->parent[level][domain];
        }
    }
    return true;
}

static const int *spell_out(Assigner *assigner, Piece *pieces, int count, int groups)
{
    int *first_leaves = host_search_ints(assigner->search, groups);
    for (int i = count - 1; i >= 0; i--) {
        first_leaves[pieces[i].group] = pieces[i].domain;
    }
    for (int i = 0; i < count; i++) {
        pieces[i].first_leaf = first_leaves[pieces[i].group];
    }
    qsort(pieces, (size_t)count, sizeof *pieces, compare_places);
    int *leaves = host_search_ints(assigner->search, assigner->search->layout.map.slots);
    for (int i = 0, place = 0; i < count; i++) {
        for (int host = 0; host < pieces[i].units * assigner->request.unit_hosts; host++) {
            leaves[place++] = pieces[i].domain;
        }
    }
    return leaves;
}

static const int *assign_afresh(HostOrderSearch *search, SlotRequest request)
{
    const HostTree *tree = search->tree;
    int units = search->layout.map.slots / request.unit_hosts;
    int groups = search->layout.map.slots / request.group_hosts;
    Assigner assigner = {.search = search, .request = request};
    assigner.stock = store_take(search->store, (size_t)search->leaf_count * sizeof(Stock));
    if (!count_units(&assigner, units)) {
        return NULL;
    }
    Piece *pieces = store_take(search->store, (size_t)units * sizeof *pieces);
    assigner.dealt = store_take(search->store, (size_t)units * sizeof *pieces);
    int count = groups;
    for (int group = 0; group < groups; group++) {
        pieces[group] = (Piece){.group = group, .units = units / groups};
    }
    for (int level = tree->level_count - 2; level >= tree->first_level; level--) {
        assigner.dealt_count = 0;
        for (int start = 0, end = 0, child = 0; start < count; start = end) {
            while (end < count && pieces[end].domain == pieces[start].domain) {
                end++;
            }
            assign_domain(&assigner, level, &child, pieces + start, end - start);
        }
        count = assigner.dealt_count;
        memcpy(pieces, assigner.dealt, (size_t)count * sizeof *pieces);
        qsort(pieces, (size_t)count, sizeof *pieces, compare_turns);
    }
    return spell_out(&assigner, pieces, count, groups);
}

const int *assign_slots(HostOrderSearch *search, SlotRequest request)
{
    const int key[] = {search->layout.map.slots, request.unit_hosts, request.group_hosts,
                       request.by_programs, request.largest_leaves};
    bool added;
    const int **leaves =
        hash_find(search->store, &search->assignments, key, sizeof key, sizeof *leaves, &added);
    if (added) {
        *leaves = assign_afresh(search, request);
    }
    return *leaves;
}
