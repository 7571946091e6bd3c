/* The options of a run under accelerate, which a script spreads over several files.
 * Source: accelerate 1.16 (commands/launch.py), Transformers 5.24 and TRL 1.21 (cli/). */
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/yaml_tree.h"

#include <string.h>

/* Options are gathered from the strongest source to the weakest. */
static void add_unless_given(Import *import, const char *name, const char *value, Origin origin)
{
    if (!option_as_written(import, option_name(import->reader, name))) {
        option_add(import, name, value, origin);
    }
}

/* The keys of its sections say which they are in, and are also the launcher's options. */
static void gather_config(Import *import, const TextFile *file)
{
    const Node *tree = parse_yaml(import->reader, file, true);
    Import *own = new_import(import->reader, file);
    for (const Node *node = tree->kind == NODE_MAP ? tree->first : NULL; node; node = node->next) {
        Node one = *node;
        one.next = NULL;
        gather_tree(own, node->kind == NODE_MAP ? node : &(Node){.kind = NODE_MAP, .first = &one},
                    "");
    }
    for (const Option *option = own->options; option->name; option++) {
        add_unless_given(import, option->spelled, option->value, option->origin);
    }
}

/* One that the script writes, or else one beside it. */
static const TextFile *named_file(Import *import, const char *option)
{
    const Option *named = option_find(import, option);
    if (!named || !named->value) {
        return NULL;
    }
    if (*named->value == '{') { /* the Trainer takes JSON in the place of a path */
        TextFile *inline_file = reader_take(import->reader, sizeof *inline_file);
        *inline_file =
            text_in_memory(import->reader, option_text(import, option, ""), named->spelled);
        return inline_file;
    }
    const TextFile *file = written_file(import, named->value);
    file = file ? file : open_named_file(import, option_text(import, option, ""));
    if (!file) {
        option_fail(import, option, "cannot find %.200s; expected it there, or beside this file",
                    named->value);
    }
    return file;
}

/* What stands before the program is the launcher's. */
static void gather_launcher(Import *import)
{
    const Words *words = &import->command->words;
    for (int i = 0; i < import->program; i++) {
        const char *word = words->items[i];
        size_t length = strcspn(word, "=");
        const char *next =
            i + 1 < import->program && *words->items[i + 1] != '-' ? words->items[i + 1] : NULL;
        const char *name = reader_format(import->reader, "%.*s", (int)length, word);
        if (strncmp(word, "--", 2) == 0 &&
            !option_as_written(import, option_name(import->reader, name))) {
            option_add(import, name, word[length] ? word + length + 1 : next, (Origin){0})->used =
                true;
        }
    }
}

/* A checkpoint on this machine says its own shape. A name on a hub does not. */
static void find_checkpoint(Import *import)
{
    const Option *option = option_find(import, "model_name_or_path");
    if (option && option->value && option_is_sure(option)) {
        const TextFile *config =
            open_named_file(import, reader_format(import->reader, "%s/config.json", option->value));
        if (config) {
            apply_setting(import->reader, import->hints,
                          &(Setting){"model", config->origin.file, import->origin.file});
        }
    }
}

static bool looks_like_config(const TextFile *file)
{
    const char *first = first_statement(file->text);
    size_t key = strspn(first, "abcdefghijklmnopqrstuvwxyz_0123456789");
    return *first == '{' || (key > 0 && first[key] == ':');
}

static void gather_named_config(Import *import, const char *option)
{
    const TextFile *config = named_file(import, option);
    if (config) {
        gather_config(import, config);
    }
}

/* Many scripts take a file of arguments as their first. */
static void gather_recipe(Import *import)
{
    const Words *words = &import->command->words;
    const char *word = import->program + 1 < words->count ? words->items[import->program + 1] : "";
    const char *ending = strrchr(word, '.');
    if (*word != '-' && ending && name_index(NAMES(".yaml", ".yml", ".json"), ending) >= 0) {
        add_unless_given(import, "recipe", word, (Origin){0});
        gather_named_config(import, "recipe");
    }
}

/* TRL's command takes a file, or the name of one that it ships. */
static void gather_trl_launch(Import *import)
{
    static const char *const shipped[] = {"zero1", "zero2",     "zero3",      "fsdp1",
                                          "fsdp2", "multi_gpu", "single_gpu", NULL};
    static const char *const kinds[] = {"DEEPSPEED", "DEEPSPEED", "DEEPSPEED", "FSDP",
                                        "FSDP",      "MULTI_GPU", "NO"};
    const char *name = option_text(import, "accelerate_config", "");
    int index = name_index(shipped, name);
    if (index < 0) {
        gather_named_config(import, "accelerate_config");
        return;
    }
    Origin origin = option_origin(import, "accelerate_config");
    add_unless_given(import, "distributed_type", kinds[index], origin);
    add_unless_given(import, "mixed_precision", "bf16", origin);
    add_unless_given(import, "num_processes", strcmp(kinds[index], "NO") == 0 ? "1" : "8", origin);
    if (strpbrk(name, "123")) {
        add_unless_given(import, *name == 'z' ? "zero_stage" : "fsdp_version", strpbrk(name, "123"),
                         origin);
    }
}

static void note_default_config(Import *import)
{
    const Words *words = &import->command->words;
    bool launches = false;
    for (int i = 0; i < import->program; i++) {
        launches |= strcmp(words->items[i], "launch") == 0;
    }
    if (launches && !option_peek(import, "config_file")) {
        remark(import, true,
               "Without --config_file, accelerate reads your default_config.yaml. The job is as if "
               "there were none; to price it, name it in the script.");
    }
}

void gather_accelerate(Import *import, const TextFile *file)
{
    if (*first_statement(file->text) == '{' && strstr(file->text, "\"zero_optimization\"")) {
        reader_fail(import->reader, import->origin, NULL,
                    "is DeepSpeed's configuration; expected --from deepspeed");
    }
    if (looks_like_config(file)) {
        gather_config(import, file);
        gather_arguments(import);
    } else {
        gather_script(import, file);
    }
    gather_named_config(import, "config"); /* TRL's */
    if (import->command) {
        gather_recipe(import);
        gather_launcher(import);
        note_default_config(import);
    }
    gather_named_config(import, "fsdp_config");
    gather_named_config(import, "config_file");
    gather_trl_launch(import);
    const TextFile *json = named_file(import, "deepspeed_config_file");
    json = json ? json : named_file(import, "deepspeed");
    /* DeepSpeed's file has that key too, and the Trainer's argument stands for it. */
    const Option *steps = option_peek(import, "gradient_accumulation_steps");
    Option given = steps ? *steps : (Option){0};
    if (json) {
        gather_deepspeed_file(import, json);
    }
    if (given.name) {
        option_add(import, given.spelled, given.value, given.origin);
    }
    find_checkpoint(import);
    const Option *processes = option_find(import, "num_processes");
    if (processes && option_is_sure(processes)) {
        option_add(import, "world_size", processes->value, option_origin(import, "num_processes"));
    }
}
