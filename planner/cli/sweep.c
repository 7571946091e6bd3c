#include "planner/cli/commands.h"
#include "planner/report/study/report.h"

#include <stdlib.h>

static Status run_sweep(const Arguments *arguments)
{
    Sweep *sweep = calloc(1, sizeof *sweep);
    if (!sweep) {
        return out_of_memory();
    }
    Status status = sweep_open(sweep, arguments);
    if (status == STATUS_DONE) {
        study_plan(&sweep->study);
        SweepReport report = {sweep, find_breakpoints(sweep)};
        status = report.found.failed ? out_of_memory()
                                     : study_print(&sweep->study, write_sweep_report, &report);
        free(report.found.breakpoints);
    }
    sweep_close(sweep);
    free(sweep);
    return status;
}

static const OwnFlag FLAGS[] = {
    {"--over", "KEY=VALUES", "a job key and its values; give it twice for a grid", true},
    {"--scaling", "strong|weak", "over devices, keep the batch or grow it with them (strong)",
     false},
    STUDY_FLAGS,
    {0},
};

const Command SWEEP_COMMAND = {
    .name = "sweep",
    .operands = "[JOB]",
    .most_operands = 1,
    .takes = TAKES_PLANNING,
    .flags = FLAGS,
    .run = run_sweep,
    .summary = "the best plan at each point",
    .about = "KEY is any key of --set, or a short name: global_batch, sequence, tp, "
             "leaf.bandwidth.\nVALUES is a list with commas, of values and ranges: 64..8192 "
             "doubles, 1..4096x4 quadruples,\n64..512+64 adds, and 100..800Gb/s has a unit. A "
             "sweep has at most 1024 points.",
    .examples =
        {{"See how far a job scales", "--model llama3-70b --cluster dgx-h100 --sequence 8192 "
                                      "--global-batch 512 --over devices=64..8192"},
         {"Tabulate a grid of two keys",
          "job.yaml --over leaf.bandwidth=100..400Gb/s --over precision=bf16,fp8 --format csv"}},
};
