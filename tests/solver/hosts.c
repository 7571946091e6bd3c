/* Seeded random allocations: the search for an order against every permutation of the hosts. */
#include "tests/support/hosts.h"
#include "planner/report/figures.h"
#include "solver/hosts/ordering.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"
#include "tests/support/scale.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_HOSTS = 96 };

typedef struct {
    Job job;
    HostSet hosts;
    SearchResult layouts;
} Case;

static const SearchOptions OPTIONS = {.top = 3};

static int below(unsigned *seed, int limit)
{
    return rand_r(seed) % limit;
}

/* Hosts of 2 or 4 devices, a third of the time in racks of 3, under uneven leaves and spines. */
static Case random_case(unsigned seed, int needed, int spare, int leaves)
{
    seed = 7919 * seed + 1;
    bool racks = below(&seed, 3) == 0;
    int devices = 2 << below(&seed, 2);
    bool experts = below(&seed, 3) == 0;
    int thin_spine = 1 + below(&seed, 8);
    int thin_core = 1 + below(&seed, 4);
    int batch = needed * devices * (1 + below(&seed, 2));
    const char *layout = (const char *[]){"cp: 1", "pp: [2, 3, 4]", "cp: [2, 4], pp: [1, 2]",
                                          "zero: 3"}[below(&seed, 4)];
    Case c = {
        .job = job_from(
            "model: {layers: 12, hidden: 2048, heads: 16, ffn: 8192, vocab: 32768%s}\n"
            "cluster: {accelerator: h100-sxm, host: {devices: %d}, levels: [\n"
            "  {name: node, size: %d, bandwidth: 450 GB/s}, {name: leaf, size: 4, bandwidth: 100 "
            "Gb/s},\n"
            "  {name: spine, size: 2, oversubscription: %d}, {name: core, oversubscription: %d}]}\n"
            "devices: %d\ntraining: {sequence: 2048, global_batch: %d}\n"
            "layout: {micro_batch: 1, chunks: 1, recompute: none, cp_mode: ring, tp: [1, 2], %s}",
            experts ? ", moe: {experts: 24, top_k: 2, expert_ffn: 1024}" : "", devices,
            racks ? devices * (needed > 12 ? needed : 3) : devices, thin_spine, thin_core,
            needed * devices, batch, layout)};
    char table[32 * MOST_HOSTS];
    int length = sprintf(table, racks ? "host,rack,leaf\n" : "host,leaf,spine\n");
    int in_leaf[MOST_HOSTS] = {0};
    int spines = 1 + below(&seed, 2);
    for (int host = 0; host < needed + spare; host++) {
        int leaf = below(&seed, leaves);
        while (racks && needed <= 12 && in_leaf[leaf] == 3) {
            leaf++;
        }
        in_leaf[leaf]++;
        length += sprintf(table + length, "h%d,l%d,s%d\n", host, leaf, leaf % spines);
    }
    c.hosts = hosts_from(&c.job, table, phrase("h[0-%d]", needed + spare - 1).text);
    cr_assert(search_for_hosts(&c.job, &c.hosts.tree, &OPTIONS, &c.layouts));
    return c;
}

static void free_case(Case *c)
{
    host_set_free(&c->hosts);
    search_result_free(&c->layouts);
}

/* Also checks that the answer is an order of the hosts, and that it is priced as it says. */
static Ordering ordered(const Case *c, const Plan *plans, int count, Effort effort)
{
    Ordering ordering;
    const HostTree *tree = &c->hosts.tree;
    cr_assert(order_hosts(&c->job, tree, plans, count, &OPTIONS, effort, &ordering), "%s",
              ordering.fault);
    cr_assert(ordering.hosts);
    bool seen[MOST_HOSTS] = {0};
    for (int slot = 0; slot < tree->host_count; slot++) {
        cr_assert(!seen[ordering.hosts[slot]]);
        seen[ordering.hosts[slot]] = true;
    }
    const Plan *plan = &ordering.placed.plan;
    cr_assert_eq(plan_on_hosts(&c->job, plan, tree, ordering.hosts).plan.step_s, plan->step_s);
    cr_assert_eq(plan_on_hosts(&c->job, plan, tree, NULL).plan.step_s, ordering.given.plan.step_s);
    cr_assert_leq(plan->step_s, ordering.given.plan.step_s);
    ordering_free(&ordering);
    return ordering;
}

/* Every way to fill the slots, with no use of the symmetries or the caches of the search. */
static double brute_force_s(const Case *c, const Plan *plan, int *order, int slot)
{
    if (slot == rank_map(&c->job, &plan->config, &plan->placement).slots) {
        return plan_on_hosts(&c->job, plan, &c->hosts.tree, order).plan.step_s;
    }
    double best_s = INFINITY;
    int first = order[slot];
    for (int other = slot; other < c->hosts.tree.host_count; other++) {
        order[slot] = order[other];
        order[other] = first;
        best_s = fmin(best_s, brute_force_s(c, plan, order, slot + 1));
        order[other] = order[slot];
        order[slot] = first;
    }
    return best_s;
}

Test(host_orders, equal_brute_force_on_small_allocations)
{
    unsigned gains = 0;
    unsigned count = scaled_count(24);
    for (unsigned seed = 0; seed < count; seed++) {
        Case c = random_case(seed, seed % 3 ? 4 : 6, (int)(seed % 3), 2 + (int)(seed % 2));
        double best_s = INFINITY;
        for (int i = 0; i < c.layouts.plan_count; i++) {
            best_s =
                fmin(best_s, brute_force_s(&c, &c.layouts.plans[i], (int[]){0, 1, 2, 3, 4, 5}, 0));
        }
        if (c.layouts.plan_count > 0) {
            Ordering ordering = ordered(&c, c.layouts.plans, c.layouts.plan_count, EFFORT_FULL);
            cr_assert(ordering.proved);
            cr_assert(fabs(ordering.placed.plan.step_s / best_s - 1) < 1e-12, "seed %u", seed);
            gains += best_s < ordering.given.plan.step_s;
        }
        free_case(&c);
    }
    cr_assert_geq(gains, count / 3, "the cases are too easy");
}

/* Large allocations get only the programs and the polish, so those are held to the optimum where it
 * can still be found. */
Test(host_orders, come_near_the_optimum_without_trying_every_order)
{
    unsigned cases = 0;
    unsigned exact[EFFORT_FULL] = {0};
    double worst[EFFORT_FULL] = {0};
    for (unsigned seed = 0; seed < scaled_count(40); seed++) {
        Case c = random_case(seed, seed % 2 ? 8 : 12, seed % 2 ? (int)(seed % 3) : 0,
                             3 + (int)(seed % 2));
        Ordering best =
            c.layouts.plan_count > 0 ? ordered(&c, c.layouts.plans, 1, EFFORT_FULL) : (Ordering){0};
        cases += best.proved;
        for (Effort effort = 0; effort < EFFORT_FULL && best.proved; effort++) {
            double excess = ordered(&c, c.layouts.plans, 1, effort).placed.plan.step_s /
                                best.placed.plan.step_s -
                            1;
            cr_assert_geq(excess, 0, "seed %u", seed);
            exact[effort] += excess < 1e-12;
            worst[effort] = fmax(worst[effort], excess);
        }
        free_case(&c);
    }
    for (Effort effort = 0; effort < EFFORT_FULL; effort++) {
        cr_log_info("effort %d: %u of %u optimal, the worst %.2f%% slower", effort, exact[effort],
                    cases, 100 * worst[effort]);
    }
    cr_assert_geq(cases, scaled_count(40) / 2);
    cr_assert_geq(exact[EFFORT_POLISH], 0.95 * cases - 1);
}

Test(host_orders, are_never_worse_than_the_given_order)
{
    double logs[EFFORT_FULL] = {0};
    unsigned cases = 0;
    for (unsigned seed = 0; seed < scaled_count(24); seed++) {
        Case c = random_case(seed, (int[]){24, 32, 48, 64}[seed % 4], seed % 3 ? 0 : 5,
                             4 + (int)(seed % 7));
        double last_s = INFINITY;
        cases += c.layouts.plan_count > 0;
        for (Effort effort = 0; effort < EFFORT_FULL && c.layouts.plan_count > 0; effort++) {
            Ordering ordering = ordered(&c, c.layouts.plans, 1, effort);
            cr_assert_leq(ordering.placed.plan.step_s, last_s, "seed %u", seed);
            last_s = ordering.placed.plan.step_s;
            logs[effort] += log(last_s / ordering.given.plan.step_s);
        }
        free_case(&c);
    }
    for (Effort effort = 0; effort < EFFORT_FULL; effort++) {
        cr_log_info("effort %d: %.1f%% of the given order's step, in the geometric mean of %u",
                    effort, 100 * exp(logs[effort] / cases), cases);
    }
    cr_assert_lt(logs[EFFORT_POLISH], 0);
}

/* Two stages of 8 on leaves of 5, 4, 4 and 3. In turn, they get 5 + 3 and 1 + 4 + 3; the best is
 * 5 + 3 and 4 + 4, with no leaf split. */
Test(host_orders, the_program_fits_whole_leaves_into_stages)
{
    Case c = {.job = job_from("model: llama3-8b\ncluster: {base: dgx-h100, levels: [{name: spine, "
                              "oversubscription: 8}]}\n"
                              "devices: 128\ntraining: {sequence: 4096, global_batch: 16}\nlayout: "
                              "{tp: 8, pp: 2, dp: 8, order: tp-cp-dp-pp}")};
    c.hosts = hosts_from(&c.job,
                         "SwitchName=a Nodes=h[1-5]\nSwitchName=b Nodes=h[6-9]\nSwitchName=c "
                         "Nodes=h[10-13]\nSwitchName=d Nodes=h[14-16]",
                         "h[1-16]");
    Plan plan = evaluate(&c.job);
    Ordering ordering = ordered(&c, &plan, 1, EFFORT_PROGRAMS);
    cr_assert_gt(ordering.programs, 0);
    cr_assert_eq(ordering.given.plan.spans.of[GROUP_DP].level[2].inside, 1);
    cr_assert_eq(ordering.placed.plan.spans.of[GROUP_DP].level[2].inside, 3);
    cr_assert_eq(ordering.placed.plan.spans.of[GROUP_DP].level[2].children, 2);
    cr_assert_lt(ordering.placed.plan.step_s,
                 ordered(&c, &plan, 1, EFFORT_FILL).placed.plan.step_s);
    host_set_free(&c.hosts);
}
