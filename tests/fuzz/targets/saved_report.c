/* A JSON report as a job, with each of its first plans pinned. */
#include "inputs/job/job_file.h"
#include "tests/fuzz/harness.h"

void fuzz(const char *text)
{
    (void)text;
    static Job job;
    for (int rank = 0; rank <= 2; rank++) {
        Notes *notes = fresh_notes();
        check_outcome(read_job(&(JobSource){.path = INPUT_PATH, .report_rank = rank}, &job, notes),
                      notes);
    }
}
