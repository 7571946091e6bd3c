/* torchtitan's options are laid over a config: a TOML file up to v0.2, and since then a Python
 * function. Those that it ships are known here by name.
 * Source: pytorch/torchtitan b5bcd76c (models/NAME/config_registry.py) and v0.2.2. */
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"

#include <string.h>

/* A name that ends in _float8 or the like is the same with that format. */
static const struct {
    const char *name;
    const char *model;
    const char *flavor;
    const char *tokens; /* in a micro-batch */
    const char *length;
    const char *checkpointing;
    const char *others; /* NAME=VALUE, with spaces between */
} SHIPPED[] = {
    {"llama3_debugmodel", "llama3", "debugmodel", "16384", "2048", "selective",
     "parallelism.pipeline_parallel_schedule=Interleaved1F1B"},
    {"llama3_8b", "llama3", "8B", "8192", "8192", "selective", ""},
    {"llama3_70b", "llama3", "70B", "65536", "8192", "full",
     "parallelism.tensor_parallel_degree=8"},
    {"llama3_405b", "llama3", "405B", "16384", "8192", "full",
     "parallelism.tensor_parallel_degree=8 compile.enable=true "
     "compile.enable_async_tensor_parallel=true model.converters=float8"},
    {"qwen3_0_6b", "qwen3", "0.6B", "16384", "4096", "selective", ""},
    {"qwen3_1_7b", "qwen3", "1.7B", "16384", "4096", "selective", ""},
    {"qwen3_14b", "qwen3", "14B", "16384", "4096", "full", ""},
    {"qwen3_32b", "qwen3", "32B", "8192", "4096", "full", ""},
    {"qwen3_30b_a3b", "qwen3", "30B-A3B", "8192", "4096", "full", ""},
    {"deepseek_v3_16b", "deepseek_v3", "16B", "16384", "4096", "selective",
     "parallelism.pipeline_parallel_schedule=Interleaved1F1B parallelism.expert_parallel_degree=8 "
     "training.disable_cuda_graphs=true compile.enable=true compile.components=loss"},
    {"deepseek_v3_671b", "deepseek_v3", "671B", "16384", "4096", "selective",
     "parallelism.pipeline_parallel_schedule=Interleaved1F1B parallelism.expert_parallel_degree=2 "
     "training.disable_cuda_graphs=true compile.enable=true compile.components=loss"},
    {"gpt_oss_20b", "gpt_oss", "20b", "8192", "8192", "full", ""},
    {"gpt_oss_120b", "gpt_oss", "120b", "8192", "8192", "full", ""},
};

/* The command line wins over the config, so this leaves alone what is there. */
static void add_under(Import *import, const char *name, const char *value, const char *source)
{
    if (!option_as_written(&import->options, name)) {
        Option *option =
            option_add(&import->options, name, value, import->options.files[0]->origin);
        option->spelled = source;
        option->used = true;
    }
}

static bool add_shipped_config(Import *import, const char *name)
{
    static const char *const formats[] = {"", "_float8", "_mxfp8", "_nvfp4", NULL};
    Reader *reader = import->reader;
    for (size_t i = 0; i < sizeof SHIPPED / sizeof *SHIPPED; i++) {
        size_t length = strlen(SHIPPED[i].name);
        int format =
            strncmp(name, SHIPPED[i].name, length) == 0 ? name_index(formats, name + length) : -1;
        if (format < 0) {
            continue;
        }
        const char *source = reader_format(reader, "config %s%s", SHIPPED[i].name, formats[format]);
        if (format > 0) {
            add_under(import, "model.converters", formats[format] + 1, source);
        }
        add_under(import, "model.name", SHIPPED[i].model, source);
        add_under(import, "model.flavor", SHIPPED[i].flavor, source);
        add_under(import, "training.num_tokens_per_microbatch_per_dp_rank", SHIPPED[i].tokens,
                  source);
        add_under(import, "training.max_context_length", SHIPPED[i].length, source);
        add_under(import, "activation_checkpoint", SHIPPED[i].checkpointing, source);
        char *state = NULL;
        for (char *pair = strtok_r(reader_format(reader, "%s", SHIPPED[i].others), " ", &state);
             pair; pair = strtok_r(NULL, " ", &state)) {
            char *equals = pair + strcspn(pair, "=");
            *equals = '\0';
            add_under(import, pair, equals + 1, source);
        }
        return true;
    }
    return false;
}

/* The letters, digits and such that follow a phrase in Python text; NULL without the phrase. */
static const char *word_after(Reader *reader, const char *text, const char *phrase)
{
    const char *found = strstr(text, phrase);
    found = found ? found + strlen(phrase) + strspn(found + strlen(phrase), " \n\"") : NULL;
    return found ? reader_format(reader, "%.*s", (int)strcspn(found, "(),\" \n"), found) : NULL;
}

/* A module that the script writes, as `meshplan export` does: a shipped config with another model.
 */
static bool add_written_config(Import *import, const char *module)
{
    static const char *const converters[][2] = {{"NVFP4LinearConverter", "nvfp4"},
                                                {"MXFP8LinearConverter", "mxfp8"},
                                                {"Float8LinearConverter", "float8"}};
    Reader *reader = import->reader;
    const char *ending = reader_format(reader, "%s.py", module);
    const Variable *file = import->variables;
    while (file && !(file->name[0] == '>' && strstr(file->name, ending) && file->value.count > 0)) {
        file = file->earlier;
    }
    const char *text = file ? file->value.items[0] : "";
    const char *base = word_after(reader, text, "= config_registry.");
    const char *flavor = word_after(reader, text, "= model_registry(");
    if (!base || !flavor) {
        return false;
    }
    const char *format = "";
    for (size_t i = 0; i < sizeof converters / sizeof *converters && !*format; i++) {
        format = strstr(text, converters[i][0]) ? converters[i][1] : format;
    }
    add_under(import, "model.converters", format, ending);
    add_under(import, "model.flavor", flavor, ending);
    if (strstr(text, "num_mtp_layers=")) {
        add_under(import, "model.num_mtp_layers", word_after(reader, text, "num_mtp_layers="),
                  ending);
    }
    if (strstr(text, "moe_comm_backend=")) {
        add_under(import, "parallelism.expert_parallel_comm_backend",
                  word_after(reader, text, "moe_comm_backend="), ending);
    }
    return add_shipped_config(import, base);
}

/* run_train.sh takes these from the environment. */
static const char *option_or_variable(Import *import, const char *option, const char *variable)
{
    const Option *given = option_find(&import->options, option);
    const char *value = given ? given->value : variable_text(import->variables, variable);
    if (!given && value) {
        option_add(&import->options, option, value, (Origin){0})->used = true;
    }
    return value;
}

static void add_named_toml(Import *import, const char *path)
{
    const TextFile *file = open_named_file(import, path);
    if (!file) {
        option_fail(&import->options, "job.config_file",
                    "cannot find %.200s; expected it there, or beside the script",
                    with_reasons(import->trace->shell, path));
    }
    Options *own = reader_take(import->reader, sizeof *own);
    *own = (Options){.reader = import->reader, .files = {file}, .file_count = 1};
    gather_toml(own, file);
    for (const Option *option = own->first; option; option = option->next) {
        if (!option_as_written(&import->options, option->name)) {
            option_add(&import->options, option->spelled, option->value, option->origin);
        }
    }
}

static void add_config(Import *import)
{
    const char *path = option_or_variable(import, "job.config_file", "CONFIG_FILE");
    const char *module = option_or_variable(import, "module", "MODULE");
    const char *config = option_or_variable(import, "config", "CONFIG");
    if (path) {
        add_named_toml(import, path);
    } else if (config && !add_shipped_config(import, config) &&
               !(module && add_written_config(import, module))) {
        remark(
            import, true,
            "The config %.80s is a Python function that meshplan does not know. Where the command "
            "line is silent, the job has torchtitan's general defaults; the run's log would tell "
            "more.",
            with_reasons(import->trace->shell, config));
    }
}

/* Whether the first line that is no comment starts a TOML table, or gives a dotted key. */
static bool looks_like_toml(const TextFile *file)
{
    const char *dot = strrchr(file->origin.file, '.');
    const char *c = first_statement(file->text);
    size_t key = strspn(c + (*c == '['), "abcdefghijklmnopqrstuvwxyz_.");
    return (dot && strcmp(dot, ".toml") == 0) ||
           (key > 0 && (*c == '[' ? c[key + 1] == ']' : strncmp(c + key, " =", 2) == 0));
}

void gather_torchtitan(Import *import, const TextFile *file)
{
    if (gather_torchtitan_log(import, file)) {
        gather_arguments(import);
        return;
    }
    check_config_size(import, file);
    if (looks_like_toml(file)) {
        gather_toml(&import->options, file);
        gather_arguments(import);
    } else if (*first_statement(file->text) == '{' && strstr(file->text, "\"parallelism\"")) {
        gather_tree(&import->options, parse_yaml(import->reader, file, true), "");
        gather_arguments(import);
        import->options.is_dump = true;
    } else {
        gather_script(import, file);
        add_config(import);
    }
}
