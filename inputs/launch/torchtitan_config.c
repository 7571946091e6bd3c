/* torchtitan's options are laid over a config: a TOML file up to v0.2, and since then a Python
 * function. Those that it ships are in inputs/presets/torchtitan.yaml.
 * Source: pytorch/torchtitan b5bcd76c and v0.2.2. */
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"

#include <string.h>

/* The command line wins over the config, so this leaves alone what is there. `value` may be NULL.
 */
static void add_under(Import *import, const char *name, const char *value, const char *source)
{
    if (value && !option_as_written(import, name)) {
        Option *option = option_add(import, name, value, import->origin);
        option->spelled = source;
        option->used = true;
    }
}

static bool add_shipped_config(Import *import, const char *name)
{
    static const char *const formats[] = {"", "_float8", "_mxfp8", "_nvfp4", NULL};
    Reader *reader = import->reader;
    for (const Node *config = read_catalogue(reader, "torchtitan", "configs")->first; config;
         config = config->next) {
        size_t length = strlen(config->key);
        int format =
            strncmp(name, config->key, length) == 0 ? name_index(formats, name + length) : -1;
        if (format < 0) {
            continue;
        }
        const char *source = reader_format(reader, "config %s%s", config->key, formats[format]);
        if (format > 0) {
            add_under(import, "model.converters", formats[format] + 1, source);
        }
        Import *own = new_import(reader, import->files[0]);
        gather_tree(own, config, "");
        for (const Option *option = own->options; option->name; option++) {
            add_under(import, option->name, option->value, source);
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

/* The recipe that `meshplan export` writes. Its model is in a hint, which an edit would outdate. */
static bool add_recipe(Import *import, const char *text, const char *source)
{
    static const char *const precisions[] = {"bf16", "fp8", "mxfp8", "nvfp4", NULL};
    static const char *const converters[] = {"", "float8", "mxfp8", "nvfp4"};
    Reader *reader = import->reader;
    const char *run = strstr(text, "RUN = SimpleNamespace(");
    const char *precision = run ? word_after(reader, run, "precision=") : NULL;
    const char *chunked = run ? word_after(reader, run, "chunked_loss=") : NULL;
    int format = precision ? name_index(precisions, precision) : -1;
    if (format < 0 || !chunked) {
        return false;
    }
    add_under(import, "model.converters", converters[format], source);
    add_under(import, "loss.num_chunks", strcmp(chunked, "False") == 0 ? "1" : NULL, source);
    add_under(import, "parallelism.expert_parallel_comm_backend",
              word_after(reader, run, "moe_comm_backend="), source);
    add_under(import, "recipe.layers", word_after(reader, text, " layers="), source);
    add_under(import, "recipe.hidden", word_after(reader, text, " hidden="), source);
    add_under(import, "recipe.vocab", word_after(reader, text, " vocab="), source);
    return true;
}

/* A module that the script writes: meshplan's recipe, or a shipped config with another model. */
static bool add_written_config(Import *import, const char *module)
{
    static const char *const converters[][2] = {{"NVFP4LinearConverter", "nvfp4"},
                                                {"MXFP8LinearConverter", "mxfp8"},
                                                {"Float8LinearConverter", "float8"}};
    Reader *reader = import->reader;
    const char *ending = reader_format(reader, "%s.py", module);
    const char *text = written_text(import, ending);
    text = text ? text : "";
    const char *base = word_after(reader, text, "= config_registry.");
    const char *flavor = word_after(reader, text, "= model_registry(");
    if (!base || !flavor) {
        return add_recipe(import, text, ending);
    }
    const char *format = "";
    for (size_t i = 0; i < sizeof converters / sizeof *converters && !*format; i++) {
        format = strstr(text, converters[i][0]) ? converters[i][1] : format;
    }
    add_under(import, "model.converters", format, ending);
    add_under(import, "model.flavor", flavor, ending);
    add_under(import, "model.num_mtp_layers", word_after(reader, text, "num_mtp_layers="), ending);
    add_under(import, "parallelism.expert_parallel_comm_backend",
              word_after(reader, text, "moe_comm_backend="), ending);
    return add_shipped_config(import, base);
}

/* run_train.sh takes these from the environment. */
static const char *option_or_variable(Import *import, const char *option, const char *variable)
{
    const Option *given = option_find(import, option);
    const char *value = given ? given->value : variable_text(import->variables, variable);
    if (!given && value) {
        option_add(import, option, value, (Origin){0})->used = true;
    }
    return value;
}

static void add_named_toml(Import *import, const char *path)
{
    const TextFile *file = open_named_file(import, path);
    if (!file) {
        option_fail(import, "job.config_file",
                    "cannot find %.200s; expected it there, or beside the script",
                    with_reasons(import->trace->shell, path));
    }
    Import *own = new_import(import->reader, file);
    gather_toml(own, file);
    for (const Option *option = own->options; option->name; option++) {
        if (!option_as_written(import, option->name)) {
            option_add(import, option->spelled, option->value, option->origin);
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
    if (looks_like_toml(file)) {
        gather_toml(import, file);
        gather_arguments(import);
    } else if (*first_statement(file->text) == '{' && strstr(file->text, "\"parallelism\"")) {
        gather_tree(import, parse_yaml(import->reader, file, true), "");
        gather_arguments(import);
        import->is_dump = true;
    } else {
        gather_script(import, file);
        add_config(import);
    }
}
