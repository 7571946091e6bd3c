/* Programs that wrap Megatron. They take its options, but have other defaults and launchers; those
 * are in inputs/presets/megatron_wrappers.yaml, with their sources. */
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Node *entry; /* NULL for bare Megatron */
    const ShellCommand *command;
} Wrapper;

static bool has_sign(const char *line, const Node *entry)
{
    for (const Node *sign = node_get(entry, "signs")->first; sign; sign = sign->next) {
        for (const char *c = line; (c = strstr(c, sign->text)); c++) {
            if (c == line || strchr(" /+", c[-1])) {
                return true;
            }
        }
    }
    return false;
}

/* Where no command has Megatron's options, any may be a wrapper's. */
static Wrapper find_wrapper(Import *import)
{
    const Node *wrappers = read_catalogue(import->reader, "megatron_wrappers", "wrappers");
    const ShellCommand *command = import->command ? import->command : import->trace->commands;
    for (; command; command = import->command ? NULL : command->next) {
        const char *line = joined(import->reader, command->words.items, command->words.count, " ");
        for (const Node *entry = wrappers->first; entry; entry = entry->next) {
            if (has_sign(line, entry)) {
                return (Wrapper){entry, command};
            }
        }
    }
    return (Wrapper){0};
}

static _Noreturn void refuse(Import *import, Wrapper wrapper, const char *reason)
{
    reader_fail(import->reader, origin_in_text(wrapper.command->file, wrapper.command->at), NULL,
                "launches %s, which %s; expected Megatron's own options, a log with its list of "
                "arguments, or a job file in place of the import",
                wrapper.entry->key, reason);
}

static void refuse_unreadable(Import *import, Wrapper wrapper)
{
    if (!node_get(wrapper.entry, "defaults")) {
        refuse(import, wrapper, node_get(wrapper.entry, "note")->text);
    }
    if (!import->command) {
        refuse(import, wrapper, "is given no layout or batch on its command line");
    }
    for (const Node *key = node_get(wrapper.entry, "refuses")->first; key; key = key->next) {
        for (const Node *value = key->first; value; value = value->next) {
            if (option_is(import, key->key, value->text)) {
                refuse(import, wrapper,
                       reader_format(import->reader, "cannot be imported with %s %s",
                                     option_spelling(import, key->key), value->text));
            }
        }
    }
}

/* `source` is what the job's comment says of it. */
static void set_option(Import *import, const char *name, const char *value, const char *source)
{
    Option *option = option_add(import, name, value, import->origin);
    option->spelled = source;
    option->used = true;
}

static void set_count(Import *import, const char *name, double count, const char *source)
{
    if (count > 0) {
        set_option(import, name, reader_format(import->reader, "%.15g", count), source);
    }
}

static void add_defaults(Import *import, const Node *entry)
{
    const char *source = reader_format(import->reader, "%s's default", entry->key);
    /* Megatron's distributed optimizer cannot run Muon. */
    bool muon = option_is(import, "optimizer", "muon");
    for (const Node *node = node_get(entry, "defaults")->first; node; node = node->next) {
        if (!option_as_written(import, node->key) &&
            !(muon && strcmp(node->key, "use_distributed_optimizer") == 0)) {
            set_option(import, node->key, node->text, source);
        }
    }
    remark(import, true, "The script launches %s, whose defaults the job takes. %s.", entry->key,
           node_get(entry, "note")->text);
}

/* Samples are packed into micro-batches of so many tokens on each rank of cp. */
static void read_slime_batch(Import *import)
{
    int steps = option_whole(import, "num_steps_per_rollout", 1, MAX_BATCH, 0);
    if (steps > 0 && !option_peek(import, "global_batch_size")) {
        long long samples = (long long)option_whole(import, "rollout_batch_size", 1, MAX_BATCH, 0) *
                            option_whole(import, "n_samples_per_prompt", 1, MAX_BATCH, 1) / steps;
        set_count(import, "global_batch_size", (double)samples, "--num-steps-per-rollout");
    }
    if (option_on(import, "use_dynamic_batch_size", false) &&
        !find_setting(import, "training.sequence")) {
        double tokens = option_whole(import, "max_tokens_per_gpu", 1, MAX_SEQUENCE, 0);
        tokens *= option_whole(import, "context_parallel_size", 1, MAX_DEVICES, 1);
        set_count(import, "seq_length", tokens, "--max-tokens-per-gpu");
        set_count(import, "micro_batch_size", 1, "--use-dynamic-batch-size");
        remark(import, true,
               "Each sample is priced as filling a micro-batch, which gives the most memory and "
               "time; --sequence and --global-batch give the real ones.");
    }
}

/* Counts that are unknown leave the devices missing, as torchrun's do. */
static void read_slime_devices(Import *import)
{
    enum { USUAL_GPUS_PER_NODE = 8 };
    static const char *const names[] = {"actor_num_nodes", "actor_num_gpus_per_node"};
    bool sure = !find_setting(import, "devices");
    for (int i = 0; i < 2 && sure; i++) {
        const Option *option = option_peek(import, names[i]);
        sure = !option || option_is_sure(option);
    }
    if (sure) {
        double nodes = option_whole(import, names[0], 1, MAX_DEVICES, 1);
        double gpus = option_whole(import, names[1], 1, MAX_DEVICES, USUAL_GPUS_PER_NODE);
        set_count(import, "world_size", nodes * gpus, "--actor-num-nodes");
    }
}

static void read_slime(Import *import)
{
    read_slime_devices(import);
    if (option_is(import, "moe_token_dispatcher_type", "allgather")) { /* it needs equal lengths */
        set_option(import, "moe_token_dispatcher_type", "alltoall", "slime's replacement");
    }
    if (option_find(import, "spec") && !find_setting(import, "model")) {
        remark(import, true,
               "--spec builds layers of its own, which may be linear or sparse attention. They are "
               "priced as plain ones; --model with the config.json prices the real ones.");
    }
    read_slime_batch(import);
}

/* A variable of the command, or env's word before it. 0 if it is no count. */
static double count_in_environment(const Import *import, const char *name, double absent)
{
    const char *text = option_value(&import->command->words, name, NULL);
    text = text ? text : variable_text(import->variables, name);
    return !text ? absent : text[strspn(text, "0123456789")] ? 0 : strtod(text, NULL);
}

static void read_swift(Import *import, Wrapper wrapper)
{
    const Words *words = &wrapper.command->words;
    for (int i = 1; i < words->count; i++) {
        const char *word = words->items[i];
        if (name_index(NAMES("sft", "pt"), words->items[i - 1]) >= 0 && *word != '-' &&
            find_part(word, NAMES(".yaml", ".yml", ".json"))) {
            refuse(import, wrapper, "lays its options over a config file here");
        }
        if (strcmp(word, "rlhf") == 0 && strstr(words->items[i - 1], "megatron")) {
            refuse(import, wrapper, "runs other models beside the trained one under `rlhf`");
        }
    }
    set_count(import, "world_size",
              count_in_environment(import, "NNODES", 1) *
                  count_in_environment(import, "NPROC_PER_NODE", 0),
              "NPROC_PER_NODE");
    const char *length = option_peek(import, "packing_length") ? "packing_length" : "max_length";
    if (!option_peek(import, "seq_length") && !find_setting(import, "training.sequence")) {
        set_count(import, "seq_length", option_whole(import, length, 1, MAX_SEQUENCE, 0),
                  option_spelling(import, length));
    }
}

void gather_megatron_script(Import *import, const TextFile *file)
{
    gather_script(import, file);
    Wrapper wrapper = find_wrapper(import);
    if (!wrapper.entry) {
        return;
    }
    refuse_unreadable(import, wrapper);
    add_defaults(import, wrapper.entry);
    if (strcmp(wrapper.entry->key, "slime") == 0) {
        read_slime(import);
    } else {
        read_swift(import, wrapper);
    }
}
