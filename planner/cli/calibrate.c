#include "planner/analysis/calibrate/stages.h"

#include "inputs/job/cluster_text.h"
#include "inputs/syntax/yaml_writer.h"
#include "planner/cli/commands.h"
#include "planner/cli/output.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const Origin COMMAND = {.file = "calibrate", .folder = ""};

typedef struct {
    const Arguments *arguments;
    Status status;
    NcclHints hints;
    int per_domain;
    NcclTable *tables; /* of all the files */
    NcclTable *last_table;
    NodeTopology topology; /* gpus is 0 without one */
} Request;

static void flush_warnings(Notes *notes)
{
    print_warnings(notes);
    notes->warning_count = 0;
}

void calibration_warn(Calibration *calibration, Origin origin, const char *format, ...)
{
    Reader *reader = calibration->reader;
    char text[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    flush_warnings(reader->notes);
    notes_warn(reader->notes, "%s: %s", reader_place(reader, origin, NULL), text);
    flush_warnings(reader->notes);
}

void calibration_out_of_memory(const Calibration *calibration)
{
    reader_fail(calibration->reader, COMMAND, NULL, "out of memory");
}

/* The base's warnings have been given once already. */
static const char *read_quietly(Reader *reader, const char *text, Cluster *cluster)
{
    int warning_count = reader->notes->warning_count;
    const char *line = read_cluster_text(reader, text, cluster);
    reader->notes->warning_count = warning_count;
    return line;
}

const char *settle_calibration(Calibration *calibration)
{
    char *text = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&text, &length);
    bool complete = memory && write_calibrated_cluster(memory, calibration) && !ferror(memory);
    complete = memory && fclose(memory) == 0 && complete;
    const char *copy = complete ? reader_format(calibration->reader, "%s", text) : NULL;
    free(text);
    if (!copy) {
        calibration_out_of_memory(calibration);
    }
    return read_quietly(calibration->reader, copy, &calibration->fitted);
}

/* The base with `keys` laid over each of its levels. */
static Cluster probe(const Calibration *calibration, const char *keys)
{
    Reader *reader = calibration->reader;
    const char *text = reader_format(reader, "base: %s\nlevels:\n", calibration->base_text);
    for (int level = 0; level < calibration->base.level_count; level++) {
        text = reader_format(reader, "%s  - {name: %s, %s}\n", text,
                             yaml_scalar(reader, calibration->base.levels[level].name), keys);
    }
    Cluster cluster;
    read_quietly(reader, text, &cluster);
    return cluster;
}

static void study_latencies(Calibration *calibration)
{
    Cluster bare = probe(calibration, "latency: 0 s");
    Cluster slow = probe(calibration, "links: {latency: 10 s}");
    for (int level = 0; level < bare.level_count; level++) {
        calibration->distance_s[level] = bare.levels[level].latency_s;
        calibration->has_own_latency[level] = slow.levels[level].latency_s < 10;
    }
}

/* --devices and --per-domain describe the logs; every other setting must be of the cluster. */
static void read_settings(Calibration *calibration, Request *request)
{
    Reader *reader = calibration->reader;
    const Arguments *arguments = request->arguments;
    Setting settings[MAX_SETTINGS];
    int count = 0;
    for (int i = 0; i < arguments->setting_count; i++) {
        Setting setting = arguments->settings[i];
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
    const char *collective = own_value(arguments, "--collective");
    request->hints.op = collective ? op_named(collective) : OP_COUNT;
    calibration->base_text =
        read_cluster_base(reader, settings, count, arguments->output, &calibration->base);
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

static void check_not_output(Reader *reader, const Arguments *arguments, const char *path)
{
    if (arguments->output && path && same_file(path, arguments->output)) {
        reader_fail(reader, (Origin){.file = "-o"}, NULL,
                    "%.200s holds measurements; expected another file", arguments->output);
    }
}

/* A job's output may hold both a topology and benchmarks. */
static void read_measurements(Reader *reader, Request *request, const char *path)
{
    check_not_output(reader, request->arguments, path);
    LogText log = read_log_text(reader, path);
    NcclTable *tables = read_nccl_tables(reader, &log);
    bool known = tables != NULL;
    *(request->last_table ? &request->last_table->next : &request->tables) = tables;
    for (; tables; tables = tables->next) {
        request->last_table = tables;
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

static void calibrate(Reader *reader, void *argument)
{
    Request *request = argument;
    const Arguments *arguments = request->arguments;
    Calibration *calibration = reader_take(reader, sizeof *calibration);
    calibration->reader = reader;
    read_settings(calibration, request);
    study_latencies(calibration);
    check_not_output(reader, arguments, own_value(arguments, "--runs"));
    for (int i = 0; i < arguments->operand_count; i++) {
        read_measurements(reader, request, arguments->operands[i]);
    }
    if (arguments->operand_count > 0 && calibration->base.torus.dimensions) {
        reader_fail(
            reader, (Origin){.file = "--cluster"}, NULL,
            "%s is a torus, which NCCL does not run on; expected a cluster of GPUs, or only "
            "--runs",
            calibration->base.name);
    }
    if (request->topology.gpus > 0) {
        calibrate_node(calibration, &request->topology);
    }
    if (request->tables) {
        calibrate_links(calibration, request->tables, request->hints, request->per_domain);
    }
    if (own_value(arguments, "--runs")) {
        calibrate_steps(calibration, own_value(arguments, "--runs"));
    }
    flush_warnings(reader->notes);
    if (!write_calibration_tables(stderr, calibration)) {
        calibration_out_of_memory(calibration);
    }
    request->status = write_output(arguments->output, write_calibrated_cluster, calibration);
}

static Status run_calibrate(const Arguments *arguments)
{
    const char *collective = own_value(arguments, "--collective");
    if (collective && op_named(collective) == OP_COUNT) {
        return refuse_value(
            "--collective", collective,
            "expected all_reduce, all_gather, reduce_scatter, all_to_all or send_recv");
    }
    if (arguments->operand_count == 0 && !own_value(arguments, "--runs")) {
        return complain(STATUS_BAD_INPUT,
                        "calibrate: FILE is missing; expected the output of nccl-tests, rccl-tests "
                        "or `nvidia-smi topo -m`, or --runs FILE");
    }
    if (arguments->format != FORMAT_TEXT) {
        return complain(STATUS_BAD_INPUT,
                        "--format: `meshplan calibrate` prints only YAML; expected no format");
    }
    Request request = {.arguments = arguments};
    Notes notes = {0};
    if (!reader_run(&notes, calibrate, &request)) {
        return complain(STATUS_BAD_INPUT, "%s", notes.error);
    }
    return request.status;
}

static const OwnFlag FLAGS[] = {
    {"--collective", "OP", "what a log measured, if its columns do not tell", false},
    {"--runs", "FILE", "measured step times: a YAML list of job and step_time", false},
    {0},
};

const Command CALIBRATE_COMMAND = {
    .name = "calibrate",
    .operands = "FILE...",
    .most_operands = MAX_OPERANDS,
    .takes = TAKES_CALIBRATE | TAKES_FILE,
    .flags = FLAGS,
    .run = run_calibrate,
    .summary = "print a cluster file fitted to measurements",
    .about = "Each FILE is the output of nccl-tests, rccl-tests or `nvidia-smi topo -m`, or - for "
             "standard input.",
    .examples = {{"Fit a preset to your own nodes and network",
                  "--cluster dgx-h100 topo.txt all_reduce.log -o my-cluster.yaml"}},
};
