#include "planner/analysis/answer/answer.h"
#include "planner/analysis/answer/cautions.h"
#include "planner/cli/commands.h"
#include "planner/cli/interrupt.h"
#include "planner/cli/output.h"
#include "planner/export/ranks.h"
#include "planner/report/place/report.h"
#include "solver/deadline.h"
#include "solver/objective.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_TASKS_PER_HOST = 256 };

typedef struct {
    Answer answer;
    HostSource source;
    int rank; /* 0 if not given */
    HostSet hosts;
    Launch launch; /* working memory */
    Ordering ordering;
    OutlierHosts outliers;
    PlaceReport report;
} Placing;

static bool is_standard_input(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

/* A value is a file if there is one of that name, or if it could be nothing else. */
static Status find_nodes(const Arguments *arguments, HostSource *source)
{
    const char *nodes = own_value(arguments, "--nodes");
    source->nodes_from = "--nodes";
    struct stat file;
    if (nodes && (is_standard_input(nodes) || (stat(nodes, &file) == 0 && !S_ISDIR(file.st_mode)) ||
                  (strchr(nodes, '/') && !strpbrk(nodes, ",\n")))) {
        source->nodes_path = nodes;
        return STATUS_DONE;
    }
    static const char *const variables[] = {"SLURM_JOB_NODELIST", "SLURM_NODELIST"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables && !nodes; i++) {
        nodes = getenv(variables[i]);
        source->nodes_from = variables[i];
    }
    source->nodes_text = nodes;
    return nodes ? STATUS_DONE
                 : complain(STATUS_BAD_INPUT,
                            "--nodes: is missing, and SLURM_JOB_NODELIST is not set; "
                            "expected a host list such as gpu[01-16], or a file of hosts");
}

static Status read_flags(Placing *placing)
{
    const Arguments *arguments = placing->answer.arguments;
    HostSource *source = &placing->source;
    source->topology_path = own_value(arguments, "--topology");
    source->topology_name = own_value(arguments, "--topology-name");
    if (!source->topology_path) {
        return complain(STATUS_BAD_INPUT,
                        "--topology: is missing; expected Slurm's topology.conf or topology.yaml, "
                        "the output of `scontrol show topology`, or a CSV of host, leaf, spine");
    }
    if (arguments->lp_path) {
        return refuse_value("--write-lp", arguments->lp_path,
                            "expected it with `plan` or `eval`, as `place` solves many programs");
    }
    const char *tasks = own_value(arguments, "--tasks-per-host");
    placing->report.tasks_per_host = !tasks || strcmp(tasks, "all") != 0;
    Status status = read_own_count(arguments, "--rank", MAX_TOP, "", &placing->rank);
    if (status == STATUS_DONE && placing->report.tasks_per_host) {
        status = read_own_count(arguments, "--tasks-per-host", MAX_TASKS_PER_HOST, ", or all",
                                &placing->report.tasks_per_host);
    }
    status = status == STATUS_DONE ? find_nodes(arguments, source) : status;
    int piped = is_standard_input(source->topology_path) + is_standard_input(source->nodes_path) +
                (arguments->operand_count > 0 && is_standard_input(arguments->operands[0]));
    return status == STATUS_DONE && piped > 1
               ? complain(STATUS_BAD_INPUT,
                          "-: standard input can be read once; expected files for the others")
               : status;
}

static Status read_inputs(Placing *placing)
{
    Answer *answer = &placing->answer;
    Job *job = &answer->job;
    /* A saved report gives its first plan, as it does to `export`. */
    if (answer_read_job(answer, placing->rank ? placing->rank : 1) != STATUS_DONE) {
        return STATUS_BAD_INPUT;
    }
    if (job_serves(job)) {
        return complain(STATUS_BAD_INPUT,
                        "serving: `place` orders the hosts of one training job; expected training");
    }
    if (job->cluster.torus.dimensions) {
        return complain(STATUS_BAD_INPUT,
                        "cluster: %s is a torus, where `export --to jax` places the ranks; "
                        "expected a cluster of switches",
                        job->cluster.name);
    }
    if (!read_hosts(&placing->source, &job->cluster, &placing->hosts, &answer->notes)) {
        return complain(STATUS_BAD_INPUT, "%s", answer->notes.error);
    }
    int count = placing->hosts.tree.host_count;
    if (!limit_job_to_hosts(job, count)) {
        return complain(STATUS_BAD_INPUT,
                        "%s: gives %d host%s; expected at least %d for the job's %d devices",
                        placing->source.nodes_from, count, plural(count), job_least_hosts(job),
                        job->devices.min);
    }
    return STATUS_DONE;
}

/* The order of hosts holds only for the rank order that `export` will set. */
static RankOrder launched_order(Placing *placing, const Plan *plan)
{
    const Job *job = &placing->answer.job;
    Launch *launch = &placing->launch;
    if (job->software.rules.any_placement) {
        return plan->placement.order;
    }
    launch->job = job;
    launch->plan = *plan;
    return settle_rank_order(launch) ? launch->plan.placement.order : plan->placement.order;
}

/* A rank, or an objective other than the step, picks one plan of `plan`'s ranking. */
static Status find_layouts(Placing *placing)
{
    Answer *answer = &placing->answer;
    SearchResult *result = &answer->result;
    SearchOptions options = answer->options;
    int rank = answer->notes.from_report ? 0 : placing->rank;
    rank = rank == 0 && answer->job.objective != OBJECTIVE_STEP ? 1 : rank;
    options.top = rank ? rank : options.top;
    if (rank ? !search_by_objective(&answer->job, &options, result)
             : !search_for_hosts(&answer->job, &placing->hosts.tree, &options, result)) {
        return answer_fault(result);
    }
    if (result->plan_count == 0) {
        return answer_empty_search(answer);
    }
    if (rank > result->plan_count) {
        return refuse_value(
            "--rank", phrase("%d", rank).text,
            phrase("expected at most %d, as no more plans fit", result->plan_count).text);
    }
    if (rank) {
        result->plans[0] = result->plans[rank - 1];
        result->plan_count = 1;
    }
    /* A job that pins an order alone says how its own script numbers the ranks. */
    bool own_order = job_pins(&answer->job, KEY_ORDER) && !job_pins(&answer->job, KEY_PLACEMENT);
    for (int i = 0; i < result->plan_count && !own_order; i++) {
        result->plans[i].placement.order = launched_order(placing, &result->plans[i]);
    }
    return STATUS_DONE;
}

static Status look_for_outliers(Placing *placing, const SearchOptions *options)
{
    const HostTree *tree = &placing->hosts.tree;
    int count = tree->domain_count[tree->first_level];
    int *room = calloc((size_t)count, sizeof *room);
    if (!room) {
        return out_of_memory();
    }
    for (int domain = 0; domain < count; domain++) {
        room[domain] = placing->hosts.vacancies[domain].room;
    }
    bool done = find_outliers(&placing->answer.job, tree, room, &placing->ordering, options,
                              &placing->outliers);
    free(room);
    return done ? STATUS_DONE : complain(STATUS_FAULT, "%s", placing->outliers.fault);
}

static Status place(Placing *placing)
{
    Answer *answer = &placing->answer;
    Ordering *ordering = &placing->ordering;
    SearchOptions options = answer->options;
    Deadline deadline = deadline_from_now(&options);
    Status status = find_layouts(placing);
    if (status != STATUS_DONE) {
        return status;
    }
    options.time_limit_s = deadline_limit_s(&deadline);
    if (!order_hosts(&answer->job, &placing->hosts.tree, answer->result.plans,
                     answer->result.plan_count, &options, EFFORT_FULL, ordering)) {
        return complain(STATUS_FAULT, "%s", ordering->fault);
    }
    if (!ordering->hosts) {
        return complain(STATUS_BAD_INPUT,
                        "%s: gives too few hosts for the plan, which leaves some of each idle; "
                        "expected more, or --per-domain",
                        placing->source.nodes_from);
    }
    /* Factors are given only where reading them back changes nothing. */
    Plan *plan = &ordering->placed.plan;
    RankOrder order = launched_order(placing, plan);
    plan->placement.factored &= memcmp(&order, &plan->placement.order, sizeof order) == 0 &&
                                answer->job.cluster.level_count == placing->hosts.own_levels;
    options.time_limit_s = deadline_limit_s(&deadline);
    return deadline_passed(&deadline) ? STATUS_DONE : look_for_outliers(placing, &options);
}

static void add_warnings(Placing *placing)
{
    Answer *answer = &placing->answer;
    Ordering *ordering = &placing->ordering;
    const Plan *plan = &ordering->placed.plan;
    add_cautions(&answer->job, &answer->result, plan, &answer->notes);
    if (ordering->cut_short) {
        notes_warn(&answer->notes,
                   "the search for an order stopped early, so a faster one may exist");
    }
    const OutlierHosts *outliers = &placing->outliers;
    char *names =
        outliers->count > 0 ? fold_hosts(&placing->hosts, outliers->hosts, outliers->count) : NULL;
    if (names) {
        notes_warn(
            &answer->notes,
            "stray host%s %.600s: each step is %s slower than with all hosts near the others",
            plural(outliers->count), names,
            show_percent(plan->step_s / outliers->swapped_step_s - 1).text);
    }
    free(names);
    for (int slot = 0; slot < ordering->used_count && own_value(answer->arguments, "--hostfile");
         slot++) {
        const char *name = placing->hosts.host_names[ordering->hosts[slot]];
        if (strpbrk(name, " ,#*[]")) {
            notes_warn(&answer->notes,
                       "the hostfile has %.80s as it stands, which srun would not read as one host",
                       name);
            break;
        }
    }
}

static Status print_order(Placing *placing)
{
    const Answer *answer = &placing->answer;
    const Arguments *arguments = answer->arguments;
    const char *hostfile = own_value(arguments, "--hostfile");
    add_warnings(placing);
    print_warnings(&answer->notes);
    placing->report =
        (PlaceReport){arguments->format,  answer->report.colour, &answer->job,
                      answer->job_json,   &answer->notes,        &placing->hosts,
                      &placing->ordering, &placing->outliers,    placing->report.tasks_per_host};
    bool piped = is_standard_input(hostfile);
    Status status = hostfile
                        ? write_output(piped ? NULL : hostfile, write_hostfile, &placing->report)
                        : STATUS_DONE;
    return status == STATUS_DONE && (!piped || arguments->output)
               ? write_output(arguments->output, write_place_report, &placing->report)
               : status;
}

/* When nothing fits, the report is that of `plan`. */
static Status print_no_fit(Answer *answer)
{
    print_warnings(&answer->notes);
    complain(STATUS_NO_FIT, "nothing fits, so no hosts are ordered: %s", answer->report.reason);
    Status written = write_output(answer->arguments->output, write_report, &answer->report);
    return written == STATUS_DONE ? STATUS_NO_FIT : written;
}

static Status run_place(const Arguments *arguments)
{
    Placing *placing = calloc(1, sizeof *placing);
    if (!placing) {
        return out_of_memory();
    }
    Answer *answer = &placing->answer;
    answer_open(answer, arguments);
    Status status = read_flags(placing);
    status = status == STATUS_DONE ? read_inputs(placing) : status;
    if (status == STATUS_DONE) {
        catch_interrupt();
        status = place(placing);
        release_interrupt();
    }
    if (status <= STATUS_NO_FIT) {
        status = status == STATUS_DONE ? print_order(placing) : print_no_fit(answer);
    }
    ordering_free(&placing->ordering);
    host_set_free(&placing->hosts);
    answer_close(answer);
    free(placing);
    return status;
}

static const OwnFlag FLAGS[] = {
    {"--topology", "FILE", "topology.conf or .yaml, `scontrol show topology`, or a CSV", false},
    {"--topology-name", "NAME", "which of a topology.yaml's (the cluster's default)", false},
    {"--nodes", "HOSTS", "a host list, or a file of hosts ($SLURM_JOB_NODELIST)", false},
    {"--hostfile", "FILE", "write the hosts in rank order, a line for each task", false},
    {"--tasks-per-host", "N", "in that file; `all` is one for each device (1)", false},
    {"--rank", "N", "place just this plan of the ranking, or of a saved report", false},
    {0},
};

const Command PLACE_COMMAND = {
    .name = "place",
    .operands = "[JOB]",
    .most_operands = 1,
    .takes = TAKES_PLANNING,
    .flags = FLAGS,
    .run = run_place,
    .summary = "which host takes which ranks",
    .about =
        "What the job does not pin is searched for these hosts. JOB may also be a report saved "
        "with\n"
        "--format json, whose first plan is placed. The CSV has the columns host, leaf and spine.",
    .examples = {{"Order the hosts of an allocation",
                  "job.yaml --topology topology.conf --nodes 'gpu[001-016]' --hostfile hosts"}},
};
