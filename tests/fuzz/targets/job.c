/* Job files, with their models, clusters and profiles. */
#include "inputs/job/job_file.h"
#include "tests/fuzz/harness.h"

#include <jansson.h>
#include <stdlib.h>

void fuzz(const char *text)
{
    (void)text;
    static Job job;
    json_t *whole = NULL;
    Notes *notes = fresh_notes();
    bool read = read_job(&(JobSource){.path = INPUT_PATH, .whole_json = &whole}, &job, notes);
    check_outcome(read, notes);
    if (read) { /* as a report saves it, the job must read again */
        notes = fresh_notes();
        char *saved = json_dumps(whole, 0);
        require(read_job(&(JobSource){.text = saved}, &job, notes), notes->error);
        free(saved);
    }
    json_decref(whole);
}
