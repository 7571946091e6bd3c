/* What the opaque types of meshplan.h hold, other than results and pricers. */
#ifndef PLANNER_LIBRARY_OBJECTS_H
#define PLANNER_LIBRARY_OBJECTS_H

#include "planner/analysis/call.h"

struct meshplan_context {
    FileLoader loader;
    meshplan_progress *tell;
    void *tell_user;
};

struct meshplan_job {
    const char *path;
    JobFile file;  /* without a tree if the job has no file, or if that is in error */
    Notes notes;   /* of parsing it */
    Reader reader; /* owns those */
    Setting settings[MAX_SETTINGS]; /* each one's texts are one allocation, from its key on */
    int setting_count;
};

typedef struct {
    const char *name;
    void (*run)(Call *call);
    bool searches;
    const char *options[8]; /* besides those of a search */
} Analysis;

/* Runs the analysis on a thread of the library's. `subject` is as in Call. */
Result *analyse(const Analysis *analysis, const meshplan_context *context, const meshplan_job *job,
                const char *const *options, void *subject);

#endif
