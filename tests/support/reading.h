/* Reads jobs in the test's own process, to see what the readers make of them. */
#ifndef TESTS_SUPPORT_READING_H
#define TESTS_SUPPORT_READING_H

#include "inputs/job/job_file.h"

/* A whole job of four lines, which settings can change. */
#define SMALL_JOB                                                                                  \
    "model: llama3-8b\ncluster: dgx-h100\ndevices: 16\ntraining: {sequence: 4096, global_batch: "  \
    "64}\n"

typedef struct {
    Job job;
    Notes notes; /* `error` is empty if the job was read */
} Reading;

/* Reads the text as job.yaml, under settings such as "devices=8;layout.tp=2". The result lasts
 * until the next call. */
const Reading *try_reading(const char *text, const char *settings);

/* Both read SMALL_JOB under the settings. The first fails the test if that is refused, and the
 * second if it is not. */
const Job *small_job_with(const char *settings);
const char *small_job_error(const char *settings);

#endif
