/* `collective`: one collective over all of a job's devices, packed into domains in turn. */
#include "costmodel/hardware/grid.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/units.h"
#include "planner/analysis/call.h"
#include "planner/report/collective_report.h"

static const char *const OPS[] = {
    "all_reduce", "all_gather",    "reduce_scatter", "all_to_all", "send_recv", "allreduce",
    "allgather",  "reducescatter", "alltoall",       "sendrecv",   NULL};

static Collective read_collective(Call *call)
{
    const char *name = call_option(call, "--op") ? call_option(call, "--op") : "";
    int op = name_index(OPS, name);
    if (op < 0) {
        char list[MAX_MESSAGE / 2];
        const char *nearest = nearest_name(OPS, name);
        refuse(call, *name ? name : "collective", "%s; %s %s%s",
               *name ? "unknown collective" : "OP is missing",
               nearest ? "did you mean" : "expected",
               nearest ? nearest : join_names(OPS, 31U, list, sizeof list), nearest ? "?" : "");
    }
    const char *size = call_option(call, "--bytes");
    if (!size) {
        refuse_missing(call, "--bytes", "is missing; expected the size, such as 1GiB");
    }
    Collective collective = {.op = (Op)(op % (OP_SEND_RECV + 1))};
    const char *problem = parse_quantity(size, UNIT_MESSAGE, &collective.bytes);
    if (problem || collective.bytes < 1 || collective.bytes > 1e18) {
        refuse_value(call, "--bytes", size, problem ? problem : "expected 1 to 1e18 bytes");
    }
    return collective;
}

void run_collective(Call *call)
{
    Collective collective = read_collective(call);
    const Job *job = call_read_hardware(call);
    const Cluster *cluster = &job->cluster;
    Grid grids[MAX_GRIDS];
    if (job->devices.min != job->devices.max) {
        refuse(call, "--devices", "is a range; expected the number of ranks in the group");
    }
    if (job->pins.choices[KEY_PER_DOMAIN].count > 1) {
        refuse(call, "--per-domain", "is a list; expected the group's ranks in each domain");
    }
    if (job_grids(job, job->devices.max, grids) == 0) {
        refuse(
            call, "--per-domain",
            "%s cannot hold %d devices that way; expected more to a domain, or a slice that exists",
            cluster->name, job->devices.max);
    }
    LevelFactors all = factors_of_grid(&grids[0]);
    Span span = grids[0].ragged
                    ? span_of_ranks(cluster, &grids[0], (Run){1, job->devices.max}, (Run){1, 1})
                    : span_of_factors(cluster, &grids[0], &all);
    CollectiveReport *report = reader_take(call->reader, sizeof *report);
    *report =
        (CollectiveReport){cluster, call->notes, study_collective(cluster, &span, collective)};
    call_finish(call, RESULT_COLLECTIVE, report);
}
