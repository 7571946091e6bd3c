/* What an analysis leaves: findings of one kind, and diagnostics. Reports only format it. */
#ifndef PLANNER_ANALYSIS_RESULT_H
#define PLANNER_ANALYSIS_RESULT_H

#include "inputs/syntax/reader.h"
#include "planner/meshplan.h"

/* Beside each is the type of its findings. */
typedef enum {
    RESULT_NONE,
    RESULT_JOB,         /* Job */
    RESULT_PLANS,       /* Report */
    RESULT_SWEEP,       /* SweepReport */
    RESULT_COMPARISON,  /* Comparison */
    RESULT_TUNING,      /* TuneReport */
    RESULT_HOST_ORDER,  /* PlaceReport */
    RESULT_LAUNCH,      /* Launch */
    RESULT_CALIBRATION, /* Calibration */
    RESULT_COLLECTIVE,  /* CollectiveReport */
    RESULT_LISTING,     /* PresetKind */
    RESULT_MODEL,       /* ModelReport */
    RESULT_YAML,        /* its text */
} ResultKind;

typedef struct Diagnostic Diagnostic;
struct Diagnostic {
    meshplan_diagnostic fields;
    Diagnostic *next;
};

typedef struct Cleanup Cleanup;

typedef struct meshplan_result {
    meshplan_status status;
    ResultKind kind;
    const void *findings;
    Diagnostic *diagnostics;
    Diagnostic *last_diagnostic;
    Notes notes;
    Reader reader; /* its memory lasts as long as the result */
    Cleanup *cleanups;
} Result;

/* Zeroed memory, on which `release` is called when the result is freed. */
void *result_take(Result *result, size_t bytes, void (*release)(void *object));

/* `text` starts with the place, as write_message() leaves it. */
void result_diagnose(Result *result, meshplan_severity severity, const char *code,
                     const Place *place, const char *text);

/* Makes diagnostics of the warnings. */
void result_warn(Result *result, const Notes *notes);

#endif
