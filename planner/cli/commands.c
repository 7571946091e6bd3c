#include "planner/cli/commands.h"

#include <stddef.h>
#include <stdio.h>

#define RUNS_FLAG                                                                                  \
    {                                                                                              \
        "--runs", "FILE", .help = "learn from these runs of yours first; see `meshplan help tune`" \
    }

#define DETAILS_FLAG                                                                               \
    {                                                                                              \
        "--details", NULL, .help = "the whole report: every plan, and time, memory and traffic"    \
    }

#define STUDY_FLAGS                                                                                \
    {"--details", NULL, .help = "the whole report: every table, and each point's placement"},      \
        RUNS_FLAG, {"--threads", "N", .help = "points planned at once (one for each core)"},       \
        {"--top", "K", .help = "plans to list at each point (1)"},                                 \
    {                                                                                              \
        "--write-lp", "FILE", .help = NULL                                                         \
    }

const Command COMMANDS[] = {
    {.name = "plan",
     .operands = "[JOB]",
     .takes = TAKES_PLANNING,
     .flags = {DETAILS_FLAG, RUNS_FLAG},
     .analysis = meshplan_plan,
     .summary = "recommend a layout, and rank those that fit",
     .examples = {{"Train a model on 1,024 GPUs", "--model llama3-70b --cluster dgx-h100 --devices "
                                                  "1024 --sequence 8192 --global-batch 512"},
                  {"Serve it, within limits on latency",
                   "--model llama3-70b --cluster dgx-h100 --devices 16 --input-tokens 2048 "
                   "--output-tokens 256 --max-ttft 2s --max-tpot 50ms"},
                  {"Limit the search of a job file, and write a page with charts",
                   "job.yaml --tp 4,8 --format html -o plan.html"}}},
    {.name = "eval",
     .operands = "[JOB]",
     .takes = TAKES_PLANNING,
     .flags = {DETAILS_FLAG,
               {"--measured-step", "SECONDS",
                .help = "what a step really takes; shows what could explain the gap"},
               {"--trace", "FILE", .help = "a PyTorch profiler's, to set beside the estimate"},
               RUNS_FLAG,
               {"--versus-best", NULL, .help = "compare with the best layout in JSON too"}},
     .analysis = meshplan_eval,
     .summary = "price and explain one layout",
     .examples = {{"Price a layout on a slower network",
                   "job.yaml --tp 8 --pp 4 --set cluster.levels.leaf.bandwidth=200Gb/s"},
                  {"Ask why a run is slower than it should be",
                   "job.yaml --tp 8 --pp 4 --measured-step 12"}}},
    {.name = "tune",
     .operands = "[JOB] [LOG...]",
     .takes = TAKES_PLANNING,
     .flags = {{"--runs", "FILE",
                .help = "a YAML list of runs, each with log, or job and step_time"},
               {"--candidates", "FILE", .help = "a YAML list of the only jobs that may be tried"},
               {"--scripts", "FOLDER", .help = "write each trial's launch script there"},
               {"--trial-devices", "N", .help = "try each layout with fewer replicas, on so many"},
               {"--trial-micro-batches", "N", .help = "and with only so many micro-batches"},
               {"--top", "K", .help = "trials to propose (3)"},
               {"--write-lp", "FILE", .help = NULL}},
     .analysis = meshplan_tune,
     .operand_options = {"file", "file"},
     .summary = "which layouts to try next, and the best so far",
     .about = "Each LOG is the output of about twenty steps of Megatron, torchtitan, MaxText or "
              "Transformers'\nTrainer. Nothing is remembered, so give all the logs each time. "
              "There is no CSV or SVG.",
     .examples = {{"Propose the first trials, and write their scripts",
                   "job.yaml --scripts trials"},
                  {"Learn from their logs, and propose more or name the winner",
                   "job.yaml trial-1.log trial-2.log --scripts trials"}}},
    {.name = "sweep",
     .operands = "[JOB]",
     .takes = TAKES_PLANNING,
     .flags = {{"--over", "KEY=VALUES", "a job key and its values; give up to five for a grid",
                .repeats = true},
               {"--scaling", "strong|weak",
                .help = "over devices, keep the batch or grow it with them (strong)"},
               STUDY_FLAGS},
     .analysis = meshplan_sweep,
     .summary = "the best plan at each point",
     .about = "KEY is any key of --set, or a short name: global_batch, sequence, tp, "
              "leaf.bandwidth.\nVALUES is a list with commas, of values and ranges: 64..8192 "
              "doubles, 1..4096x4 quadruples,\n64..512+64 adds, and 100..800Gb/s has a unit. A "
              "sweep has at most 1024 points.\nWith more than two keys, there is no SVG.",
     .examples =
         {{"See how far a job scales", "--model llama3-70b --cluster dgx-h100 --sequence 8192 "
                                       "--global-batch 512 --over devices=64..8192"},
          {"Tabulate a grid of two keys",
           "job.yaml --over leaf.bandwidth=100..400Gb/s --over precision=bf16,fp8 --format csv"}}},
    {.name = "compare",
     .operands = "[JOB]",
     .takes = TAKES_PLANNING,
     .flags = {{"--cluster", "CLUSTER", "one side; give it two to eight times", .repeats = true},
               {"--with", "KEY=VALUE", "a setting for only the --cluster before it: precision=int8",
                .repeats = true},
               {"--equal", "WHAT",
                .help = "devices, flops or price: what the sides have alike (devices)"},
               STUDY_FLAGS},
     .analysis = meshplan_compare,
     .summary = "the best plan on each cluster, side by side",
     .about = "--devices sizes the first cluster. Each other gets the whole racks or slices that "
              "come nearest\nto equalling it. --equal price needs --with price=AMOUNT, for one "
              "device-hour, on each side.",
     .examples =
         {{"Run one job on two kinds of GPU", "job.yaml --cluster dgx-h100 --cluster dgx-b200"},
          {"Set GPUs against TPUs of the same peak FLOP/s",
           "--model llama3-70b --sequence 8192 --global-batch 1024 --devices 1024 --cluster "
           "dgx-h100 --with precision=fp8 --cluster tpu-v5p --with precision=int8 --equal flops"}}},
    {.name = "export",
     .operands = "[JOB]",
     .takes = TAKES_FILE | TAKES_HARDWARE | TAKES_JOB | TAKES_SEARCH,
     .flags =
         {{"--to", "FRAMEWORK",
           .help =
               "megatron, torchtitan, accelerate, deepspeed, maxtext, jax, slurm, vllm, sglang"},
          {"--rank", "N",
           .help = "which plan of the ranking or of a saved report, or recommended (1)"},
          RUNS_FLAG},
     .analysis = meshplan_export,
     .summary = "launch settings for a plan",
     .about = "JOB may be a report that `plan` or `eval` saved with --format json.",
     .examples = {{"Write the best plan's launch script", "job.yaml --to megatron -o train.sh"},
                  {"Print the second best as a Slurm job", "job.yaml --to slurm --rank 2"}}},
    {.name = "import",
     .operands = "--from FRAMEWORK FILE [-- ARGUMENT...]",
     .takes = TAKES_FILE | TAKES_HARDWARE | TAKES_JOB,
     .flags = {{"--from", "FRAMEWORK",
                .help = "megatron, torchtitan, maxtext, accelerate or deepspeed"},
               {"--env", "NAME=VALUE", "a variable that the script expects to find set",
                .repeats = true}},
     .analysis = meshplan_import,
     .operand_options = {"file", "argument"},
     .summary = "print the job that a launch script or its log describes",
     .about =
         "FILE is a launch script, which is read and never run; a log of the run's start; or a\n"
         "framework's config file. The ARGUMENTs are the script's own. The job's flags\n"
         "supply what the file cannot say, such as the cluster.",
     .examples = {{"Turn a launch script into a job file",
                   "--from megatron train.sh --cluster dgx-h100 -o job.yaml"}}},
    {.name = "place",
     .operands = "[JOB]",
     .takes = TAKES_PLANNING,
     .flags =
         {{"--topology", "FILE",
           .help = "topology.conf or .yaml, `scontrol show topology`, or a CSV"},
          {"--topology-name", "NAME", .help = "which of a topology.yaml's (the cluster's default)"},
          {"--nodes", "HOSTS", .help = "a host list, or a file of hosts ($SLURM_JOB_NODELIST)"},
          {"--hostfile", "FILE", .help = "write the hosts in rank order, a line for each task"},
          {"--tasks-per-host", "N", .help = "in that file; `all` is one for each device (1)"},
          {"--rank", "N", .help = "one plan of the ranking or of a saved report, or recommended"}},
     .analysis = meshplan_place,
     .summary = "which host takes which ranks",
     .about =
         "What the job does not pin is searched for these hosts. JOB may also be a report saved "
         "with\n"
         "--format json, whose first plan is placed. The CSV has the columns host, leaf and spine.",
     .examples = {{"Order the hosts of an allocation",
                   "job.yaml --topology topology.conf --nodes 'gpu[001-016]' --hostfile hosts"}}},
    {.name = "calibrate",
     .operands = "FILE...",
     .takes = TAKES_CALIBRATE | TAKES_FILE,
     .flags = {{"--collective", "OP", .help = "what a log measured, if its columns do not tell"},
               {"--runs", "FILE", .help = "measured step times: a YAML list of job and step_time"}},
     .analysis = meshplan_calibrate,
     .operand_options = {"file", "file"},
     .summary = "print a cluster file fitted to measurements",
     .about = "Each FILE is the output of nccl-tests, rccl-tests or `nvidia-smi topo -m`, or - for "
              "standard input.",
     .examples = {{"Fit a preset to your own nodes and network",
                   "--cluster dgx-h100 topo.txt all_reduce.log -o my-cluster.yaml"}}},
    {.name = "collective",
     .operands = "OP",
     .takes = TAKES_OUTPUT | TAKES_HARDWARE,
     .flags = {{"--bytes", "SIZE", .help = "nccl-tests' size: 1048576, 8M, 10GB or 1GiB"}},
     .analysis = meshplan_collective,
     .operand_options = {"op"},
     .summary = "price one collective on a cluster",
     .about = "OP is all_reduce, all_gather, reduce_scatter, all_to_all or send_recv.",
     .examples = {{"Price an all-reduce over eight nodes",
                   "all_reduce --cluster dgx-h100 --devices 64 --bytes 1GiB"},
                  {"Price an all-to-all among one GPU of each node",
                   "all_to_all --cluster dgx-h100 --devices 8 --per-domain 1 --bytes 64M"}}},
    {.name = "list",
     .operands = "[KIND]",
     .takes = TAKES_OUTPUT,
     .analysis = meshplan_list,
     .operand_options = {"kind"},
     .summary = "name the presets",
     .about = "KIND is models, clusters, software, accelerators or links.",
     .examples = {{"Name the cluster presets", "clusters"}}},
    {.name = "show",
     .operands = "NAME",
     .takes = TAKES_FILE | TAKES_ONE_FORMAT,
     .analysis = meshplan_show,
     .operand_options = {"name"},
     .summary = "print a preset, or a config.json, as YAML to edit",
     .examples = {{"Start a cluster file from a preset", "dgx-h100 -o my-cluster.yaml"}}},
    {0},
};

const Command *find_command(const char *name)
{
    const Command *command = COMMANDS;
    while (command->name && !same_name(command->name, name)) {
        command++;
    }
    return command->name ? command : NULL;
}

Status refuse_command(const char *name)
{
    const char *names[sizeof COMMANDS / sizeof *COMMANDS] = {NULL};
    char list[256] = "";
    for (int i = 0, at = 0; COMMANDS[i].name; i++) {
        names[i] = COMMANDS[i].name;
        at += sprintf(list + at, "%s%s",
                      i == 0                 ? ""
                      : COMMANDS[i + 1].name ? ", "
                                             : " or ",
                      names[i]);
    }
    const char *nearest = meshplan_nearest_name(names, name);
    return nearest ? complain(MESHPLAN_BAD_INPUT, "%s: unknown command; did you mean %s?", name,
                              nearest)
                   : complain(MESHPLAN_BAD_INPUT, "%s: unknown command; expected %s", name, list);
}
