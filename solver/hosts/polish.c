/* Local search on an order of hosts, and exhaustive search where there are few orders. */
#include "solver/hosts/search.h"

#include "costmodel/integers.h"
#include "solver/random.h"

#include <stdint.h>
#include <string.h>

/* The work is counted, not timed, so that the answer is the same on any machine. */
enum { MOST_CHANGES = 6000, MOST_SLOT_VISITS = 600000, CHANGES_IN_A_ROUND = 500 };

static void reverse(int *order, int start, int end)
{
    for (end--; start < end; start++, end--) {
        int host = order[start];
        order[start] = order[end];
        order[end] = host;
    }
}

/* Swaps two runs of hosts, reverses one, or moves one. The spare hosts take part too. */
static void change(int *order, int slots, int count, uint64_t *state)
{
    int a = random_below(state, slots);
    int b = random_below(state, count);
    int low = int_min(a, b);
    int high = int_max(a, b);
    int kind = random_below(state, 4);
    if (kind < 2) {
        int longest = int_max(1, int_min(high - low, count - high));
        for (int i = kind == 0 ? 0 : random_below(state, longest); i >= 0; i--) {
            int host = order[low + i];
            order[low + i] = order[high + i];
            order[high + i] = host;
        }
        return;
    }
    if (kind == 3) {
        int middle = low + random_below(state, high - low + 1);
        reverse(order, low, middle);
        reverse(order, middle, high + 1);
    }
    reverse(order, low, high + 1);
}

/* Only the worst group counts, so most changes leave the step as it was. Those are accepted, to
 * cross the plateau. Each round after the first starts a few changes away from the best order. */
void polish_order(HostOrderSearch *search)
{
    int slots = search->layout.map.slots;
    int count = search->tree->host_count;
    size_t bytes = (size_t)count * sizeof(int);
    int *current = store_copy(&search->store, search->best, bytes);
    Score score = search->best_score;
    uint64_t state = 1;
    int changes = int_min(MOST_CHANGES, MOST_SLOT_VISITS / count);
    for (int i = 1; i <= changes && !host_search_out_of_time(search); i++) {
        bool restarts = i % CHANGES_IN_A_ROUND == 0;
        memcpy(search->trial, restarts ? search->best : current, bytes);
        for (int times = restarts ? 3 : 1; times > 0; times--) {
            change(search->trial, slots, count, &state);
        }
        Score tried = offer_order(search, search->trial);
        if (restarts || !score_beats(score, tried)) {
            score = tried;
            memcpy(current, search->trial, bytes);
        }
    }
}

enum { MOST_ENUMERATED_SLOTS = 64 };

typedef struct {
    HostOrderSearch *search;
    int taken[MOST_ENUMERATED_SLOTS]; /* from each leaf */
    int twins[MOST_ENUMERATED_SLOTS]; /* the previous leaf of equal parent and size, or -1 */
    int leaves[MOST_ENUMERATED_SLOTS];
    int count;
    bool scores;
} Enumeration;

/* Breaks symmetry: a leaf's hosts are interchangeable, and so are twin leaves until one is used. */
static void fill_from(Enumeration *walk, int slot)
{
    HostOrderSearch *search = walk->search;
    if (slot == search->layout.map.slots) {
        walk->count++;
        if (walk->scores) {
            order_of_leaves(search, walk->leaves, search->trial);
            offer_order(search, search->trial);
        }
        return;
    }
    for (int leaf = 0; leaf < search->leaf_count && walk->count <= MAX_TRIED_ORDERS; leaf++) {
        int twin = walk->twins[leaf];
        if (walk->taken[leaf] < leaf_hosts(search, leaf) && (twin < 0 || walk->taken[twin] > 0)) {
            walk->leaves[slot] = leaf;
            walk->taken[leaf]++;
            fill_from(walk, slot + 1);
            walk->taken[leaf]--;
        }
    }
}

bool try_every_order(HostOrderSearch *search)
{
    if (search->leaf_count == 1) {
        return true;
    }
    if (search->layout.map.slots > MOST_ENUMERATED_SLOTS ||
        search->leaf_count > MOST_ENUMERATED_SLOTS) {
        return false;
    }
    Enumeration walk = {.search = search};
    const int *parent = search->parent[search->tree->first_level];
    for (int leaf = 0; leaf < search->leaf_count; leaf++) {
        int twin = leaf - 1;
        while (twin >= 0 && (parent[twin] != parent[leaf] ||
                             leaf_hosts(search, twin) != leaf_hosts(search, leaf))) {
            twin--;
        }
        walk.twins[leaf] = twin;
    }
    fill_from(&walk, 0);
    if (walk.count > MAX_TRIED_ORDERS) {
        return false;
    }
    walk.count = 0;
    walk.scores = true;
    fill_from(&walk, 0);
    return true;
}
