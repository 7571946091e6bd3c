#include "inputs/job/job_file.h"
#include "inputs/job/sections.h"
#include "inputs/launch/import.h"
#include "inputs/syntax/log_text.h"
#include "inputs/syntax/names.h"

#include <stdlib.h>
#include <string.h>

const char *const LAUNCH_FRAMEWORK_NAMES[] = {"megatron",   "torchtitan", "maxtext",
                                              "accelerate", "deepspeed",  NULL};

static const Framework *const FRAMEWORKS[] = {&MEGATRON_FRAMEWORK, &TORCHTITAN_FRAMEWORK,
                                              &MAXTEXT_FRAMEWORK, &ACCELERATE_FRAMEWORK,
                                              &DEEPSPEED_FRAMEWORK};

enum { MAX_HINTS = 32, MOST_LISTED = 12 };

typedef struct {
    const LaunchSource *source;
    char *job;
} Request;

/* The model, the devices and the layout are held back, to be checked against the options. */
static Node *home_of_hint(Import *import, const char *key)
{
    const char *section = reader_format(import->reader, "%.*s", (int)strcspn(key, "."), key);
    return name_index(NAMES("model", "devices", "layout"), section) >= 0 ? import->hints
                                                                         : import->job;
}

void take_hints(Import *import, const Node *map)
{
    if (map->kind != NODE_MAP || node_count(map) > MAX_HINTS) {
        node_fail(import->reader, map, "meshplan: expected a mapping of at most %d keys of a job",
                  MAX_HINTS);
    }
    for (const Node *hint = map->first; hint; hint = hint->next) {
        apply_value(import->reader, home_of_hint(import, hint->key), hint->key,
                    node_copy(import->reader, hint, 0));
    }
}

/* `# meshplan: KEY=VALUE`, for what a framework's options cannot say. */
static void read_hints(Import *import, const TextFile *file)
{
    static const char lead[] = "# meshplan: ";

    Reader *reader = import->reader;
    int count = 0;
    for (const char *c = file->text; (c = strstr(c, lead));) {
        const char *start = c;
        c += strlen(lead);
        size_t length = strspn(c, "abcdefghijklmnopqrstuvwxyz_.");
        if (c[length] != '=' || (start > file->text && !strchr("\n \t", start[-1]))) {
            continue;
        }
        const char *place = reader_place(reader, origin_in_text(file, start), NULL);
        size_t end = strcspn(c, "\n");
        if (++count > MAX_HINTS || end > MAX_FILE_BYTES) {
            reader_fail(reader, origin_in_text(file, start), NULL,
                        "too many `# meshplan:` comments, or too long; expected at most %d",
                        MAX_HINTS);
        }
        while (strchr(" \t\r", c[end - 1])) {
            end--;
        }
        Setting setting = {reader_format(reader, "%.*s", (int)length, c),
                           reader_format(reader, "%.*s", (int)(end - length - 1), c + length + 1),
                           place};
        apply_setting(reader, home_of_hint(import, setting.key), &setting);
    }
}

static void gather_options(Import *import, const TextFile *file)
{
    const Framework *framework = import->framework;
    import->is_dump = framework->gather_log && framework->gather_log(import, file);
    if (import->is_dump) {
        gather_arguments(import);
    } else if (strlen(file->text) <= MAX_FILE_BYTES) {
        framework->gather(import, file);
    } else {
        reader_fail(import->reader, import->origin, NULL,
                    "is no log of %s's settings, and too large for a script or a config; expected "
                    "at most %d MiB",
                    framework->title, MAX_FILE_BYTES >> 20);
    }
    for (const char *const *name = framework->landmarks; *name; name++) {
        if (option_as_written(import, *name)) {
            return;
        }
    }
    reader_fail(import->reader, import->origin, NULL, "holds no options of %s; expected %s",
                framework->title, framework->expected);
}

static void apply_stand_ins(Import *import)
{
    for (const StandIn *stand_in = import->framework->stand_ins; stand_in->key; stand_in++) {
        const Setting *setting = find_setting(import, stand_in->key);
        double count = 0;
        if (setting && !parse_quantity(setting->value, UNIT_COUNT, &count)) {
            Option *option =
                option_add(import, stand_in->option, reader_format(import->reader, "%.15g", count),
                           (Origin){.file = setting->flag});
            option->replaced = NULL;
        }
    }
}

static void read_model_node(Import *import, const Node *node, Model *model)
{
    Reader *reader = import->reader;
    Node *flat = resolve(reader, node_copy(reader, node, 0), PRESET_MODEL, "model");
    if (!node_get(flat, "vocab")) { /* it is reported as missing */
        node_append(flat, "vocab", node_scalar(reader, "1", flat->origin));
    }
    read_model(reader, flat, model);
}

#define FILL(member) (model->member = model->member != 0 ? model->member : hinted->member)
#define FILL_TEXT(member)                                                                          \
    memmove(model->member, *model->member ? model->member : hinted->member, MAX_NAME)

/* The settings that cost nothing, where the options are silent. */
static void fill_settings(Model *model, const Model *hinted)
{
    FILL(rope_base);
    FILL(rotary_share);
    FILL(norm);
    FILL(norm_epsilon);
    FILL(biases);
    FILL(sinks);
    FILL(moe.route_scale);
    FILL(moe.aux_loss);
    FILL(moe.expert_bias);
    FILL(moe.raw_weights);
    FILL_TEXT(activation);
    FILL_TEXT(unkept);
    FILL_TEXT(moe.scoring);
    model->rope_scaling = *model->rope_scaling.kind ? model->rope_scaling : hinted->rope_scaling;
}

/* What only a preset or a hint can say of a model that the options describe. */
static void complete_model(Import *import, Model *model)
{
    const Node *hint = node_get(import->hints, "model");
    Model other;
    if (hint) {
        read_model_node(import, hint, &other);
        int padding = model->vocab - other.vocab; /* up to a multiple of tp */
        model->vocab -= padding > 0 && padding < model->heads ? padding : 0;
    }
    if (hint && same_model_shape(&other, model)) {
        memcpy(model->name, other.name, sizeof model->name);
        fill_settings(model, &other);
        model->moe.imbalance = other.moe.imbalance;
        model->window.chunked = other.window.chunked;
        model->positions = model->positions ? other.positions : 0;
    } else if (!find_preset_like(import->reader, model, &other)) {
        return;
    }
    if (model->vocab == 0 && !find_setting(import, "model.vocab")) {
        model->vocab = other.vocab;
        remark(import, true,
               "The vocabulary is taken to be %d, as the shape is that of %s; --set model.vocab=N "
               "gives another.",
               other.vocab, other.name);
    }
    if (!*model->name && abs(model->vocab - other.vocab) < other.vocab / 50 + 1) { /* or padded */
        memcpy(model->name, other.name, sizeof model->name);
    }
}

static void import_model(Import *import)
{
    const Setting *given = find_setting(import, "model");
    Model model = {0};
    bool described = import->framework->read_model && import->framework->read_model(import, &model);
    const Node *hint = node_get(import->hints, "model");
    Model hinted;
    if (hint) {
        read_model_node(import, hint, &hinted);
    }
    bool beyond_keys = hint && (!model_has_plain_layers(&hinted) || hinted.vision.layers ||
                                hinted.quantization.format != PRECISION_BF16);
    if (hint && (!described ||
                 (beyond_keys && hinted.layers == model.layers && hinted.hidden == model.hidden))) {
        node_set(import->job, "model", node_copy(import->reader, hint, 0));
    } else if (described) {
        complete_model(import, &model);
        pin_model(import, &model);
    }
    apply_flags(import, "model");
    const Node *node = node_get(import->job, "model");
    if (!node) {
        note_missing(import, "the model", "--model");
        return;
    }
    read_model_node(import, node, &import->known.model);
    if (given && described && !same_model_shape(&model, &import->known.model)) {
        remark(import, true, "%s replaces the file's own model, which has another shape.",
               given->flag);
    }
    if (node->kind == NODE_MAP && !node_get(node, "vocab") && !node_get(node, "base")) {
        note_missing(import, "the vocabulary, which is the tokenizer's", "--set model.vocab=N");
    }
}

static void report_options(Import *import)
{
    Reader *reader = import->reader;
    Words unpriced = {0};
    Words changed = {0};
    for (Option *option = import->options; option->name; option++) {
        if (option->used && option->replaced && import->is_dump) {
            words_add(reader, &changed, option->spelled);
        }
        if (!option->used && name_index(import->framework->unpriced, option->name) >= 0 &&
            option_is_set(option_find(import, option->name))) {
            words_add(reader, &unpriced, option->spelled);
        } else if (!option->used) {
            words_add(reader, &import->ignored, option->spelled);
        }
    }
    if (changed.count > 0) {
        remark(import, true, "The log holds several starts, which differ in %s; this is the last.",
               list_words(reader, &changed, MOST_LISTED));
    }
    if (unpriced.count > 0) {
        remark(import, true, "Not priced, although they change the step's time or memory: %s.",
               list_words(reader, &unpriced, 2 * MOST_LISTED));
    }
    if (import->missing.count > 0) {
        remark(import, true,
               "The file does not say %s. Give what is missing to `import`, or to `eval`.",
               list_words(reader, &import->missing, MOST_LISTED));
    }
    if (import->ignored.count > 0 && !import->is_dump) {
        notes_warn(reader->notes, "Ignored, and listed at the end of the job: %s.",
                   list_words(reader, &import->ignored, MOST_LISTED));
    }
}

/* So that an error in a value is told from one in a file that the value names. */
static void mark_as_imported(Node *node, const char *mark)
{
    node->origin.file = node->key_origin.file = mark;
    for (Node *child = node->first; child; child = child->next) {
        mark_as_imported(child, mark);
    }
}

/* Reads the job as `eval` will, and blames an error on the flag or the option behind its key. */
static void check_job(Import *import)
{
    static const char mark[] = "<imported>";
    Reader *reader = import->reader;
    Notes *notes = inner_notes(reader);
    JobFile job = {.tree = node_copy(reader, import->job, 0)};
    mark_as_imported(job.tree, mark);
    if (read_job(&(JobSource){.file = &job}, reader_take(reader, sizeof(Job)), notes)) {
        return;
    }
    const Place *place = &notes->error_place;
    Origin origin = import->origin;
    bool own = strcmp(place->file, mark) == 0;
    if (own && import->missing.count > 0 && notes->error_code == ERROR_MISSING) {
        return; /* the user has been told what is missing */
    }
    reader->notes->error_code = notes->error_code;
    if (!own) {
        reader_fail(reader, origin, NULL, "%s", notes->error);
    }
    for (const Pin *pin = import->pins; pin; pin = pin->earlier) {
        if (pin->option && strncmp(place->key, pin->key, strlen(pin->key)) == 0) {
            origin = option_origin(import, pin->option);
        }
    }
    for (int i = 0; i < import->source->setting_count; i++) {
        const Setting *setting = &import->source->settings[i];
        if (strncmp(place->key, setting->key, strlen(setting->key)) == 0) {
            origin = (Origin){.file = setting->flag};
        }
    }
    reader_fail(reader, origin, place->key, "%s", notes->error + place->message_at);
}

static void run_import(Reader *reader, void *argument)
{
    Request *request = argument;
    const LaunchSource *source = request->source;
    const char *path = source->path ? source->path : "<launch>";
    TextFile file =
        source->text ? text_in_memory(reader, source->text, path) : read_log_text(reader, path);
    Import *import = new_import(reader, &file);
    import->source = source;
    import->framework = FRAMEWORKS[source->framework];
    import->job = node_new(reader, NODE_MAP, file.origin);
    import->hints = node_new(reader, NODE_MAP, file.origin);
    gather_options(import, &file);
    read_hints(import, &file);
    apply_stand_ins(import);
    read_launch_hardware(import);
    if (!node_get(import->job, "cluster")) {
        note_missing(import, "the cluster", "--cluster");
    }
    import_model(import);
    const Node *software = node_get(import->job, "software");
    if (!software || (software->kind == NODE_MAP && !node_get(software, "base"))) {
        set_profile(import, LAUNCH_FRAMEWORK_NAMES[source->framework], file.origin);
    }
    import->framework->read_run(import);
    read_slow_settings(import);
    apply_flags(import, "");
    if (import->framework->read_routing && model_has_experts(&import->known.model)) {
        import->framework->read_routing(import);
    }
    report_options(import);
    const char *text = job_text(import);
    check_job(import);
    request->job = strdup(text);
    if (!request->job) {
        reader_fail(reader, file.origin, NULL, "out of memory");
    }
}

char *import_launch(const LaunchSource *source, Notes *notes)
{
    Request request = {source, NULL};
    reader_run(notes, run_import, &request);
    return request.job;
}
