/* A study reads its input afresh at each point, but a pipe can be read only once. This keeps what
 * came through each. */
#ifndef PLANNER_ANALYSIS_STUDY_PIPES_H
#define PLANNER_ANALYSIS_STUDY_PIPES_H

#include "planner/cli/arguments.h"

#include <stdio.h>

enum { MAX_PIPES = 16 };

typedef struct {
    const char *path; /* as the user gave it */
    char *text;
    FILE *copy; /* a temporary file of the text, for a reader that takes only a path */
    char copy_path[32];
} KeptPipe;

typedef struct {
    KeptPipe kept[MAX_PIPES];
    int count;
} Pipes;

/* Reads the job, and each model, cluster or profile on the command line, that is standard input or
 * a pipe. Complains of any failure. `pipes` starts zeroed, and must be freed either way. */
Status keep_pipes(const Arguments *arguments, Pipes *pipes);
void free_pipes(Pipes *pipes);

/* What was kept of this very argument, or NULL. */
const KeptPipe *kept_pipe(const Pipes *pipes, const char *argument);

#endif
