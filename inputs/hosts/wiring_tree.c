/* Real fabrics are not trees: with rails a host hangs under several leaves, and in a fat tree a
 * leaf under several spines. Switches that serve the same hosts side by side count as one. */
#include "inputs/hosts/wiring.h"

#include "costmodel/integers.h"

#include <stdlib.h>

typedef struct {
    Wiring *wiring;
    Reader *reader;
    SwitchEntry **switches;
    int count;
    Numbers *parents;
    int *tier;   /* of each switch; -1 until it is known */
    int *joined; /* union-find over the switches that count as one; the root gives the name */
    int *home;   /* of each host: the switch that holds it */
} Builder;

static void link_parents(Builder *b)
{
    b->parents = reader_take(b->reader, (size_t)b->count * sizeof *b->parents);
    for (int s = 0; s < b->count; s++) {
        const SwitchEntry *here = b->switches[s];
        if (!here->defined) {
            reader_fail(b->reader, here->origin, NULL,
                        "lists the switch %.80s, which is not defined; expected an entry for it",
                        here->label);
        }
        for (int i = 0; i < here->children.count; i++) {
            numbers_add(b->reader, &b->parents[here->children.items[i]], s);
        }
    }
}

/* A switch is one tier above its highest child. Returns a switch that a cycle leaves without a
 * tier, or -1. */
static int find_tiers(Builder *b)
{
    int *waiting = numbers_filled(b->reader, b->count, 0);
    Numbers ready = {0};
    b->tier = numbers_filled(b->reader, b->count, 0);
    for (int s = 0; s < b->count; s++) {
        waiting[s] = b->switches[s]->children.count;
        if (waiting[s] == 0) {
            numbers_add(b->reader, &ready, s);
        }
    }
    for (int at = 0; at < ready.count; at++) {
        int s = ready.items[at];
        for (int i = 0; i < b->parents[s].count; i++) {
            int parent = b->parents[s].items[i];
            b->tier[parent] = int_max(b->tier[parent], b->tier[s] + 1);
            if (--waiting[parent] == 0) {
                numbers_add(b->reader, &ready, parent);
            }
        }
    }
    int stuck = -1;
    for (int s = b->count - 1; s >= 0; s--) {
        b->tier[s] = waiting[s] > 0 ? -1 : b->tier[s];
        stuck = waiting[s] > 0 ? s : stuck;
    }
    return stuck;
}

/* Going down through switches without a tier must come round to one that lies on a cycle. */
static int switch_on_cycle(const Builder *b, int stuck)
{
    int *seen = numbers_filled(b->reader, b->count, 0);
    while (!seen[stuck]++) {
        const int *child = b->switches[stuck]->children.items;
        while (b->tier[*child] >= 0) {
            child++;
        }
        stuck = *child;
    }
    return stuck;
}

/* A dump of a fabric lists each link from both ends. Of the links between switches without a tier,
 * this keeps those that lead towards the hosts. */
static void break_cycles(Builder *b, int stuck)
{
    const SwitchEntry *named = b->switches[switch_on_cycle(b, stuck)];
    reader_warn(b->reader, named->origin, NULL,
                "the switches form a cycle through %.80s; links that do not lead towards the "
                "hosts are ignored",
                named->label);
    int *distance = numbers_filled(b->reader, b->count, b->count);
    Numbers reached = {0};
    for (int s = 0; s < b->count; s++) {
        if (b->switches[s]->hosts.count > 0) {
            distance[s] = 0;
            numbers_add(b->reader, &reached, s);
        }
    }
    for (int at = 0; at < reached.count; at++) {
        const Numbers *parents = &b->parents[reached.items[at]];
        for (int i = 0; i < parents->count; i++) {
            if (distance[parents->items[i]] == b->count) {
                distance[parents->items[i]] = distance[reached.items[at]] + 1;
                numbers_add(b->reader, &reached, parents->items[i]);
            }
        }
    }
    for (int s = 0; s < b->count; s++) {
        Numbers *children = &b->switches[s]->children;
        int kept = 0;
        for (int i = 0; i < children->count; i++) {
            int child = children->items[i];
            if (b->tier[child] >= 0 || distance[child] < distance[s]) {
                children->items[kept++] = child;
            }
        }
        children->count = kept;
    }
    link_parents(b);
    find_tiers(b);
}

static int root_of(int *joined, int s)
{
    while (joined[s] != s) {
        s = joined[s] = joined[joined[s]];
    }
    return s;
}

/* The switch that already holds more than half of these hosts, or -1. Boyer and Moore's vote. */
static int majority_home(const Builder *b, const Numbers *hosts)
{
    int leader = -1;
    for (int i = 0, lead = 0; i < hosts->count; i++) {
        leader = lead == 0 ? b->home[hosts->items[i]] : leader;
        lead += b->home[hosts->items[i]] == leader ? 1 : -1;
    }
    int votes = 0;
    for (int i = 0; i < hosts->count; i++) {
        votes += b->home[hosts->items[i]] == leader;
    }
    return 2 * votes > hosts->count ? leader : -1;
}

typedef struct {
    int tier;
    int hosts;
    int number;
} SwitchOrder;

static int compare_switches(const void *first, const void *second)
{
    const SwitchOrder *a = first;
    const SwitchOrder *b = second;
    return a->tier != b->tier     ? a->tier - b->tier
           : a->hosts != b->hosts ? a->hosts - b->hosts
                                  : a->number - b->number;
}

/* A host belongs to the lowest and smallest switch that lists it. A leaf that mostly lists
 * another's hosts is one more rail of that. */
static void assign_hosts(Builder *b)
{
    const NameSet *names = &b->wiring->topology.hosts;
    SwitchOrder *sorted = reader_take(b->reader, (size_t)b->count * sizeof *sorted);
    for (int s = 0; s < b->count; s++) {
        sorted[s] = (SwitchOrder){b->tier[s], b->switches[s]->hosts.count, s};
    }
    qsort(sorted, (size_t)b->count, sizeof *sorted, compare_switches);
    b->home = numbers_filled(b->reader, names->count, -1);
    bool warned = false;
    for (const SwitchOrder *next = sorted; next < sorted + b->count; next++) {
        const SwitchEntry *here = b->switches[next->number];
        int rail_peer = next->tier == 0 ? majority_home(b, &here->hosts) : -1;
        int holder = b->joined[next->number] = rail_peer >= 0 ? rail_peer : next->number;
        for (int i = 0; i < here->hosts.count; i++) {
            int *home = &b->home[here->hosts.items[i]];
            *home = *home < 0 ? holder : *home;
            if (*home != holder && next->tier == 0 && !warned) {
                reader_warn(b->reader, here->origin, NULL,
                            "%.80s is under both %.80s and %.80s, whose other hosts differ; it "
                            "counts as under the first",
                            names->names[here->hosts.items[i]], b->switches[*home]->label,
                            here->label);
                warned = true;
            }
        }
    }
}

/* Unites each switch of the tier with its children, so that switches which share a child become
 * one. */
static void join_tier(Builder *b, int tier)
{
    for (int s = 0; s < b->count; s++) {
        const SwitchEntry *here = b->switches[s];
        for (int i = 0; b->tier[s] == tier && i < here->children.count; i++) {
            int child = root_of(b->joined, here->children.items[i]);
            int own = root_of(b->joined, s);
            bool child_leads = b->tier[child] == tier && child < own;
            b->joined[child_leads ? own : child] = child_leads ? child : own;
        }
    }
}

/* Slurm prints a larger block by its hosts alone, so these say which blocks it holds. */
static void nest_blocks(Builder *b)
{
    int *outermost = numbers_filled(b->reader, b->wiring->topology.hosts.count, -1);
    for (int s = 0; s < b->count; s++) {
        SwitchEntry *here = b->switches[s];
        for (int i = 0; i < here->hosts.count; i++) {
            int *block = &outermost[here->hosts.items[i]];
            if (*block >= 0 && *block != s) {
                numbers_add(b->reader, &here->children, *block);
            }
            *block = s;
        }
    }
}

Topology wiring_tree(Wiring *wiring)
{
    Reader *reader = wiring->reader;
    Topology *topology = &wiring->topology;
    Builder b = {.wiring = wiring,
                 .reader = reader,
                 .switches = wiring->switches,
                 .count = wiring->switch_count};
    if (wiring->aggregated) {
        nest_blocks(&b);
    }
    link_parents(&b);
    if (topology->hosts.count == 0) {
        reader_fail(reader, topology->origin, NULL,
                    "names no hosts; expected switches or blocks with nodes");
    }
    int stuck = find_tiers(&b);
    if (stuck >= 0) {
        break_cycles(&b, stuck);
    }
    b.joined = numbers_filled(reader, b.count, 0);
    assign_hosts(&b);
    topology->switch_count = b.count;
    topology->switch_names = reader_take(reader, (size_t)b.count * sizeof(char *));
    for (int s = 0; s < b.count; s++) {
        topology->switch_names[s] = b.switches[s]->label;
        topology->tier_count = int_max(topology->tier_count, b.tier[s] + 1);
        if (b.tier[s] == MAX_SWITCH_TIERS) {
            reader_fail(reader, b.switches[s]->origin, NULL,
                        "%.80s is too far above the hosts; expected at most %d tiers of switches",
                        b.switches[s]->label, MAX_SWITCH_TIERS);
        }
    }
    for (int tier = 0; tier < int_min(topology->tier_count, MAX_SWITCH_TIERS); tier++) {
        join_tier(&b, tier);
        topology->switch_of[tier] = numbers_filled(reader, topology->hosts.count, 0);
        for (int host = 0; host < topology->hosts.count; host++) {
            topology->switch_of[tier][host] = root_of(b.joined, b.home[host]);
        }
    }
    return *topology;
}
