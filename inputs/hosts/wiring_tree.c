/* Real fabrics are not trees: with rails a host hangs under several leaves, and in a fat tree a
 * leaf under several spines. Switches that serve the same hosts side by side count as one. */
#include "inputs/hosts/topology.h"

#include "costmodel/integers.h"

#include <stdlib.h>

static void link_parents(Topology *topology)
{
    for (int s = 0; s < topology->switch_count; s++) {
        const SwitchEntry *here = &topology->switches[s];
        if (!here->defined) {
            reader_fail(topology->reader, here->origin, NULL,
                        "lists the switch %.80s, which is not defined; expected an entry for it",
                        here->label);
        }
        for (int i = 0; i < here->children.count; i++) {
            numbers_add(topology->reader, &topology->switches[here->children.items[i]].parents, s);
        }
    }
}

/* A switch is one tier above its highest child. Returns a switch that a cycle leaves without a
 * tier, or -1. */
static int find_tiers(Topology *topology)
{
    int *waiting = numbers_filled(topology->reader, topology->switch_count, 0);
    Numbers ready = {0};
    for (int s = 0; s < topology->switch_count; s++) {
        topology->switches[s].tier = 0;
        waiting[s] = topology->switches[s].children.count;
        if (waiting[s] == 0) {
            numbers_add(topology->reader, &ready, s);
        }
    }
    for (int at = 0; at < ready.count; at++) {
        const SwitchEntry *here = &topology->switches[ready.items[at]];
        for (int i = 0; i < here->parents.count; i++) {
            int parent = here->parents.items[i];
            topology->switches[parent].tier =
                int_max(topology->switches[parent].tier, here->tier + 1);
            if (--waiting[parent] == 0) {
                numbers_add(topology->reader, &ready, parent);
            }
        }
    }
    int stuck = -1;
    for (int s = topology->switch_count - 1; s >= 0; s--) {
        topology->switches[s].tier = waiting[s] > 0 ? -1 : topology->switches[s].tier;
        stuck = waiting[s] > 0 ? s : stuck;
    }
    return stuck;
}

/* Going down through switches without a tier must come round to one that lies on a cycle. */
static int switch_on_cycle(const Topology *topology, int stuck)
{
    int *seen = numbers_filled(topology->reader, topology->switch_count, 0);
    while (!seen[stuck]++) {
        const int *child = topology->switches[stuck].children.items;
        while (topology->switches[*child].tier >= 0) {
            child++;
        }
        stuck = *child;
    }
    return stuck;
}

/* A dump of a fabric lists each link from both ends. Of the links between switches without a tier,
 * this keeps those that lead towards the hosts. */
static void break_cycles(Topology *topology, int stuck)
{
    const SwitchEntry *named = &topology->switches[switch_on_cycle(topology, stuck)];
    reader_warn(topology->reader, named->origin, NULL,
                "the switches form a cycle through %.80s; links that do not lead towards the "
                "hosts are ignored",
                named->label);
    int *distance =
        numbers_filled(topology->reader, topology->switch_count, topology->switch_count);
    Numbers reached = {0};
    for (int s = 0; s < topology->switch_count; s++) {
        if (topology->switches[s].hosts.count > 0) {
            distance[s] = 0;
            numbers_add(topology->reader, &reached, s);
        }
    }
    for (int at = 0; at < reached.count; at++) {
        const Numbers *parents = &topology->switches[reached.items[at]].parents;
        for (int i = 0; i < parents->count; i++) {
            if (distance[parents->items[i]] == topology->switch_count) {
                distance[parents->items[i]] = distance[reached.items[at]] + 1;
                numbers_add(topology->reader, &reached, parents->items[i]);
            }
        }
    }
    for (int s = 0; s < topology->switch_count; s++) {
        Numbers *children = &topology->switches[s].children;
        int kept = 0;
        for (int i = 0; i < children->count; i++) {
            int child = children->items[i];
            if (topology->switches[child].tier >= 0 || distance[child] < distance[s]) {
                children->items[kept++] = child;
            }
        }
        children->count = kept;
        topology->switches[s].parents.count = 0;
    }
    link_parents(topology);
    find_tiers(topology);
}

static int root_of(SwitchEntry *switches, int s)
{
    while (switches[s].joined != s) {
        s = switches[s].joined = switches[switches[s].joined].joined;
    }
    return s;
}

/* The switch that already holds more than half of these hosts, or -1. Boyer and Moore's vote. */
static int majority_home(const int *homes, const Numbers *hosts)
{
    int leader = -1;
    for (int i = 0, lead = 0; i < hosts->count; i++) {
        leader = lead == 0 ? homes[hosts->items[i]] : leader;
        lead += homes[hosts->items[i]] == leader ? 1 : -1;
    }
    int votes = 0;
    for (int i = 0; i < hosts->count; i++) {
        votes += homes[hosts->items[i]] == leader;
    }
    return 2 * votes > hosts->count ? leader : -1;
}

static int compare_switches(const void *first, const void *second)
{
    const SwitchEntry *a = *(SwitchEntry *const *)first;
    const SwitchEntry *b = *(SwitchEntry *const *)second;
    return a->tier != b->tier                 ? a->tier - b->tier
           : a->hosts.count != b->hosts.count ? a->hosts.count - b->hosts.count
                                              : (int)(a - b);
}

/* A host belongs to the lowest and smallest switch that lists it. A leaf that mostly lists
 * another's hosts is one more rail of that. Returns the switch of each host. */
static const int *assign_hosts(Topology *topology)
{
    SwitchEntry **sorted =
        reader_take(topology->reader, (size_t)topology->switch_count * sizeof(SwitchEntry *));
    for (int s = 0; s < topology->switch_count; s++) {
        sorted[s] = &topology->switches[s];
    }
    qsort(sorted, (size_t)topology->switch_count, sizeof(SwitchEntry *), compare_switches);
    int *homes = numbers_filled(topology->reader, topology->hosts.count, -1);
    bool warned = false;
    for (int s = 0; s < topology->switch_count; s++) {
        SwitchEntry *here = sorted[s];
        int rail_peer = here->tier == 0 ? majority_home(homes, &here->hosts) : -1;
        int holder = here->joined = rail_peer >= 0 ? rail_peer : (int)(here - topology->switches);
        for (int i = 0; i < here->hosts.count; i++) {
            int *home = &homes[here->hosts.items[i]];
            *home = *home < 0 ? holder : *home;
            if (*home != holder && here->tier == 0 && !warned) {
                reader_warn(topology->reader, here->origin, NULL,
                            "%.80s is under both %.80s and %.80s, whose other hosts differ; it "
                            "counts as under the first",
                            topology->hosts.names[here->hosts.items[i]],
                            topology->switches[*home].label, here->label);
                warned = true;
            }
        }
    }
    return homes;
}

/* Unites each switch of the tier with its children, so that switches which share a child become
 * one. */
static void join_tier(Topology *topology, int tier)
{
    for (int s = 0; s < topology->switch_count; s++) {
        const SwitchEntry *here = &topology->switches[s];
        for (int i = 0; topology->switches[s].tier == tier && i < here->children.count; i++) {
            int child = root_of(topology->switches, here->children.items[i]);
            int own = root_of(topology->switches, s);
            bool child_leads = topology->switches[child].tier == tier && child < own;
            topology->switches[child_leads ? own : child].joined = child_leads ? child : own;
        }
    }
}

/* Slurm prints a larger block by its hosts alone, so these say which blocks it holds. */
static void nest_blocks(Topology *topology)
{
    int *outermost = numbers_filled(topology->reader, topology->hosts.count, -1);
    for (int s = 0; s < topology->switch_count; s++) {
        SwitchEntry *here = &topology->switches[s];
        for (int i = 0; i < here->hosts.count; i++) {
            int *block = &outermost[here->hosts.items[i]];
            if (*block >= 0 && *block != s) {
                numbers_add(topology->reader, &here->children, *block);
            }
            *block = s;
        }
    }
}

void wiring_tree(Topology *topology)
{
    if (topology->aggregated) {
        nest_blocks(topology);
    }
    link_parents(topology);
    if (topology->hosts.count == 0) {
        reader_fail(topology->reader, topology->origin, NULL,
                    "names no hosts; expected switches or blocks with nodes");
    }
    int stuck = find_tiers(topology);
    if (stuck >= 0) {
        break_cycles(topology, stuck);
    }
    const int *homes = assign_hosts(topology);
    for (const SwitchEntry *here = topology->switches;
         here < topology->switches + topology->switch_count; here++) {
        topology->tier_count = int_max(topology->tier_count, here->tier + 1);
        if (here->tier == MAX_SWITCH_TIERS) {
            reader_fail(topology->reader, here->origin, NULL,
                        "%.80s is too far above the hosts; expected at most %d tiers of switches",
                        here->label, MAX_SWITCH_TIERS);
        }
    }
    for (int tier = 0; tier < int_min(topology->tier_count, MAX_SWITCH_TIERS); tier++) {
        join_tier(topology, tier);
        topology->switch_of[tier] = numbers_filled(topology->reader, topology->hosts.count, 0);
        for (int host = 0; host < topology->hosts.count; host++) {
            topology->switch_of[tier][host] = root_of(topology->switches, homes[host]);
        }
    }
}
