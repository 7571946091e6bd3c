/* Job files, with their models, clusters and profiles. */
#include "inputs/job/job_file.h"
#include "tests/fuzz/harness.h"

#include <stdlib.h>

void fuzz(const char *text)
{
    (void)text;
    static Job job;
    char *whole = NULL;
    Notes *notes = fresh_notes();
    bool read = read_job(&(JobSource){.path = INPUT_PATH, .whole_json = &whole}, &job, notes);
    check_outcome(read, notes);
    if (read) { /* as a report saves it, the job must read again */
        notes = fresh_notes();
        require(read_job(&(JobSource){.text = whole}, &job, notes), notes->error);
    }
    free(whole);
}
