/* The files of runs and of candidates. */
#include "inputs/measurements/prior.h"
#include "inputs/measurements/run_job.h"
#include "tests/fuzz/harness.h"

static void read_runs(Reader *reader, void *unused)
{
    (void)unused;
    StepRuns *runs = reader_take(reader, sizeof *runs);
    read_step_runs(reader, INPUT_PATH, runs);
    read_prior(reader, runs->prior);
    const Node *context = flatten_job(
        reader, &(JobSource){.text = "{model: llama3-8b, cluster: dgx-h100, devices: 8, "
                                     "training: {sequence: 4096, global_batch: 64}}"});
    for (int i = 0; i < runs->count; i++) {
        JobSource source;
        find_run_job(reader, &runs->runs[i], context, &source);
    }
}

static void read_jobs_to_try(Reader *reader, void *unused)
{
    (void)unused;
    const Node *context = flatten_job(reader, &(JobSource){.text = "{model: llama3-8b}"});
    for (const Node *keys = read_candidates(reader, INPUT_PATH, 8)->first; keys;
         keys = keys->next) {
        job_with_keys(reader, context, keys);
    }
}

void fuzz(const char *text)
{
    (void)text;
    Notes *notes = fresh_notes();
    check_outcome(reader_run(notes, read_runs, NULL), notes);
    notes = fresh_notes();
    check_outcome(reader_run(notes, read_jobs_to_try, NULL), notes);
}
