#include "inputs/job/job_file.h"

#include "costmodel/hardware/grid.h"
#include "costmodel/integers.h"
#include "costmodel/software/slow_settings.h"
#include "inputs/job/key_rows.h"
#include "inputs/job/last_job.h"
#include "inputs/job/saved_report.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"

#include <string.h>
#include <strings.h>

/* The estimate of the peak is good to a few percent, and a false "fits" crashes a job. */
#define DEFAULT_MEMORY_MARGIN 0.03

const Field JOB_FIELDS[] = {
    {"model", FORM("model")},
    {"cluster", FORM("cluster")},
    {"devices", FORM("devices")},
    {"software", FORM("software")},
    {"training", FORM("training")},
    {"serving", FORM("serving")},
    {"layout", FORM("layout")},
    {KEY(Job, memory_margin), SHARE(0, 0.9), .about = "Memory that must stay free; 3% by default."},
    {"objective", ONE_OF(OBJECTIVE_NAMES)},
    {KEY(Job, slow_settings), SOME_OF(SLOW_SETTING_NAMES),
     .about = "Settings of a run that are known to be slow. They explain it, and are not priced."},
    {"name", TEXT},
    {"base", TEXT, .about = "Another job file to start from."},
    {0},
};

typedef enum { WHOLE_JOB, HARDWARE_ALONE, MODEL_ALONE } JobPart;

typedef struct {
    const JobSource *source;
    JobPart part;
    Job *job;
} Request;

/* It replaces the job's devices, and must not be taken for a factor of --devices. */
static Setting count_nodes_alone(Reader *reader, const JobSource *source, Setting nodes)
{
    Origin origin = {.file = nodes.flag, .folder = ""};
    for (int i = 0; i < source->setting_count; i++) {
        if (strcmp(source->settings[i].flag, "--devices") == 0) {
            reader_clash(reader, origin, NULL,
                         "stands beside --devices; expected only one of them");
        }
    }
    Node *count = node_scalar(reader, nodes.value, origin);
    count->path = nodes.key;
    int hosts = read_whole(reader, count, UNIT_NONE, 1, MAX_DEVICES);
    return (Setting){"devices", reader_format(reader, "{nodes: %d}", hosts), nodes.flag};
}

/* Both kinds of job take --precision and --image-tokens. */
static void apply_settings(Reader *reader, Node *root, const JobSource *source)
{
    bool serves = node_get(root, "serving") != NULL;
    for (int i = 0; i < source->setting_count; i++) {
        serves |= starts_with(source->settings[i].key, "serving");
    }
    for (int i = 0; i < source->setting_count; i++) {
        Setting setting = source->settings[i];
        if (serves && strcmp(setting.flag, "--precision") == 0) {
            setting.key = "serving.precision";
        } else if (serves && strcmp(setting.flag, "--image-tokens") == 0) {
            setting.key = "serving.image_tokens";
        } else if (strcmp(setting.flag, "--lora") == 0 && setting.value[0] == '{') {
            setting.key = "training.lora";
        } else if (strcmp(setting.flag, "--nodes") == 0) {
            setting = count_nodes_alone(reader, source, setting);
        }
        apply_setting(reader, root, &setting);
    }
    if (source->cluster) {
        apply_value(reader, root, "cluster", node_copy(reader, source->cluster, 0));
    }
    tree_name_paths(reader, root, "");
}

static const Origin COMMAND_LINE = {.file = "command line", .folder = ""};

static JobFile parse_job_or_report(Reader *reader, const TextFile *file, bool has_lines)
{
    Node *saved = parse_saved_report(reader, file);
    return (JobFile){saved ? saved : parse_yaml(reader, file, has_lines), saved != NULL};
}

JobFile parse_job_text(Reader *reader, const TextFile *file)
{
    return parse_job_or_report(reader, file, true);
}

JobFile parse_generated_job(Reader *reader, const char *path, const char *text)
{
    TextFile file = text_in_memory(reader, text, path ? path : "<job>");
    return parse_job_or_report(reader, &file, false);
}

JobFile parse_job_file(Reader *reader, const char *path, const char *text)
{
    TextFile file = text ? text_in_memory(reader, text, path ? path : "<job>")
                         : read_text_file(reader, path, COMMAND_LINE, "job");
    return parse_job_text(reader, &file);
}

/* A tree of the reading's own, since overlays change it. */
static Node *job_tree(Reader *reader, const JobSource *source)
{
    JobFile file =
        source->file ? *source->file : parse_job_file(reader, source->path, source->text);
    return file.is_report ? job_of_report(reader, file.tree, source->report_rank)
           : source->file ? node_copy(reader, file.tree, 0)
                          : file.tree;
}

Node *flatten_job(Reader *reader, const JobSource *source)
{
    Node *root = node_new(reader, NODE_EMPTY, COMMAND_LINE);
    if (source->file || source->text || source->path) {
        root = job_tree(reader, source);
        if (root->kind == NODE_EMPTY && source->setting_count == 0) {
            node_fail(reader, root,
                      "is empty; expected a job with model, cluster, devices and training");
        }
    }
    if (root->kind > NODE_NULL && root->kind != NODE_MAP) {
        node_fail(reader, root,
                  "is not a job; expected a mapping with model, cluster, devices and training");
    }
    root->kind = NODE_MAP;
    if (node_get(root, "model_type") || node_get(root, "architectures")) {
        node_fail(reader, root, "is a model's config.json, not a job; expected it after --model");
    }
    root = resolve(reader, root, PRESET_JOB, "");
    apply_settings(reader, root, source);
    return root;
}

static Node *load_job(Reader *reader, const JobSource *source, Job *job)
{
    Node *root = flatten_job(reader, source);
    const Node *serving = node_get(root, "serving");
    if (serving && node_get(root, "training")) {
        reader_clash(reader, serving->key_origin, serving->path,
                     "stands beside training, from %s; expected only one of them",
                     reader_place(reader, node_get(root, "training")->origin, NULL));
    }
    job->memory_margin = DEFAULT_MEMORY_MARGIN;
    read_fields(reader, root, JOB_FIELDS, job);
    if (node_get(root, "name")) {
        read_text(reader, node_get(root, "name"));
    }
    return root;
}

static Node *section(Reader *reader, const Node *root, PresetKind kind, const char *expected)
{
    require_key(reader, root, PRESET_KEYS[kind], expected);
    return resolve(reader, node_get(root, PRESET_KEYS[kind]), kind, PRESET_KEYS[kind]);
}

/* A TPU slice's name, such as v5p-1024, gives a preset and a number of chips: the preset's
 * `slice_names` maps each prefix to the units that it counts in one chip. Returns the chips, or 0.
 */
static int read_slice_name(Reader *reader, const Node *node, const Preset **found)
{
    const char *dash = node && node->kind == NODE_SCALAR ? strrchr(node->text, '-') : NULL;
    if (!dash || !dash[1] || strspn(dash + 1, "0123456789") != strlen(dash + 1)) {
        return 0;
    }
    const char *start =
        node->text + (strncasecmp(node->text, "tpu-", 4) == 0 && dash > node->text + 3 ? 4 : 0);
    const char *prefix = reader_format(reader, "%.*s", (int)(dash - start), start);
    for (const Preset *preset = PRESETS; preset->name; preset++) {
        const Node *names = strstr(preset->text, "slice_names")
                                ? node_get(preset_tree(reader, preset), "slice_names")
                                : NULL;
        for (const Node *name = names ? names->first : NULL; name; name = name->next) {
            if (name_index(NAMES(name->key), prefix) != 0) {
                continue;
            }
            Node count = *node;
            count.text = dash + 1;
            int units = read_whole(reader, &count, UNIT_NONE, 1, MAX_DEVICES);
            int per_chip = read_whole(reader, name, UNIT_NONE, 1, 16);
            if (units % per_chip != 0) {
                node_clash(reader, node,
                           "%.60s is no whole number of chips; expected a multiple of %d cores",
                           node->text, per_chip);
            }
            *found = preset;
            return units / per_chip;
        }
    }
    return 0;
}

/* Turns slice names under `cluster` and `devices` into what they stand for. Returns the
 * preset that the name under `devices` belongs to, or NULL. */
static const Preset *expand_slice_names(Reader *reader, Node *root)
{
    const Preset *counted = NULL;
    Node *cluster = node_get(root, "cluster");
    Node *names[] = {node_get(root, "devices"),
                     node_get(cluster, "base") ? node_get(cluster, "base") : cluster};
    for (int i = 0; i < 2; i++) {
        const Preset *preset = NULL;
        int chips = read_slice_name(reader, names[i], &preset);
        if (chips == 0) {
            continue;
        }
        const char *count = reader_format(reader, "%d", chips);
        Origin origin = names[i]->origin;
        names[i]->text = i == 0 ? count : preset->name;
        if (!node_get(root, i == 0 ? "cluster" : "devices")) {
            apply_value(reader, root, i == 0 ? "cluster" : "devices",
                        node_scalar(reader, i == 0 ? preset->name : count, origin));
        }
        if (i == 1) {
            apply_value(reader, root, "cluster.levels.ici.size",
                        node_scalar(reader, count, origin));
        } else {
            counted = preset;
        }
    }
    tree_name_paths(reader, root, "");
    return counted;
}

/* Generations count differently, so another's slice name would give the wrong chips. */
static void check_slice_generation(Reader *reader, const Node *devices, const Preset *counted,
                                   const Node *cluster)
{
    const Node *prefix = node_get(preset_tree(reader, counted), "slice_names")->first;
    if (!node_get(node_get(cluster, "slice_names"), prefix->key)) {
        node_clash(reader, devices,
                   "names a slice of %s, which is not the cluster; expected a number of devices",
                   counted->name);
    }
}

/* The nearest count, going by `step`, that the cluster can hold; 0 if there is none close. */
static int nearest_count(const Job *job, int step)
{
    Grid grids[MAX_GRIDS];
    for (int devices = job->devices.max + step, tries = 0;
         devices > 0 && devices <= MAX_DEVICES && tries < 256; devices += step, tries++) {
        if (job_grids(job, devices, grids) > 0) {
            return devices;
        }
    }
    return 0;
}

/* `layout.per_domain` can leave a part of each host unused. */
static void read_devices(Reader *reader, const Node *node, const Node *per_domain, Job *job)
{
    Range *devices = &job->devices;
    if (node_get(node, "nodes")) {
        check_keys(reader, node, NAMES("nodes"));
        const Host *host = &job->cluster.host;
        int hosts =
            read_whole(reader, node_get(node, "nodes"), UNIT_NONE, 1, MAX_DEVICES / host->devices);
        int each = hosts > 1 && host->vm_devices ? host->vm_devices : host->devices;
        if (per_domain && per_domain->kind == NODE_SCALAR) {
            each = int_min(each, read_whole(reader, per_domain, UNIT_NONE, 1, MAX_DEVICES));
        }
        devices->min = devices->max = hosts * each;
    } else if (node->kind == NODE_MAP) {
        check_keys(reader, node, NAMES("min", "max", "nodes"));
        devices->max =
            read_whole(reader, require_key(reader, node, "max", "the most devices to use"),
                       UNIT_NONE, 1, MAX_DEVICES);
        devices->min = node_get(node, "min")
                           ? read_whole(reader, node_get(node, "min"), UNIT_NONE, 1, devices->max)
                           : 1;
    } else {
        devices->min = devices->max = read_whole(reader, node, UNIT_NONE, 1, MAX_DEVICES);
    }
    int capacity = cluster_capacity(&job->cluster);
    if (devices->min > capacity) {
        node_clash(reader, node,
                   "%d is more than %s holds; expected at most %d, or a larger outermost level",
                   devices->min, job->cluster.name, capacity);
    }
    devices->max = devices->max < capacity ? devices->max : capacity;
    Grid grids[MAX_GRIDS];
    if (devices->min == devices->max && job_grids(job, devices->max, grids) == 0) {
        int below = nearest_count(job, -1);
        int above = nearest_count(job, 1);
        node_clash(reader, node, "%d is no whole number of the slices that %s offers; expected %s",
                   devices->max, job->cluster.name,
                   below && above ? reader_format(reader, "a count such as %d or %d", below, above)
                   : below || above ? reader_format(reader, "a count such as %d", below + above)
                                    : "a multiple of the slice's size");
    }
}

/* Returns the cluster's flattened mapping. */
static const Node *read_cluster_and_devices(Reader *reader, Node *root, Job *job)
{
    const Preset *counted = expand_slice_names(reader, root);
    Node *cluster =
        section(reader, root, PRESET_CLUSTER,
                "a preset such as dgx-h100, or a file (--cluster; see `meshplan list`)");
    read_cluster(reader, cluster, &job->cluster);
    if (counted) {
        check_slice_generation(reader, node_get(root, "devices"), counted, cluster);
    }
    read_devices(reader,
                 require_key(reader, root, "devices", "the number of accelerators (--devices)"),
                 node_get(node_get(root, "layout"), "per_domain"), job);
    return cluster;
}

/* A mapping without a base starts from the cluster's usual profile. */
static Node *software_section(Reader *reader, const Node *root, const Node *cluster, const Job *job)
{
    Node *usual = node_get(cluster, "software");
    usual = usual ? usual
                  : node_scalar(reader, job->cluster.torus.dimensions ? "maxtext" : "megatron",
                                cluster->origin);
    Node *own = node_get(root, "software");
    Node *flat =
        resolve(reader, own ? own : node_copy(reader, usual, 0), PRESET_SOFTWARE, "software");
    if (node_get(flat, "engine") && !node_get(flat, "tuning")) {
        node_clash(
            reader, own ? own : usual,
            "is a serving engine; expected a job with serving in the place of training, or a "
            "framework such as megatron");
    }
    bool whole = node_get(flat, "newest_year") != NULL;
    reader->notes->usual_software = !(own && whole) && !node_get(cluster, "software");
    flat =
        whole ? upgrade_profile(reader, flat) : resolve_over(reader, usual, flat, PRESET_SOFTWARE);
    settle_launch_rules(reader, flat);
    return flat;
}

/* Puts the profile under all that the job's `software` starts from, once that needs no file. */
static void start_software_from(Reader *reader, Node *root, const char *profile)
{
    Node *name = node_scalar(reader, profile, root->origin);
    Node *lowest = node_get(root, "software");
    while (node_get(lowest, "base")) {
        lowest = node_get(lowest, "base");
    }
    node_set(lowest ? lowest : root, lowest ? "base" : "software", name);
    tree_name_paths(reader, root, "");
}

/* Every engine starts from the usual one. */
static Node *engine_section(Reader *reader, const Node *root)
{
    Node *usual = node_scalar(reader, "vllm", root->origin);
    Node *own = node_get(root, "software");
    Node *flat =
        resolve(reader, own ? own : node_copy(reader, usual, 0), PRESET_SOFTWARE, "software");
    if (own && node_get(flat, "tuning") && !node_get(flat, "engine")) {
        node_clash(reader, own,
                   "only trains; expected vllm, sglang, trtllm or generic for a serving job");
    }
    return resolve_over(reader, usual, flat, PRESET_SOFTWARE);
}

static void read_model_section(Reader *reader, const Node *root, Job *job)
{
    const char *expected =
        "a preset such as llama3-70b, or a config.json (--model; see `meshplan list`)";
    read_model(reader, section(reader, root, PRESET_MODEL, expected), &job->model);
}

static void read_serving_job(Reader *reader, Node *root, Job *job)
{
    read_model_section(reader, root, job);
    read_cluster_and_devices(reader, root, job);
    const Node *objective = node_get(root, "objective");
    const Node *layout = node_get(root, "layout");
    read_engine(reader, engine_section(reader, root), job);
    read_serving(reader, node_get(root, "serving"), layout, job);
    if (objective) {
        job->objective =
            (Objective)read_name(reader, objective, OBJECTIVE_NAMES, ~(1U << OBJECTIVE_GOODPUT));
    }
    if (layout) {
        read_serving_layout(reader, layout, job);
    }
}

/* All but its layout. */
static void read_training_job(Reader *reader, Node *root, Job *job)
{
    JobDescription description;
    describe_job(root, &description);
    if (recall_job(&description, job, reader->notes)) {
        return;
    }
    read_model_section(reader, root, job);
    const Node *cluster = read_cluster_and_devices(reader, root, job);
    const char *expected = "sequence and global_batch (--sequence, --global-batch), or serving";
    read_software(reader, software_section(reader, root, cluster, job), job);
    read_training(reader, require_key(reader, root, "training", expected), job);
    read_objective(reader, root, cluster, job);
    remember_job(&description, job, reader->notes);
}

static void read_request(Reader *reader, void *argument)
{
    const Request *request = argument;
    Job *job = memset(request->job, 0, sizeof *job);
    Node *root = load_job(reader, request->source, job);
    if (request->part == MODEL_ALONE) {
        read_model_section(reader, root, job);
        return;
    }
    if (request->part == HARDWARE_ALONE) {
        read_cluster_and_devices(reader, root, job);
    } else {
        make_self_contained(reader, root);
        if (request->source->software) {
            start_software_from(reader, root, request->source->software);
        }
        if (request->source->whole_json) {
            *request->source->whole_json = job_tree_json(reader, root);
        }
        if (node_get(root, "serving")) {
            read_serving_job(reader, root, job);
            return;
        }
        read_training_job(reader, root, job);
    }
    if (node_get(root, "layout")) {
        read_layout(reader, node_get(root, "layout"), job);
    }
}

bool read_job(const JobSource *source, Job *job, Notes *notes)
{
    return reader_run(notes, read_request, &(Request){source, WHOLE_JOB, job});
}

bool read_hardware(const JobSource *source, Job *job, Notes *notes)
{
    return reader_run(notes, read_request, &(Request){source, HARDWARE_ALONE, job});
}

bool read_model_alone(const JobSource *source, Model *model, Notes *notes)
{
    Job job = {0};
    bool read = reader_run(notes, read_request, &(Request){source, MODEL_ALONE, &job});
    *model = job.model;
    return read;
}
