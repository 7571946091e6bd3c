/* What the log of a training run says of its speed and its memory. */
#ifndef INPUTS_MEASUREMENTS_RUN_LOG_H
#define INPUTS_MEASUREMENTS_RUN_LOG_H

#include "inputs/launch/launch.h"
#include "inputs/measurements/steady_step.h"
#include "inputs/syntax/log_text.h"

typedef struct {
    LogText text;
    bool known; /* it is a log of one of the frameworks, or of an exported script */
    LaunchFramework framework;
    SteadyStep steady;
    double peak_bytes; /* on the fullest rank; 0 if it does not say */
    bool peak_is_reserved;
    int overflow_line; /* 0 for none */
    int crash_line;    /* likewise */
    TextFile report;   /* that an exported script printed; without a text if there is none */
} RunLog;

/* Where a log holds several starts, this is of the last. */
RunLog read_run_log(Reader *reader, const LogText *text);

#endif
