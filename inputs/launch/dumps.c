/* What the frameworks print of their settings when they start. A line may follow any prefix: a
 * rank, a host, a time, a logger's name. Where a log holds several starts, the last one stands. */
#include "inputs/huggingface/config.h"
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_LINE = 4096 };

typedef struct {
    Import *import;
    const char *rest;
    int number;
    char text[LONGEST_LINE]; /* without white space at its end; what does not fit is cut off */
} Line;

static bool next_line(Line *line)
{
    if (!*line->rest) {
        return false;
    }
    size_t whole = strcspn(line->rest, "\n");
    size_t length = whole < LONGEST_LINE ? whole : LONGEST_LINE - 1;
    while (length > 0 && isspace((unsigned char)line->rest[length - 1])) {
        length--;
    }
    memcpy(line->text, line->rest, length);
    line->text[length] = '\0';
    line->rest += whole + (line->rest[whole] == '\n');
    line->number++;
    return true;
}

/* Every rank may print the same lines, so a repeat takes no memory. */
static void add(const Line *line, const char *name, const char *value, size_t length)
{
    const Option *earlier = option_as_written(line->import, name);
    if (!earlier || strlen(earlier->value) != length ||
        strncmp(earlier->value, value, length) != 0) {
        option_add(line->import, name,
                   reader_format(line->import->reader, "%.*s", (int)length, value),
                   (Origin){line->import->origin.file, "", line->number, 1});
    }
}

/* Adds the word that follows a phrase, if the line has the phrase. */
static void add_after(const Line *line, const char *phrase, const char *name)
{
    const char *found = strstr(line->text, phrase);
    if (found) {
        found += strlen(phrase);
        add(line, name, found, strcspn(found, " ,)"));
    }
}

/* The start of the identifier that ends at `end`, which is that if there is none. */
static char *name_before(const Line *line, char *end)
{
    while (end > line->text && (isalnum((unsigned char)end[-1]) || end[-1] == '_')) {
        end--;
    }
    return end;
}

/* name ........ value */
static bool add_dotted(Line *line)
{
    char *dots = strstr(line->text, " ..");
    const char *value = dots ? dots + 1 + strspn(dots + 1, ".") : NULL;
    if (!dots || (*value && *value != ' ' && *value != '\t')) {
        return false;
    }
    char *name = name_before(line, dots);
    *dots = '\0';
    value += strspn(value, " \t");
    if (*name) {
        add(line, name, value, strlen(value));
    }
    return *name != '\0';
}

bool gather_megatron_dump(Import *import, const TextFile *file)
{
    bool found =
        find_part(file->text, NAMES("num_layers ....", "hidden_size ....", "micro_batch_size ....",
                                    "tensor_model_parallel_size ...."));
    /* DeepSpeed prints its own settings in the same way, outside these lines. */
    bool inside = !strstr(file->text, "- arguments -");
    for (Line line = {import, file->text, .number = 0}; found && next_line(&line);) {
        if (strstr(line.text, "- arguments -") || strstr(line.text, "- end of arguments -")) {
            inside = !strstr(line.text, "- end of ");
        } else if (!inside || !add_dotted(&line)) {
            add_after(&line, "using world size: ", "world_size");
            add_after(&line, "padded vocab (size: ", "tokenizer_vocab_size");
        }
    }
    return found;
}

bool gather_maxtext_dump(Import *import, const TextFile *file)
{
    static const char sign[] = "Config param ";
    bool found = strstr(file->text, sign) != NULL;
    for (Line line = {import, file->text, .number = 0}; found && next_line(&line);) {
        char *name = strstr(line.text, sign);
        char *colon = name ? strchr(name, ':') : NULL;
        if (colon) {
            *colon = '\0';
            const char *value = colon + 1 + strspn(colon + 1, " ");
            add(&line, name + strlen(sign), value, strlen(value));
        } else {
            add_after(&line, "Num_devices: ", "num_target_devices");
        }
    }
    return found;
}

/* A count with commas, to the end of the line; 0 if the line lacks the phrase. */
static double count_after(const Line *line, const char *phrase)
{
    const char *c = strstr(line->text, phrase);
    double count = 0;
    for (c = c ? c + strlen(phrase) : ""; *c == ',' || isdigit((unsigned char)*c); c++) {
        count = *c == ',' ? count : 10 * count + (*c - '0');
    }
    return count;
}

/* name=value, */
static void add_assignment(Line *line)
{
    char *equals = strchr(line->text, '=');
    if (!equals) {
        return;
    }
    char *name = name_before(line, equals);
    size_t length = name < equals ? strlen(equals + 1) : 0;
    if (length > 1 && equals[length] == ',' && !starts_with(equals + 1, "[],")) {
        *equals = '\0';
        add(line, name, equals + 1, length - 1);
    }
}

/* Transformers prints the model's config.json whole. A launcher's prefix makes it unreadable. */
static void take_model_config(Import *import, const TextFile *file)
{
    const char *start = strstr(file->text, "Model config ");
    start = start ? strstr(start, "{\n  \"") : NULL;
    const char *end = start ? strstr(start, "\n}") : NULL;
    if (end) {
        TextFile config = {reader_format(import->reader, "%.*s", (int)(end + 2 - start), start),
                           file->origin};
        Node *model = parse_hugging_face(import->reader, &config);
        if (model) {
            node_set(import->hints, "model", model);
        }
    }
}

/* The devices follow from the batch, and the sequence from the tokens of the first step. */
bool gather_trainer_log(Import *import, const TextFile *file)
{
    if (!find_part(file->text, NAMES("\nper_device_train_batch_size=", "* Running training *"))) {
        return false;
    }
    double micro = 0;
    double batch = 0;
    double steps = 0;
    double tokens = 0;
    bool inside = false;
    Line line = {import, file->text, .number = 0};
    while (next_line(&line)) {
        char last = line.text[strlen(line.text) - (*line.text != '\0')];
        micro = fmax(micro, count_after(&line, "batch size per device = "));
        batch = fmax(batch, count_after(&line, "accumulation) = "));
        steps = fmax(steps, count_after(&line, "Gradient Accumulation steps = "));
        tokens = tokens > 0 ? tokens : count_after(&line, "'num_input_tokens_seen': ");
        inside = strstr(line.text, "Arguments(") || strstr(line.text, "SFTConfig(") ||
                 (inside && last != ')');
        if (inside) {
            add_assignment(&line);
        }
    }
    bool each_step = option_is(import, "logging_first_step", "True") ||
                     option_number(import, "logging_steps", 0, 1e9, 0) == 1;
    const char *const names[] = {"per_device_train_batch_size", "gradient_accumulation_steps",
                                 "world_size", "max_length"};
    const double counts[] = {micro, steps, batch / micro / steps, each_step ? tokens / batch : 0};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        if (isfinite(counts[i]) && counts[i] >= 1 && !option_peek(import, names[i])) {
            option_add(import, names[i], reader_format(import->reader, "%.0f", counts[i]),
                       import->origin);
        }
    }
    take_model_config(import, file);
    return true;
}

static const struct {
    const char *axis;
    const char *option;
} MESH_AXES[] = {{"pp", "parallelism.pipeline_parallel_degree"},
                 {"dp_replicate", "parallelism.data_parallel_replicate_degree"},
                 {"dp_shard", "parallelism.data_parallel_shard_degree"},
                 {"cp", "parallelism.context_parallel_degree"},
                 {"tp", "parallelism.tensor_parallel_degree"},
                 {"ep", "parallelism.expert_parallel_degree"},
                 {"etp", "parallelism.expert_tensor_parallel_degree"},
                 {NULL, NULL}};

/* Building device mesh with parallelism: pp=1, dp_shard=8, ...
 * Building 2-D device mesh with ['dp_shard', 'tp'], [4, 2] */
static void add_mesh(const Line *line)
{
    const char *names = strstr(line->text, "device mesh with [");
    const char *sizes = names ? strstr(names, "], [") : NULL;
    add(line, "mesh_is_whole", "true", strlen("true"));
    for (int i = 0; MESH_AXES[i].axis; i++) {
        char phrase[32];
        snprintf(phrase, sizeof phrase, sizes ? "'%s'" : " %s=", MESH_AXES[i].axis);
        const char *found = sizes ? strstr(names, phrase) : NULL;
        if (!sizes) {
            add_after(line, phrase, MESH_AXES[i].option);
        } else if (found && found < sizes) {
            const char *size = sizes + strlen("], [");
            for (const char *c = names; c < found; c++) {
                size += *c == ',' ? strcspn(size, ",") : 0;
                size += *c == ',' ? strspn(size, ", ") : 0;
            }
            add(line, MESH_AXES[i].option, size, strcspn(size, ",]"));
        }
    }
}

static void add_sentences(const Line *line)
{
    const char *text = line->text;
    const char *building = strstr(text, "Building ");
    char name[MAX_NAME];
    char flavor[MAX_NAME];
    char next[8] = "with";
    if (strstr(text, "device mesh with")) {
        add_mesh(line);
    } else if (building && sscanf(building, "Building %95s %95s %7s", name, flavor, next) >= 2 &&
               strcmp(next, "with") == 0 &&
               (isdigit((unsigned char)*flavor) || strstr(flavor, "debug"))) {
        add(line, "model.name", name, strlen(name));
        add(line, "model.flavor", flavor, strlen(flavor));
    } else if (strstr(text, "Trainer is initialized") || strstr(text, "Training starts at")) {
        add_after(line, "local batch size ", "training.local_batch_size");
        add_after(line, "global batch size ", "training.global_batch_size");
        add_after(line, "sequence length ", "training.seq_len");
        add_after(line, "maximum context length ", "training.max_context_length");
        if (strstr(text, "tokens per DP rank")) {
            add_after(line, "initialized with ", "tokens_per_dp_rank");
            add_after(line, "tokens per DP rank, ", "training.num_tokens_per_train_step");
        }
    } else if (strstr(text, " activation checkpointing to the model")) {
        add_after(line, "Applied ", "activation_checkpoint");
    } else if (strstr(text, "Using pipeline schedule ")) {
        add_after(line, "Using pipeline schedule ", "parallelism.pipeline_parallel_schedule");
        add_after(line, " with ", "parallelism.num_pp_microbatches");
        add_after(line, "microbatches and ", "pipeline_stages");
    } else if (strstr(text, "Float8") && find_part(text, NAMES("training active", "Swapped to"))) {
        add(line, "model.converters", "float8", strlen("float8"));
        add_after(line, "with recipe ", "quantize.linear.float8.recipe_name");
        add_after(line, "all_gather=", "quantize.linear.float8.enable_fsdp_float8_all_gather");
    } else if (strstr(text, "Compiling each TransformerBlock")) {
        add(line, "compile.enable", "true", strlen("true"));
    }
}

/* The JSON that print_config writes has a key on each line. Only the sections' own keys are read.
 */
static void add_printed_config(Line *line)
{
    char section[MAX_NAME] = "";
    bool in_converters = false;
    for (int depth = 1; depth > 0 && next_line(line);) {
        char key[MAX_NAME];
        int used = 0;
        const char *quote = strchr(line->text, '"');
        size_t length = strlen(line->text);
        length -= length > 0 && line->text[length - 1] == ',';
        char last = line->text[length - (length > 0)];
        bool keyed = quote && sscanf(quote, "\"%95[^\"]\": %n", key, &used) == 1 && used > 0;
        if (last == '{' || last == '[') {
            if (depth++ == 1 && keyed) {
                snprintf(section, sizeof section, "%s", key);
            }
            in_converters = keyed && strcmp(key, "converters") == 0;
        } else if (in_converters && quote && depth == 3) {
            add(line, "model.converters", quote, (size_t)(line->text + length - quote));
        } else if (!quote && (last == '}' || last == ']')) {
            depth--;
        } else if (keyed && depth == 2 && quote + used < line->text + length) {
            char name[2 * MAX_NAME];
            snprintf(name, sizeof name, "%s.%s", section, key);
            size_t quotes =
                quote[used] == '"' && last == '"' && quote + used + 1 < line->text + length;
            add(line, name, quote + used + quotes,
                (size_t)(line->text + length - quote - used) - 2 * quotes);
        }
    }
}

bool gather_torchtitan_log(Import *import, const TextFile *file)
{
    bool found = find_part(
        file->text, NAMES("device mesh with", "Running with configs: {", "Running with args: {"));
    for (Line line = {import, file->text, .number = 0}; found && next_line(&line);) {
        const char *config = strstr(line.text, "Running with ");
        if (config && line.text[strlen(line.text) - 1] == '{') {
            add_printed_config(&line);
        } else {
            add_sentences(&line);
        }
    }
    return found;
}
