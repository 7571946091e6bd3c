/* The body of the targets for `meshplan import`. */
#ifndef TESTS_FUZZ_LAUNCH_H
#define TESTS_FUZZ_LAUNCH_H

#include "inputs/job/job_file.h"
#include "inputs/launch/launch.h"
#include "tests/fuzz/harness.h"

#include <stdlib.h>
#include <string.h>

/* Imports the text alone, and the file with a cluster. A job that lacks nothing must read. */
static inline void fuzz_launch(LaunchFramework framework, const char *text, const char *cluster)
{
    static Job job;
    const LaunchSource sources[] = {
        {.framework = framework, .text = text},
        {.framework = framework,
         .path = INPUT_PATH,
         .settings = &(Setting){"cluster", cluster, "--cluster"},
         .setting_count = 1},
    };
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        Notes *notes = fresh_notes();
        char *printed = import_launch(&sources[i], notes);
        check_outcome(printed, notes);
        if (printed && !strstr(printed, "# The file does not say")) {
            notes = fresh_notes();
            require(read_job(&(JobSource){.text = printed}, &job, notes), notes->error);
        }
        free(printed);
    }
}

#endif
