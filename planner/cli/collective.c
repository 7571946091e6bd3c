#include "inputs/syntax/names.h"
#include "inputs/syntax/units.h"
#include "planner/cli/commands.h"
#include "planner/cli/output.h"
#include "planner/report/collective_report.h"

static const char *const OPS[] = {
    "all_reduce", "all_gather",    "reduce_scatter", "all_to_all", "send_recv", "allreduce",
    "allgather",  "reducescatter", "alltoall",       "sendrecv",   NULL};

/* The group is all the devices, packed into domains in turn. */
static Status price(const Arguments *arguments, const Job *job, const Notes *notes,
                    Collective collective)
{
    const Cluster *cluster = &job->cluster;
    Grid grids[MAX_GRIDS];
    if (job->devices.min != job->devices.max) {
        return complain(STATUS_BAD_INPUT,
                        "--devices: is a range; expected the number of ranks in the group");
    }
    if (job->pins.choices[KEY_PER_DOMAIN].count > 1) {
        return complain(STATUS_BAD_INPUT,
                        "--per-domain: is a list; expected the group's ranks in each domain");
    }
    if (job_grids(job, job->devices.max, grids) == 0) {
        return complain(STATUS_BAD_INPUT,
                        "--per-domain: %s cannot hold %d devices that way; expected more to a "
                        "domain, or a slice that exists",
                        cluster->name, job->devices.max);
    }
    LevelFactors all = factors_of_grid(&grids[0]);
    Span span = grids[0].ragged
                    ? span_of_ranks(cluster, &grids[0], (Run){1, job->devices.max}, (Run){1, 1})
                    : span_of_factors(cluster, &grids[0], &all);
    CollectiveReport report = {
        .format = arguments->format,
        .colour = output_takes_colour(arguments->output),
        .cluster = cluster,
        .notes = notes,
        .study = study_collective(cluster, &span, collective),
    };
    print_warnings(notes);
    return write_output(arguments->output, write_collective_report, &report);
}

static Status run_collective(const Arguments *arguments)
{
    const char *name = arguments->operand_count ? arguments->operands[0] : "";
    int op = name_index(OPS, name);
    if (op < 0) {
        char list[MAX_MESSAGE / 2];
        const char *nearest = nearest_name(OPS, name);
        return complain(
            STATUS_BAD_INPUT, "%s: %s; %s %s%s", *name ? name : "collective",
            *name ? "unknown collective" : "OP is missing", nearest ? "did you mean" : "expected",
            nearest ? nearest : join_names(OPS, 31U, list, sizeof list), nearest ? "?" : "");
    }
    const char *size = own_value(arguments, "--bytes");
    if (!size) {
        return complain(STATUS_BAD_INPUT, "--bytes: is missing; expected the size, such as 1GiB");
    }
    Collective collective = {.op = (Op)(op % (OP_SEND_RECV + 1))};
    const char *problem = parse_quantity(size, UNIT_MESSAGE, &collective.bytes);
    if (problem || collective.bytes < 1 || collective.bytes > 1e18) {
        return refuse_value("--bytes", size, problem ? problem : "expected 1 to 1e18 bytes");
    }
    JobSource source = job_source(arguments);
    source.path = NULL;
    Job job;
    Notes notes = {0};
    if (!read_hardware(&source, &job, &notes)) {
        return complain(STATUS_BAD_INPUT, "%s", notes.error);
    }
    return price(arguments, &job, &notes, collective);
}

static const OwnFlag FLAGS[] = {
    {"--bytes", "SIZE", "nccl-tests' size: 1048576, 8M, 10GB or 1GiB", false},
    {0},
};

const Command COLLECTIVE_COMMAND = {
    .name = "collective",
    .operands = "OP",
    .most_operands = 1,
    .takes = TAKES_OUTPUT | TAKES_HARDWARE,
    .flags = FLAGS,
    .run = run_collective,
    .summary = "price one collective on a cluster",
    .about = "OP is all_reduce, all_gather, reduce_scatter, all_to_all or send_recv.",
    .examples = {{"Price an all-reduce over eight nodes",
                  "all_reduce --cluster dgx-h100 --devices 64 --bytes 1GiB"},
                 {"Price an all-to-all among one GPU of each node",
                  "all_to_all --cluster dgx-h100 --devices 8 --per-domain 1 --bytes 64M"}},
};
