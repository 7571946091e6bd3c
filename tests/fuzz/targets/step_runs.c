/* The file of measured step times that `calibrate --runs` takes. */
#include "inputs/measurements/step_runs.h"
#include "tests/fuzz/harness.h"

static void read_runs(Reader *reader, void *unused)
{
    (void)unused;
    static Job job;
    StepRun runs[MAX_STEP_RUNS];
    int count = read_step_runs(reader, INPUT_PATH, runs);
    for (int i = 0; i < count; i++) {
        read_step_job(reader, &runs[i],
                      node_scalar(reader, "dgx-h100", (Origin){.file = "--cluster", .folder = ""}),
                      &job);
    }
}

void fuzz(const char *text)
{
    (void)text;
    Notes *notes = fresh_notes();
    check_outcome(reader_run(notes, read_runs, NULL), notes);
}
