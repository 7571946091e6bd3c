/* What the parts of MaxText's exporter share. Source: maxtext 0.2.7 (configs/types.py). */
#ifndef PLANNER_EXPORT_MAXTEXT_H
#define PLANNER_EXPORT_MAXTEXT_H

#include "costmodel/software/launch_checks.h"
#include "planner/export/script.h"

#include <string.h>

static inline bool on_tpu(const Job *job)
{
    return job->cluster.torus.dimensions > 0;
}

/* Whether the job's decoder_block starts so: "gemma" stands for all of its versions. */
static inline bool block_is(const Job *job, const char *start)
{
    return strncmp(job_family(job)->name, start, strlen(start)) == 0;
}

/* What MaxText counts as a layer of gemma2 is a pair: one with a window and one without. */
static inline int maxtext_layers(const Job *job, int layers)
{
    return block_is(job, "gemma2") ? layers / 2 : layers;
}

/* maxtext_model.c: the keys that give the model its shape. */
void write_maxtext_model(FILE *out, const Job *job, int tp);

/* maxtext_settings.c: those that cost nothing, and a caveat for each that has no key. */
void write_maxtext_settings(FILE *out, const Job *job);
void note_maxtext_settings(Launch *launch);

/* maxtext_kernels.c */
void write_maxtext_environment(FILE *out, const Job *job);
void write_maxtext_kernels(FILE *out, const Job *job, const ParallelConfig *config);
void note_maxtext_kernels(Launch *launch);

#endif
