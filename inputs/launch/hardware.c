/* The cluster and the devices: from flags, from the launcher and Slurm's options, or from hints. */
#include "costmodel/hardware/placement.h"
#include "inputs/job/job_file.h"
#include "inputs/job/sections.h"
#include "inputs/launch/import.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* As option_value(), of the launcher and the commands that started it. NULL if it is unknown. */
static const char *launcher_value(const Import *import, const char *option, const char *letter)
{
    for (const ShellCommand *command = import->command; command; command = command->parent) {
        Words words = command->words;
        words.count =
            command == import->command && import->program > 0 ? import->program : words.count;
        const char *value = option_value(&words, option, letter);
        if (value) {
            return value;
        }
    }
    return NULL;
}

/* 0 if it is no plain count. Of a range such as 1:4 or gpu:8, the last part. */
static double count_of(const char *text)
{
    text = !text ? "" : strrchr(text, ':') ? strrchr(text, ':') + 1 : text;
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits < 10 && !text[digits] ? strtod(text, NULL) : 0;
}

/* The launcher's option if it has it, or else the variable that Slurm sets. */
static double launched(const Import *import, const char *option, const char *letter,
                       const char *variable)
{
    const char *value = launcher_value(import, option, letter);
    return count_of(value ? value : variable_text(import->variables, variable));
}

/* An export cannot give torchrun one count for hosts that differ, so its comment has the total. */
static double devices_on_hosts(const Import *import, double nodes, double usual)
{
    const Node *hint = import->hints ? node_get(import->hints, "devices") : NULL;
    double hinted = count_of(hint ? hint->text : NULL);
    return hinted > (nodes - 1) * usual && hinted <= nodes * usual ? hinted : nodes * usual;
}

/* torchrun and deepspeed start several processes on a node; srun and mpirun, one for each task. */
double launched_devices(const Import *import)
{
    double nodes = launched(import, "--nodes", "-N", "SLURM_NNODES");
    double tasks_per_node = launched(import, "--ntasks-per-node", NULL, "SLURM_NTASKS_PER_NODE");
    double gpus_per_task = launched(import, "--gpus-per-task", NULL, "SLURM_GPUS_PER_TASK");
    double gpus = launched(import, "--gpus-per-node", NULL, "SLURM_GPUS_ON_NODE");
    gpus = gpus > 0 ? gpus : fmax(1, tasks_per_node) * gpus_per_task;
    double usual = gpus > 0 ? gpus : import->known.cluster.host.devices;
    const char *per_node = launcher_value(import, "--nproc-per-node", NULL);
    const char *node_count = launcher_value(import, "--nnodes", NULL);
    if (per_node || node_count) {
        double processes = per_node ? count_of(per_node) : 1;
        nodes = node_count ? count_of(node_count) : 1;
        return processes > 0 ? nodes * processes : devices_on_hosts(import, nodes, usual);
    }
    if (launcher_value(import, "--num-gpus", NULL)) {
        node_count = launcher_value(import, "--num-nodes", NULL);
        return (node_count ? count_of(node_count) : 1) *
               count_of(launcher_value(import, "--num-gpus", NULL));
    }
    double tasks = count_of(launcher_value(import, "-np", NULL));
    tasks = tasks > 0 ? tasks : count_of(launcher_value(import, "--ntasks", "-n"));
    tasks = tasks > 0 ? tasks : nodes * tasks_per_node;
    tasks = tasks > 0 ? tasks : count_of(variable_text(import->variables, "SLURM_NTASKS"));
    double devices = tasks > nodes ? tasks : launched(import, "--gpus", "-G", "SLURM_GPUS");
    devices = devices > 0 ? devices : nodes * usual;
    devices = devices > 0 ? devices : count_of(variable_text(import->variables, "WORLD_SIZE"));
    return devices > 0 ? devices : count_of(variable_text(import->variables, "NGPU"));
}

/* A word in sbatch's GPU type, and its cluster. The first that matches counts. */
static const char *const GPU_CLUSTERS[][2] = {{"gb200", "gb200-nvl72"},
                                              {"gb300", "gb300-nvl72"},
                                              {"gh200", "gh200-alps"},
                                              {"h100", "dgx-h100"},
                                              {"h200", "dgx-h200"},
                                              {"h800", "h800"},
                                              {"h20", "h20"},
                                              {"a10080gbpcie", "a100-pcie"},
                                              {"a100pcie", "a100-pcie"},
                                              {"a100", "dgx-a100"},
                                              {"a800", "a800"},
                                              {"b200", "dgx-b200"},
                                              {"b300", "dgx-b300"},
                                              {"mi250", "mi250x"},
                                              {"mi300x", "mi300x"},
                                              {"mi325", "mi325x"},
                                              {"mi350", "mi350x"},
                                              {"mi355", "mi355x"},
                                              {"l40s", "l40s"},
                                              {"4090", "rtx-4090"},
                                              {"5090", "rtx-5090"},
                                              {"a6000", "rtx-a6000"},
                                              {"pro6000", "rtx-pro-6000"}};

/* Sites write one type as A100-PCIe, a100_pcie or a100pcie. NULL for an unknown one. */
static const char *cluster_of_gpu(Reader *reader, const char *type)
{
    char *plain = reader_take(reader, strlen(type) + 1);
    for (char *out = plain; *type; type++) {
        if (isalnum((unsigned char)*type)) {
            *out++ = (char)tolower((unsigned char)*type);
        }
    }
    for (size_t i = 0; i < sizeof GPU_CLUSTERS / sizeof *GPU_CLUSTERS; i++) {
        if (strstr(plain, GPU_CLUSTERS[i][0])) {
            return GPU_CLUSTERS[i][1];
        }
    }
    return NULL;
}

/* A TPU slice, as xpk and MaxText name it; or the GPU that sbatch asks for. */
static void find_cluster(Import *import)
{
    const Option *topology = option_peek(import, "compile_topology");
    const char *slice = topology ? topology->value : NULL;
    slice = slice && *slice ? slice : launcher_value(import, "--tpu-type", NULL);
    slice = slice ? slice : launcher_value(import, "--device-type", NULL);
    Notes *notes = inner_notes(import->reader);
    if (slice && strchr("vt", *slice) && !strpbrk(slice, "/.") && !find_mark(slice) &&
        read_hardware(
            &(JobSource){.settings = &(Setting){"cluster", slice, ""}, .setting_count = 1},
            &import->known, notes)) {
        pin(import, "cluster", NULL, slice);
        option_find(import, "compile_topology");
        return;
    }
    const char *type = variable_text(import->variables, "SLURM_GPU_TYPE");
    const char *cluster = type ? cluster_of_gpu(import->reader, type) : NULL;
    if (cluster) {
        pin(import, "cluster", NULL, cluster);
        remark(import, true,
               "The cluster is taken to be %s, as sbatch asks for %.40s; --cluster names another.",
               cluster, type);
    }
}

/* Reads the job's cluster, with a setting for the devices and a layout; either may be NULL. */
static bool try_hardware(Import *import, const Setting *devices, const Node *layout, Job *job)
{
    Reader *reader = import->reader;
    JobFile file = {.tree = node_new(reader, NODE_MAP, import->job->origin)};
    node_append(file.tree, "cluster", node_copy(reader, node_get(import->job, "cluster"), 0));
    if (layout) {
        node_append(file.tree, "layout", node_copy(reader, layout, 0));
    }
    JobSource source = {.file = &file, .settings = devices, .setting_count = devices != NULL};
    return read_hardware(&source, job, inner_notes(reader));
}

/* Returns the chips of a slice that names the cluster, or 0. */
static int read_known_cluster(Import *import)
{
    Job *job = reader_take(import->reader, sizeof *job);
    import->known = (Job){0};
    if (!node_get(import->job, "cluster")) {
        return 0;
    }
    bool named = try_hardware(import, NULL, NULL, job);
    Setting any = {"devices.max", reader_format(import->reader, "%d", MAX_DEVICES), ""};
    /* A cluster that cannot be read is refused when the whole job is checked. */
    if (named || try_hardware(import, &any, NULL, job)) {
        import->known.cluster = job->cluster;
    }
    return named ? job->devices.max : 0;
}

static void read_given_devices(Import *import, const Setting *given)
{
    Notes *notes = inner_notes(import->reader);
    Job *job = reader_take(import->reader, sizeof *job);
    const Setting *cluster = find_setting(import, "cluster");
    /* A slice's name brings its own cluster. Any cluster serves to read a number. */
    const Setting settings[] = {*given,
                                cluster ? *cluster : (Setting){"cluster", "dgx-h100", given->flag}};
    bool slice = count_of(given->value) == 0 && strchr(given->value, '-') &&
                 read_hardware(&(JobSource){.settings = settings, .setting_count = cluster ? 2 : 1},
                               job, notes);
    if (slice && !import->known.cluster.level_count) {
        import->known.cluster = job->cluster;
        pin(import, "cluster", NULL, job->cluster.name);
    }
    const Node *node = node_get(import->job, "devices");
    import->config.devices =
        slice ? job->devices.max : read_whole(import->reader, node, UNIT_NONE, 1, MAX_DEVICES);
    import->devices_given = true;
}

/* For a count that came from the launcher. */
static void report_unsure_devices(Import *import)
{
    const char *per_node = launcher_value(import, "--nproc-per-node", NULL);
    const char *mark = per_node ? find_mark(per_node) : NULL;
    report_doubts(import, LAUNCHED_DEVICES);
    if (mark && import->config.devices > 0 && !node_get(import->hints, "devices")) {
        const Shell *shell = import->trace->shell;
        remark(import, true,
               "The processes on a node depend on %s (%s), and are taken to be one for each GPU; "
               "--devices gives another total.",
               mark_reason(shell, mark), mark_place(shell, mark));
    }
}

void read_launch_hardware(Import *import)
{
    if (!node_get(import->job, "cluster")) {
        find_cluster(import);
    }
    apply_flags(import, "cluster");
    int slice_chips = read_known_cluster(import);
    const Setting *given = find_setting(import, "devices");
    double slices = count_of(launcher_value(import, "--num-slices", NULL));
    const Node *hinted = node_get(import->hints, "devices");
    if (import->framework == &MAXTEXT_FRAMEWORK) {
        slices =
            fmax(slices, option_whole(import, "compile_topology_num_slices", -1, MAX_DEVICES, -1));
        slices = fmax(slices, option_whole(import, "num_slices", -1, MAX_DEVICES, -1));
    }
    const double counts[] = {option_whole(import, "world_size", 1, MAX_DEVICES, 0),
                             slice_chips * fmax(1, slices),
                             floor(option_number(import, "num_target_devices", 1, MAX_DEVICES, 0) /
                                   devices_per_chip(import)),
                             import->known.cluster.torus.dimensions ? 0 : launched_devices(import),
                             count_of(hinted ? hinted->text : NULL)};
    for (size_t i = 0; i < sizeof counts / sizeof *counts && !import->config.devices; i++) {
        import->config.devices = counts[i] <= MAX_DEVICES ? (int)counts[i] : 0;
    }
    if (given && strcmp(given->value, "null") != 0) {
        apply_flags(import, "devices");
        read_given_devices(import, given);
    } else {
        report_unsure_devices(import);
    }
}

void fit_devices(Import *import, double multiple, bool exactly)
{
    ParallelConfig *config = &import->config;
    if (multiple > MAX_DEVICES) {
        reader_fail(import->reader, import->origin, NULL,
                    "the degrees need %.0f devices; expected at most %d", multiple, MAX_DEVICES);
    }
    bool fits = exactly ? config->devices == multiple : config->devices % (int)multiple == 0;
    const char *need =
        reader_format(import->reader, "%s%.0f", exactly ? "" : "a multiple of ", multiple);
    if (!fits && import->devices_given) {
        reader_fail(import->reader, (Origin){.file = find_setting(import, "devices")->flag},
                    "devices", "%d does not suit the degrees in the file; expected %s",
                    config->devices, need);
    }
    if (!fits && config->devices > 0) {
        remark(import, true,
               "The degrees need %s devices, and there are %d, so the file could not run as it is. "
               "The job takes %.0f%s.",
               need, config->devices, multiple, exactly ? "" : "; --devices gives more");
    }
    config->devices = fits ? config->devices : (int)multiple;
    config->dp = config->devices / config->tp / config->cp / config->pp;
    if (config->devices > 0) {
        pin_whole(import, "devices", NULL, config->devices);
    } else {
        note_missing(import, "the number of devices", "--devices");
    }
}

void pin_sharding(Import *import, int zero, const char *option, int replicas,
                  const char *replica_option)
{
    ParallelConfig *config = &import->config;
    const Setting *given = find_setting(import, "layout.zero");
    config->zero = given ? (int)count_of(given->value) : zero;
    config->shard = config->zero == 0 ? 1 : config->dp * config->cp / replicas;
    pin_whole(import, "layout.zero", option, zero);
    if (config->zero > 0 && config->dp * config->cp % replicas != 0) {
        option_fail(import, replica_option,
                    "%d does not divide dp x cp, which is %d; expected a divisor", replicas,
                    config->dp * config->cp);
    }
    if (config->zero > 0 && replicas == 1) {
        pin(import, "layout.shard", NULL, "all");
    } else if (config->zero > 0 && config->devices > 0) {
        pin_whole(import, "layout.shard", replica_option, config->shard);
    } else if (config->zero > 0) {
        note_missing(import,
                     reader_format(import->reader, "the shards of each of %d replicas", replicas),
                     "--shard");
    }
}

bool hints_match_degrees(Import *import)
{
    Reader *reader = import->reader;
    const Node *layout = node_get(import->hints, "layout");
    const Node *devices = node_get(import->hints, "devices");
    if (!layout || !node_get(import->job, "cluster")) {
        return false;
    }
    Job *job = reader_take(reader, sizeof *job);
    bool placed =
        devices && count_of(devices->text) == import->config.devices &&
        try_hardware(import,
                     &(Setting){"devices", reader_format(reader, "%d", import->config.devices), ""},
                     layout, job);
    for (LayoutKey key = KEY_TP; key <= KEY_SHARD && placed; key++) {
        placed = job_allows(job, key, config_value(&import->config, key));
    }
    if (placed) {
        import->known.pins = job->pins;
    } else {
        remark(import, true,
               "The `# meshplan:` comments place other degrees or devices than the job has, so "
               "their placement is left out.");
    }
    return placed;
}

void pin_hinted_placement(Import *import)
{
    if (!hints_match_degrees(import)) {
        return;
    }
    const Node *layout = node_get(import->hints, "layout");
    const Node *order = node_get(node_get(import->job, "layout"), "order");
    const Pins *pins = &import->known.pins;
    GroupSizes sizes = config_groups(&import->config, &import->known.model);
    if (pins->has_order && !orders_agree(&sizes, pins->order, read_order(import->reader, order))) {
        remark(import, true,
               "The `# meshplan:` comments have another rank order than the options, so their "
               "placement is left out.");
        return;
    }
    for (const Node *node = layout->first; node; node = node->next) {
        if (strcmp(node->key, "order") != 0 && node->kind != NODE_NULL) {
            apply_value(import->reader, import->job,
                        reader_format(import->reader, "layout.%s", node->key),
                        node_copy(import->reader, node, 0));
        }
    }
}
