#include "planner/cli/commands.h"
#include "planner/report/study/report.h"

#include <stdlib.h>

static Status run_compare(const Arguments *arguments)
{
    Comparison *comparison = calloc(1, sizeof *comparison);
    if (!comparison) {
        return out_of_memory();
    }
    Status status = run_comparison(comparison, arguments);
    if (status == STATUS_DONE) {
        status = study_print(&comparison->study, write_comparison_report, comparison);
    }
    study_close(&comparison->study);
    free(comparison);
    return status;
}

static const OwnFlag FLAGS[] = {
    {"--cluster", "CLUSTER", "one side; give it two to eight times", true},
    {"--with", "KEY=VALUE", "a setting for only the --cluster before it: precision=int8", true},
    {"--equal", "WHAT", "devices, flops or price: what the sides have alike (devices)", false},
    STUDY_FLAGS,
    {0},
};

const Command COMPARE_COMMAND = {
    .name = "compare",
    .operands = "[JOB]",
    .most_operands = 1,
    .takes = TAKES_PLANNING,
    .flags = FLAGS,
    .run = run_compare,
    .summary = "the best plan on each cluster, side by side",
    .about = "--devices sizes the first cluster. Each other gets the whole racks or slices that "
             "come nearest\nto equalling it. --equal price needs --with price=AMOUNT, for one "
             "device-hour, on each side.",
    .examples =
        {{"Run one job on two kinds of GPU", "job.yaml --cluster dgx-h100 --cluster dgx-b200"},
         {"Set GPUs against TPUs of the same peak FLOP/s",
          "--model llama3-70b --sequence 8192 --global-batch 1024 --devices 1024 --cluster "
          "dgx-h100 --with precision=fp8 --cluster tpu-v5p --with precision=int8 --equal flops"}},
};
