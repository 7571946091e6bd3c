#include "solver/hosts/search.h"

#include "costmodel/training/step.h"

#include <math.h>
#include <string.h>

int *host_search_ints(HostOrderSearch *search, int count)
{
    return store_take(&search->store, (size_t)count * sizeof(int));
}

void host_search_init(HostOrderSearch *search)
{
    const HostTree *tree = search->tree;
    const int *leaf_of = tree->domain[tree->first_level];
    search->leaf_count = tree->domain_count[tree->first_level];
    search->leaf_start = host_search_ints(search, search->leaf_count + 2);
    search->by_leaf = host_search_ints(search, tree->host_count);
    search->best = host_search_ints(search, tree->host_count);
    search->trial = host_search_ints(search, tree->host_count);
    search->visits = store_take(&search->store, (size_t)search->job->devices.max * sizeof(Visit));
    for (int host = 0; host < tree->host_count; host++) {
        search->leaf_start[leaf_of[host] + 2]++;
    }
    for (int leaf = 0; leaf < search->leaf_count; leaf++) {
        search->leaf_start[leaf + 2] += search->leaf_start[leaf + 1];
    }
    for (int host = 0; host < tree->host_count; host++) {
        search->by_leaf[search->leaf_start[leaf_of[host] + 1]++] = host;
    }
    for (int level = tree->first_level; level < tree->level_count; level++) {
        search->tallies.of[level] =
            store_take(&search->store, (size_t)tree->domain_count[level] * sizeof(Tally));
        search->parent[level] = host_search_ints(search, tree->domain_count[level]);
        for (int host = 0; level + 1 < tree->level_count && host < tree->host_count; host++) {
            search->parent[level][tree->domain[level][host]] = tree->domain[level + 1][host];
        }
    }
}

static void count_group_bytes(const Graph *graph, double bytes[GROUP_COUNT])
{
    memset(bytes, 0, GROUP_COUNT * sizeof *bytes);
    for (int e = 0; e < graph->end_count; e++) {
        FlowCalls calls = graph_calls(graph, graph->ends[e].step, false);
        for (int f = 0; f < graph->flow_count; f++) {
            const Flow *flow = &graph->flows[f];
            if (flow->group < GROUP_COUNT) {
                bytes[flow->group] += calls.of[f] * flow->collective.bytes / graph->end_count;
            }
        }
    }
}

void host_search_set_layout(HostOrderSearch *search, const ParallelConfig *config,
                            const Placement *placement)
{
    Layout *layout = &search->layout;
    layout->map = rank_map(search->job, config, placement);
    layout->steps = (HashTable){0};
    PreparedWorkload prepared;
    describe_step(prepare_workload(search->job, config, &prepared), &layout->graph);
    count_group_bytes(&layout->graph, layout->group_bytes);
    for (Group group = 0; group < GROUP_COUNT; group++) {
        Route *route = &layout->routes[group];
        *route = (Route){.in_host.members = 1};
        if (layout->group_bytes[group] > 0) {
            *route = route_of(&layout->map, group, search->visits);
            size_t bytes = (size_t)route->visit_count * sizeof(Visit);
            route->visits = memcpy(buffer_reserve(&search->store, &layout->visits[group], bytes),
                                   search->visits, bytes);
        }
    }
    for (int host = 0; host < search->tree->host_count; host++) {
        search->trial[host] = host;
    }
    search->best_score = (Score){INFINITY, INFINITY};
    offer_order(search, search->trial);
}

static double step_on_spans(HostOrderSearch *search, const Spans *spans)
{
    const HostTree *tree = search->tree;
    Layout *layout = &search->layout;
    LevelSpan key[GROUP_COUNT * MAX_LEVELS + 1] = {{0}};
    size_t length = 1;
    for (Group group = 0; group < GROUP_COUNT; group++) {
        for (int level = tree->first_level;
             spans->of[group].members > 1 && level < tree->level_count; level++) {
            key[0].inside = spans->of[group].per_domain;
            key[length++] = spans->of[group].level[level];
        }
    }
    bool added;
    double *step_s = hash_find(&search->store, &layout->steps, key, length * sizeof *key,
                               sizeof *step_s, &added);
    if (added) {
        FlowCost costs[MAX_FLOWS];
        WindowTime times[MAX_WINDOWS];
        price_flows(&search->job->cluster, &layout->graph, spans, costs);
        *step_s = graph_evaluate(&layout->graph, costs, times);
    }
    return *step_s;
}

static Score score_order(HostOrderSearch *search, const int *order)
{
    const HostTree *tree = search->tree;
    const Layout *layout = &search->layout;
    int per_domain = domain_devices(tree, &layout->map, order, 0, &search->tallies).max;
    Score score = {0};
    Spans spans;
    for (Group group = 0; group < GROUP_COUNT; group++) {
        RouteSpan found =
            route_span(tree, &layout->routes[group], order, per_domain, &search->tallies);
        spans.of[group] = found.span;
        score.crossing_bytes +=
            layout->group_bytes[group] * found.mean_crossings / found.span.members;
    }
    score.step_s = step_on_spans(search, &spans);
    return score;
}

double single_switch_step_s(HostOrderSearch *search)
{
    memset(search->trial, 0, (size_t)search->tree->host_count * sizeof(int));
    return score_order(search, search->trial).step_s; /* one host in every slot */
}

Score offer_order(HostOrderSearch *search, const int *order)
{
    search->ordering->orders++;
    Score score = score_order(search, order);
    if (score_beats(score, search->best_score)) {
        search->best_score = score;
        memcpy(search->best, order, (size_t)search->tree->host_count * sizeof *order);
    }
    return score;
}

void order_of_leaves(HostOrderSearch *search, const int *leaves, int *order)
{
    Tally *taken = search->tallies.of[search->tree->first_level];
    int slot = 0;
    for (; slot < search->layout.map.slots; slot++) {
        int leaf = leaves[slot];
        order[slot] = search->by_leaf[search->leaf_start[leaf] + taken[leaf].members++];
    }
    for (int leaf = 0; leaf < search->leaf_count; leaf++) {
        for (int i = taken[leaf].members; i < leaf_hosts(search, leaf); i++) {
            order[slot++] = search->by_leaf[search->leaf_start[leaf] + i];
        }
        taken[leaf].members = 0;
    }
}

bool host_search_out_of_time(HostOrderSearch *search)
{
    search->ordering->cut_short |= stop_wanted(search->stop);
    return search->ordering->cut_short;
}
