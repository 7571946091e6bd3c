/* The log of a training run, and the job that it gives. */
#include "inputs/measurements/run_job.h"
#include "tests/fuzz/harness.h"

#include <math.h>

static void read_log(Reader *reader, void *unused)
{
    (void)unused;
    StepRuns *runs = reader_take(reader, sizeof *runs);
    LogText text = read_log_text(reader, INPUT_PATH);
    RunLog log = read_run_log(reader, &text);
    require(isfinite(log.steady.step_s) && log.steady.step_s >= 0, "a step is a time");
    require(isfinite(log.peak_bytes) && log.peak_bytes >= 0, "a peak is a size");
    add_logged_run(reader, &log, runs);
    JobSource source;
    find_run_job(reader, runs->runs,
                 flatten_job(reader, &(JobSource){.text = "{model: llama3-8b, cluster: dgx-h100}"}),
                 &source);
}

void fuzz(const char *text)
{
    (void)text;
    Notes *notes = fresh_notes();
    check_outcome(reader_run(notes, read_log, NULL), notes);
}
