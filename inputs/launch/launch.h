/* A launch script, a log or a framework's config in; a job file out. The interface of this folder.
 */
#ifndef INPUTS_LAUNCH_LAUNCH_H
#define INPUTS_LAUNCH_LAUNCH_H

#include "inputs/job/overlay.h"

typedef enum {
    LAUNCH_MEGATRON,
    LAUNCH_TORCHTITAN,
    LAUNCH_MAXTEXT,
    LAUNCH_ACCELERATE,
    LAUNCH_DEEPSPEED
} LaunchFramework;

extern const char *const LAUNCH_FRAMEWORK_NAMES[];

typedef struct {
    LaunchFramework framework;
    int argument_count;
    int environment_count;
    int setting_count;
    const char *path; /* "-" for standard input */
    /* If not NULL, stands in for that file's contents, and the scripts and configs that it names
     * are not opened. */
    const char *text;
    const char *const *arguments;   /* a script's own, or options to lay over a config */
    const char *const *environment; /* NAME=VALUE */
    const Setting *settings;        /* laid over the job */
} LaunchSource;

/* Returns the job as YAML, to be freed; or NULL, with notes->error set. `notes` must start zeroed.
 * What the file cannot say is left out of the job, with a warning. */
char *import_launch(const LaunchSource *source, Notes *notes);

#endif
