#include "planner/cli/flags.h"

#include <assert.h>
#include <string.h>

enum { TAKES_HELP = 1 << 30 }; /* as every command does */

static const char *store_format(Arguments *arguments, const char *value)
{
    for (size_t i = 0; (arguments->format = meshplan_choice("format", i)); i++) {
        if (same_name(arguments->format, value)) {
            return NULL;
        }
    }
    return "expected text, json, csv, markdown, html or svg";
}

static const char *store_output(Arguments *arguments, const char *value)
{
    arguments->output = strcmp(value, "-") == 0 ? NULL : value;
    return *value ? NULL : "expected a file";
}

static const char *store_help(Arguments *arguments, const char *value)
{
    (void)value;
    arguments->help = true;
    return NULL;
}

#define SETS(name, value, group, help, key)                                                        \
    {                                                                                              \
        name, value, group, help, key, NULL                                                        \
    }
#define PINS(name, value, help, key)                                                               \
    {                                                                                              \
        name, value, TAKES_JOB, help, "layout." key, NULL                                          \
    }
#define HEADING(title)                                                                             \
    {                                                                                              \
        .help = (title)                                                                            \
    }

const Flag COMMON_FLAGS[] = {
    HEADING("Hardware"),
    SETS("--cluster", "CLUSTER", TAKES_HARDWARE,
         "a preset, a YAML file, or a TPU slice such as v5p-1024", "cluster"),
    SETS("--devices", "N", TAKES_HARDWARE, "GPUs or TPU chips; '{max: 296}' allows fewer",
         "devices"),
    SETS("--per-domain", "N", TAKES_HARDWARE, "devices used in each innermost domain",
         "layout.per_domain"),
    {"--set", "KEY=VALUE", TAKES_HARDWARE, "any job key: cluster.levels.leaf.bandwidth=200Gb/s",
     NULL, NULL},
    HEADING("Model and software"),
    SETS("--model", "MODEL", TAKES_JOB, "a preset, a config.json or its folder, or a YAML file",
         "model"),
    SETS("--software", "PROFILE", TAKES_JOB,
         "megatron, vllm or another from `meshplan list`, or a file", "software"),
    SETS("--precision", "FORMAT", TAKES_JOB, "bf16, fp16, fp8, mxfp8, nvfp4 or int8",
         "training.precision"),
    SETS("--memory-margin", "SHARE", TAKES_JOB, "memory that must stay free (3%)", "memory_margin"),
    HEADING("Training"),
    SETS("--sequence", "TOKENS", TAKES_JOB, "tokens in one sequence", "training.sequence"),
    SETS("--global-batch", "N", TAKES_JOB, "sequences, '4M tokens', or '{min: 256, max: 512}'",
         "training.global_batch"),
    SETS("--grad-precision", "FORMAT", TAKES_JOB, "fp32, bf16 or fp16", "training.grad_precision"),
    SETS("--optimizer", "NAME", TAKES_JOB, "adam, adam_8bit, adafactor or muon",
         "training.optimizer"),
    HEADING("Serving, instead of training"),
    SETS("--input-tokens", "TOKENS", TAKES_JOB, "tokens in a prompt", "serving.input_tokens"),
    SETS("--output-tokens", "TOKENS", TAKES_JOB, "tokens in an answer", "serving.output_tokens"),
    SETS("--concurrency", "N", TAKES_JOB, "requests in flight; searched if absent",
         "serving.concurrency"),
    SETS("--kv-precision", "FORMAT", TAKES_JOB, "bf16, fp16, fp8, int8 or nvfp4",
         "serving.kv_precision"),
    SETS("--max-ttft", "TIME", TAKES_JOB, "the longest wait for the first token, as 2s",
         "serving.max_ttft"),
    SETS("--max-tpot", "TIME", TAKES_JOB, "the longest time for each further one, as 50ms",
         "serving.max_tpot"),
    SETS("--disaggregated", "[BOOL]", TAKES_JOB, "prefill and decode on separate devices",
         "serving.disaggregated"),
    HEADING("The whole run"),
    SETS("--total-tokens", "N", TAKES_JOB, "the length of the run, such as 15T",
         "training.total_tokens"),
    SETS("--price", "AMOUNT", TAKES_JOB, "of one device for an hour, in any currency",
         "cluster.price_per_device_hour"),
    SETS("--objective", "WHAT", TAKES_JOB, "rank by step, goodput or cost (step)", "objective"),
    HEADING("Layout (one value pins, a list such as 2,4 limits, and the rest is searched)"),
    PINS("--tp", "N", "tensor parallelism", "tp"),
    PINS("--cp", "N", "context parallelism", "cp"),
    PINS("--pp", "N", "pipeline parallelism", "pp"),
    PINS("--dp", "N", "data parallelism", "dp"),
    PINS("--ep", "N", "expert parallelism", "ep"),
    PINS("--etp", "N", "tensor parallelism of the experts", "etp"),
    PINS("--zero", "STAGE", "0 to 3; 3 is FSDP", "zero"),
    PINS("--shard", "N", "devices that share one copy of the state", "shard"),
    PINS("--micro-batch", "N", "sequences in one micro-batch", "micro_batch"),
    PINS("--chunks", "N", "model chunks on each pipeline rank", "chunks"),
    PINS("--schedule", "NAME", "gpipe, 1f1b, interleaved, zero_bubble[_v] or dualpipe[_v]",
         "schedule"),
    PINS("--stage-layers", "N,N,...", "layers in each chunk", "stage_layers"),
    PINS("--recompute", "WHAT", "none, selective or full", "recompute"),
    PINS("--recompute-layers", "N", "with full, only so many layers of each chunk",
         "recompute_layers"),
    PINS("--offload", "WHAT", "none, activations, optimizer or all", "offload"),
    PINS("--sequence-parallel", "[BOOL]", "sequence parallelism beside tp", "sequence_parallel"),
    PINS("--cp-mode", "MODE", "ring, all_gather or all_to_all", "cp_mode"),
    PINS("--moe-dispatcher", "NAME", "allgather, alltoall, deepep or hybridep", "moe_dispatcher"),
    PINS("--order", "AXES", "rank order, innermost first: tp,cp,dp,pp", "order"),
    PINS("--placement", "MAPPING", "'{tp: {node: 8}, dp: {leaf: 32, spine: 4}}'", "placement"),
    HEADING("The cluster to calibrate"),
    SETS("--cluster", "CLUSTER", TAKES_CALIBRATE, "the preset or YAML file to start from",
         "cluster"),
    SETS("--devices", "N", TAKES_CALIBRATE, "a run's ranks, if its log does not show them",
         "devices"),
    SETS("--per-domain", "N", TAKES_CALIBRATE, "its ranks in each innermost domain, likewise",
         "layout.per_domain"),
    {"--set", "KEY=VALUE", TAKES_CALIBRATE, "a cluster key: cluster.levels.leaf.bandwidth=200Gb/s",
     NULL, NULL},
    HEADING("Search"),
    {"--top", "K", TAKES_SEARCH, "plans to list (10)", NULL, NULL},
    {"--solver", "NAME", TAKES_SEARCH, "glpk, or exhaustive to check it", NULL, NULL},
    {"--time-limit", "SECONDS", TAKES_SEARCH, "stop then, with the best so far and its gap", NULL,
     NULL},
    {"--write-lp", "FILE", TAKES_SEARCH, "write the first plan's integer program", NULL, NULL},
    HEADING("Output"),
    {"--format", "FORMAT", TAKES_OUTPUT, "text, json, csv, markdown, html or svg", NULL,
     store_format},
    {"-o", "FILE", TAKES_OUTPUT | TAKES_FILE, "write the result there; also --output", NULL,
     store_output},
    {"--format", "FORMAT", TAKES_CALIBRATE | TAKES_ONE_FORMAT, NULL, NULL, store_format},
    {"--output", "FILE", TAKES_OUTPUT | TAKES_FILE, NULL, NULL, store_output},
    {"--help", NULL, TAKES_HELP, NULL, NULL, store_help},
    {"-h", NULL, TAKES_HELP, NULL, NULL, store_help},
    {0},
};

const OwnFlag *find_own_flag(const Command *command, const char *name)
{
    for (const OwnFlag *own = command->flags; own && own->name; own++) {
        if (same_name(own->name, name)) {
            return own;
        }
    }
    return NULL;
}

int list_flags(const Command *command, Flag flags[MAX_FLAGS], const char *headings[MAX_FLAGS])
{
    const char *unwanted[MAX_FLAGS];
    headings = headings ? headings : unwanted;
    int count = 0;
    for (const OwnFlag *own = command->flags; own && own->name; own++) {
        assert((size_t)count + sizeof COMMON_FLAGS / sizeof *COMMON_FLAGS < MAX_FLAGS);
        headings[count] = NULL;
        flags[count++] = (Flag){.name = own->name, .value = own->value, .help = own->help};
    }
    const char *heading = NULL;
    for (const Flag *flag = COMMON_FLAGS; flag->name || flag->help; flag++) {
        if (!flag->name) {
            heading = flag->help;
        } else if ((flag->group & (command->takes | TAKES_HELP)) &&
                   !find_own_flag(command, flag->name)) {
            headings[count] = heading;
            flags[count++] = *flag;
        }
    }
    return count;
}

bool find_flag(const Command *command, const char *name, Flag *found)
{
    Flag flags[MAX_FLAGS];
    for (int i = 0, count = list_flags(command, flags, NULL); i < count; i++) {
        if (same_name(flags[i].name, name)) {
            *found = flags[i];
            return true;
        }
    }
    return false;
}

bool flag_takes(const Flag *flag, const char *next)
{
    static const char *const booleans[] = {"true", "false", "yes",        "no",         "on", "off",
                                           "0",    "1",     "true,false", "false,true", NULL};
    if (!flag->value || !next || flag->value[0] != '[') {
        return flag->value && next && strncmp(next, "--", 2) != 0;
    }
    const char *const *boolean = booleans;
    while (*boolean && !same_name(*boolean, next)) {
        boolean++;
    }
    return *boolean != NULL;
}
