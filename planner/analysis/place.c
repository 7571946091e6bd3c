/* `place`: which of an allocation's hosts takes which ranks. */
#include "planner/analysis/answer/answer.h"
#include "planner/export/exporter.h"
#include "planner/report/place/report.h"
#include "solver/search.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TASKS_PER_HOST = 256 };

typedef struct {
    HostSource source;
    int rank; /* from read_rank() */
    Job job;
    SearchResult *layouts;
    HostSet hosts;
    Ordering ordering;
    OutlierHosts outliers;
    PlaceReport report;
} Placing;

static void release_placing(void *object)
{
    Placing *placing = object;
    ordering_free(&placing->ordering);
    host_set_free(&placing->hosts);
}

static bool is_standard_input(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

/* A value is a file if there is one of that name, or if it could be nothing else. */
static void find_nodes(Call *call, HostSource *source)
{
    const char *nodes = call_option(call, "--nodes");
    source->nodes_from = "--nodes";
    FileKind kind = nodes ? file_kind(call->reader, nodes) : FILE_MISSING;
    if (nodes && (is_standard_input(nodes) || kind == FILE_REGULAR || kind == FILE_STREAM ||
                  (strchr(nodes, '/') && !strpbrk(nodes, ",\n")))) {
        source->nodes_path = nodes;
        return;
    }
    static const char *const names[] = {"SLURM_JOB_NODELIST", "SLURM_NODELIST"};
    int count;
    const char **variables = call_values(call, "--env", &count);
    for (size_t n = 0; n < sizeof names / sizeof *names && !nodes; n++) {
        size_t length = strlen(names[n]);
        source->nodes_from = names[n];
        for (int i = 0; i < count; i++) {
            if (strncmp(variables[i], names[n], length) == 0 && variables[i][length] == '=') {
                nodes = variables[i] + length + 1;
            }
        }
    }
    if (!nodes) {
        refuse_missing(call, "--nodes",
                       "is missing, and SLURM_JOB_NODELIST is not set; expected a host list such "
                       "as gpu[01-16], or a file of hosts");
    }
    source->nodes_text = nodes;
}

static void read_options(Call *call, Placing *placing)
{
    HostSource *source = &placing->source;
    call->search.top = call_number(call, "--top", MAX_TOP, USUAL_TOP);
    source->topology_path = call_option(call, "--topology");
    source->topology_name = call_option(call, "--topology-name");
    if (!source->topology_path) {
        refuse_missing(call, "--topology",
                       "is missing; expected Slurm's topology.conf or topology.yaml, the output of "
                       "`scontrol show topology`, or a CSV of host, leaf, spine");
    }
    if (call_option(call, "--write-lp")) {
        refuse_value(call, "--write-lp", call_option(call, "--write-lp"),
                     "expected it with `plan` or `eval`, as `place` solves many programs");
    }
    placing->rank = read_rank(call);
    const char *tasks = call_option(call, "--tasks-per-host");
    if (!tasks || strcmp(tasks, "all") != 0) {
        placing->report.tasks_per_host =
            call_count(call, "--tasks-per-host", MAX_TASKS_PER_HOST, 1, ", or all");
    }
    find_nodes(call, source);
    if (is_standard_input(source->topology_path) + is_standard_input(source->nodes_path) +
            is_standard_input(call->job.path) >
        1) {
        refuse(call, "-", "standard input can be read once; expected files for the others");
    }
}

static void read_allocation(Call *call, Placing *placing)
{
    Job *job = &placing->job;
    if (job_serves(job)) {
        reader_clash(call->reader, (Origin){0}, "serving",
                     "`place` orders the hosts of one training job; expected training");
    }
    if (job->cluster.torus.dimensions) {
        reader_clash(call->reader, (Origin){0}, "cluster",
                     "%s is a torus, where `export --to jax` places the ranks; expected a cluster "
                     "of switches",
                     job->cluster.name);
    }
    if (!read_hosts(&placing->source, &job->cluster, &placing->hosts, call->notes)) {
        refuse_as(call, call->notes);
    }
    int count = placing->hosts.tree.host_count;
    if (!limit_job_to_hosts(job, count)) {
        refuse(call, placing->source.nodes_from,
               "gives %d host%s; expected at least %d for the job's %d devices", count,
               plural(count), job_least_hosts(job), job->devices.min);
    }
}

/* The order of hosts holds only for the rank order that `export` will set. */
static RankOrder launched_order(const Job *job, const Plan *plan)
{
    Launch launch = {.job = job, .plan = *plan};
    return !job->software.rules.any_placement && settle_rank_order(&launch)
               ? launch.plan.placement.order
               : plan->placement.order;
}

/* A rank, or an objective other than the step, picks one plan of `plan`'s ranking. */
static SearchResult *find_layouts(Call *call, const Placing *placing)
{
    const Job *job = &placing->job;
    SearchResult *result = call_search_result(call);
    SearchOptions options = call->search;
    int rank = call->notes->from_report ? 0 : placing->rank;
    bool recommended = rank == RANK_RECOMMENDED;
    rank = recommended || (rank == 0 && job->objective != OBJECTIVE_STEP) ? 1 : rank;
    options.top = rank ? rank : options.top;
    if (rank ? !search_by_objective(job, &options, result)
             : !search_for_hosts(job, &placing->hosts.tree, &options, result)) {
        call_fault(call, result->fault);
    }
    if (rank > 0 && result->plan_count > 0) {
        if (rank > result->plan_count) {
            refuse_value(
                call, "--rank", phrase("%d", rank).text,
                phrase("expected at most %d, as no more plans fit", result->plan_count).text);
        }
        result->plans[0] =
            recommended ? *recommended_plan(call, job, result) : result->plans[rank - 1];
        result->plan_count = 1;
    }
    /* A job that pins an order alone says how its own script numbers the ranks. */
    bool own_order = job_pins(job, KEY_ORDER) && !job_pins(job, KEY_PLACEMENT);
    for (int i = 0; i < result->plan_count && !own_order; i++) {
        result->plans[i].placement.order = launched_order(job, &result->plans[i]);
    }
    return result;
}

static void look_for_outliers(Call *call, Placing *placing)
{
    const HostTree *tree = &placing->hosts.tree;
    int count = tree->domain_count[tree->first_level];
    int *room = reader_take(call->reader, (size_t)count * sizeof *room);
    for (int domain = 0; domain < count; domain++) {
        room[domain] = placing->hosts.vacancies[domain].room;
    }
    if (!find_outliers(&placing->job, tree, room, &placing->ordering, &call->search,
                       &placing->outliers)) {
        call_fault(call, placing->outliers.fault);
    }
}

static void find_order(Call *call, Placing *placing)
{
    const Job *job = &placing->job;
    Ordering *ordering = &placing->ordering;
    if (!order_hosts(job, &placing->hosts.tree, placing->layouts->plans,
                     placing->layouts->plan_count, &call->search, EFFORT_FULL, ordering)) {
        call_fault(call, ordering->fault);
    }
    if (!ordering->hosts) {
        refuse(call, placing->source.nodes_from,
               "gives too few hosts for the plan, which leaves some of each idle; expected more, "
               "or --per-domain");
    }
    /* Factors are given only where reading them back changes nothing. */
    Plan *plan = &ordering->placed.plan;
    RankOrder order = launched_order(job, plan);
    plan->placement.factored &= memcmp(&order, &plan->placement.order, sizeof order) == 0 &&
                                job->cluster.level_count == placing->hosts.own_levels;
    if (!stop_wanted(call->search.stop)) {
        look_for_outliers(call, placing);
    }
}

static void add_warnings(Call *call, const Placing *placing)
{
    const Ordering *ordering = &placing->ordering;
    const Plan *plan = &ordering->placed.plan;
    add_cautions(&placing->job, placing->layouts, plan, call->notes);
    if (ordering->cut_short) {
        notes_warn(call->notes, "the search for an order stopped early, so a faster one may exist");
    }
    const OutlierHosts *outliers = &placing->outliers;
    char *names =
        outliers->count > 0 ? fold_hosts(&placing->hosts, outliers->hosts, outliers->count) : NULL;
    if (names) {
        notes_warn(
            call->notes,
            "stray host%s %.600s: each step is %s slower than with all hosts near the others",
            plural(outliers->count), names,
            show_percent(plan->step_s / outliers->swapped_step_s - 1).text);
    }
    free(names);
    for (int slot = 0; slot < ordering->used_count && call_option(call, "--hostfile"); slot++) {
        const char *name = placing->hosts.host_names[ordering->hosts[slot]];
        if (strpbrk(name, " ,#*[]")) {
            notes_warn(call->notes,
                       "the hostfile has %.80s as it stands, which srun would not read as one host",
                       name);
            break;
        }
    }
}

void run_place(Call *call)
{
    Placing *placing = result_take(call->result, sizeof *placing, release_placing);
    read_options(call, placing);
    /* A saved report gives its first plan, as it does to `export`. */
    Report *plans = answer_open(call, read_launchable_job, placing->rank ? placing->rank : 1);
    placing->job = *plans->job;
    plans->job = &placing->job;
    read_allocation(call, placing);
    plans->result = placing->layouts = find_layouts(call, placing);
    if (plans->result->plan_count == 0) { /* the report is then that of `plan` */
        answer_empty_search(call, plans);
        answer_finish(call, plans);
        call_error(call, "no_fit", (Place){.line = 0}, "nothing fits, so no hosts are ordered: %s",
                   plans->reason);
        return;
    }
    find_order(call, placing);
    add_warnings(call, placing);
    placing->report = (PlaceReport){
        .job = plans->job,
        .job_json = plans->job_json,
        .notes = call->notes,
        .hosts = &placing->hosts,
        .ordering = &placing->ordering,
        .outliers = &placing->outliers,
        .placed_run = estimate_run(plans->job, &placing->ordering.placed.plan),
        .given_run = estimate_run(plans->job, &placing->ordering.given.plan),
        .tasks_per_host = placing->report.tasks_per_host,
    };
    call_finish(call, RESULT_HOST_ORDER, &placing->report);
}
