#include "inputs/job/cluster_base.h"
#include "inputs/job/sections.h"
#include "inputs/syntax/yaml_writer.h"
#include "planner/analysis/calibrate/calibration.h"

#include <string.h>

typedef struct {
    const char *output; /* the file that the result is for; may be NULL */
    NcclHints hints;
    int per_domain;
    NcclTable *tables; /* of all the files */
    NcclTable **tables_end;
    NodeTopology topology; /* gpus is 0 without one */
} Request;

void calibration_warn(Calibration *calibration, Origin origin, const char *format, ...)
{
    char text[MAX_MESSAGE];
    Place place = place_at(origin, NULL);
    va_list values;
    va_start(values, format);
    write_message(text, &place, format, values);
    va_end(values);
    Call *call = calibration->call;
    result_warn(call->result, call->notes); /* those that arose before it */
    call->notes->warning_count = 0;
    result_diagnose(call->result, MESHPLAN_WARNING, "warning", &place, text);
}

/* --devices and --per-domain describe the logs; every other setting must be of the cluster. */
static void read_settings(Calibration *calibration, Request *request)
{
    Reader *reader = calibration->reader;
    const JobSource *job = &calibration->call->job;
    Setting settings[MAX_SETTINGS];
    int count = 0;
    for (int i = 0; i < job->setting_count; i++) {
        Setting setting = job->settings[i];
        Node *value = node_scalar(reader, setting.value, (Origin){.file = setting.flag});
        if (strcmp(setting.key, "devices") == 0) {
            request->hints.ranks = read_whole(reader, value, UNIT_NONE, 2, MAX_DEVICES);
        } else if (strcmp(setting.key, "layout.per_domain") == 0) {
            request->per_domain = read_whole(reader, value, UNIT_NONE, 1, MAX_DEVICES);
        } else if (strcmp(setting.key, "cluster") == 0 ||
                   strncmp(setting.key, "cluster.", 8) == 0) {
            settings[count++] = setting;
        } else {
            reader_fail(reader, value->origin, setting.key,
                        "is not part of the cluster; expected a key such as "
                        "cluster.levels.leaf.bandwidth");
        }
    }
    calibration->base_tree = read_cluster_base(reader, settings, count, request->output);
    calibration->base_text = yaml_line(reader, calibration->base_tree);
    Node *base = node_copy(reader, calibration->base_tree, 0);
    read_cluster(reader, resolve(reader, base, PRESET_CLUSTER, "cluster"), &calibration->base);
    calibration->fitted = calibration->base;
}

static void add_topology(Reader *reader, Request *request, const NodeTopology *next)
{
    const NodeTopology *first = &request->topology;
    if (first->gpus == 0) {
        request->topology = *next;
    } else if (first->gpus != next->gpus || first->fabric != next->fabric ||
               first->island != next->island || first->links != next->links ||
               first->nics != next->nics || first->near_nics != next->near_nics) {
        reader_fail(reader, next->origin, NULL,
                    "this node differs from the one at %s; expected nodes of one kind",
                    reader_place(reader, first->origin, NULL));
    }
}

static void check_not_output(Reader *reader, const Request *request, const char *path)
{
    if (request->output && path && same_file(path, request->output)) {
        reader_fail(reader, (Origin){.file = "-o"}, NULL,
                    "%.200s holds measurements; expected another file", request->output);
    }
}

/* A job's output may hold both a topology and benchmarks. */
static void read_measurements(Reader *reader, Request *request, const char *path)
{
    check_not_output(reader, request, path);
    LogText log = read_log_text(reader, path);
    *request->tables_end = read_nccl_tables(reader, &log);
    bool known = *request->tables_end != NULL;
    while (*request->tables_end) {
        request->tables_end = &(*request->tables_end)->next;
    }
    LogLine line = {0};
    for (NodeTopology topology; read_smi_topology(reader, &log, &line, &topology); known = true) {
        add_topology(reader, request, &topology);
    }
    if (!known) {
        log.origin.line = log.origin.column = 1;
        reader_fail(reader, log.origin, NULL,
                    "%s; expected the output of nccl-tests, rccl-tests or `nvidia-smi topo -m`%s",
                    *log.text ? "holds no measurements" : "is empty",
                    strstr(log.text, "step_time") ? ", with step times after --runs" : "");
    }
}

void run_calibration(Call *call)
{
    Reader *reader = call->reader;
    const char *collective = call_option(call, "--collective");
    const char *runs = call_option(call, "--runs");
    Request request = {.output = call_option(call, "--output"),
                       .tables_end = &request.tables,
                       .hints.op = collective ? op_named(collective) : OP_COUNT};
    if (collective && request.hints.op == OP_COUNT) {
        refuse_value(call, "--collective", collective,
                     "expected all_reduce, all_gather, reduce_scatter, all_to_all or send_recv");
    }
    int file_count;
    const char **files = call_values(call, "--file", &file_count);
    if (file_count == 0 && !runs) {
        refuse_missing(call, "calibrate",
                       "FILE is missing; expected the output of nccl-tests, rccl-tests or "
                       "`nvidia-smi topo -m`, or --runs FILE");
    }
    Calibration *calibration = reader_take(reader, sizeof *calibration);
    calibration->call = call;
    calibration->reader = reader;
    read_settings(calibration, &request);
    study_latencies(calibration);
    check_not_output(reader, &request, runs);
    for (int i = 0; i < file_count; i++) {
        read_measurements(reader, &request, files[i]);
    }
    if (file_count > 0 && calibration->base.torus.dimensions) {
        refuse(
            call, "--cluster",
            "%s is a torus, which NCCL does not run on; expected a cluster of GPUs, or only --runs",
            calibration->base.name);
    }
    if (request.topology.gpus > 0) {
        calibrate_node(calibration, &request.topology);
    }
    if (request.tables) {
        calibrate_links(calibration, request.tables, request.hints, request.per_domain);
    }
    if (runs) {
        calibrate_steps(calibration);
    }
    for (int i = 0; i < calibration->sweep_count; i++) {
        const Sweep *sweep = &calibration->sweeps[i];
        const Cluster *fitted = &calibration->fitted;
        int last = sweep->count - 1;
        calibration->sweep_outcomes[i] = (SweepOutcome){
            .error_before = sweep_error(&calibration->base, sweep),
            .error_after = sweep_error(fitted, sweep),
            .smallest_s = sweep_cost(fitted, sweep, 0).time_s,
            .largest_s = sweep_cost(fitted, sweep, last).time_s,
            .ideal_s = sweep_ideal_cost(fitted, sweep, last).time_s,
            .bus_bytes = sweep->bytes[last] * bus_bandwidth_factor(sweep->op, sweep->span.members),
        };
    }
    call_finish(call, RESULT_CALIBRATION, calibration);
}
