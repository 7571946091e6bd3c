/* A file in the place of each kind of preset. */
#include "inputs/job/job_file.h"
#include "tests/fuzz/harness.h"

void fuzz(const char *text)
{
    (void)text;
    static const char *const keys[] = {"model", "cluster", "software", "cluster.accelerator",
                                       "cluster.levels.leaf.links"};
    static const char job_text[] = "{model: llama3-8b, cluster: dgx-h100, devices: 16, "
                                   "training: {sequence: 4096, global_batch: 64}}";
    static Job job;
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        JobSource source = {.text = job_text,
                            .settings = &(Setting){keys[i], INPUT_PATH, "--set"},
                            .setting_count = 1};
        Notes *notes = fresh_notes();
        check_outcome(read_job(&source, &job, notes), notes);
    }
}
