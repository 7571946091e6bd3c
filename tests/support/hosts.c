#include "tests/support/hosts.h"

#include <criterion/criterion.h>

enum { MOST_HOSTS = 512, MOST_DEVICES = 4096 };

HostSet hosts_from(Job *job, const char *topology, const char *nodes)
{
    static Notes notes;
    notes = (Notes){0};
    HostSource source = {.topology_text = topology, .nodes_text = nodes, .nodes_from = "--nodes"};
    HostSet hosts;
    cr_assert(read_hosts(&source, &job->cluster, &hosts, &notes), "%s", notes.error);
    return hosts;
}

HostedPlan plan_on_hosts(const Job *job, const Plan *plan, const HostTree *tree, const int *order)
{
    static Visit visits[MOST_DEVICES];
    static Tally memory[MAX_LEVELS][MOST_HOSTS];
    static int given[MOST_HOSTS];
    if (tree->host_count > MOST_HOSTS || plan->config.devices > MOST_DEVICES) {
        cr_assert_fail("the allocation is too large for a test");
    }
    Tallies tallies;
    for (int level = 0; level < MAX_LEVELS; level++) {
        tallies.of[level] = memory[level];
    }
    for (int host = 0; host < tree->host_count; host++) {
        given[host] = host;
    }
    HostedPlan hosted;
    estimate_on_hosts(job, &plan->config, &plan->placement, tree, order ? order : given, visits,
                      &tallies, &hosted);
    return hosted;
}
