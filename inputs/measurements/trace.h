/* A trace of PyTorch's profiler: where one device's time went. */
#ifndef INPUTS_MEASUREMENTS_TRACE_H
#define INPUTS_MEASUREMENTS_TRACE_H

#include "inputs/syntax/reader.h"

/* Where several run at once, the time goes to the first. */
typedef enum {
    TRACED_MATMUL,
    TRACED_ATTENTION,
    TRACED_OTHER_KERNELS,
    TRACED_TRAFFIC, /* so only what is exposed; it includes waiting for peers */
    TRACED_IDLE,
    TRACED_KINDS
} TracedKind;

extern const char *const TRACED_NAMES[];

typedef struct {
    int steps;                   /* that it marks; without any, the rest are of the whole trace */
    double step_s;               /* their median; 0 without any */
    double kind_s[TRACED_KINDS]; /* the mean over the steps */
    double traffic_s;            /* likewise, hidden or not */
} Trace;

/* By its first bytes. A pipe is never taken for one, as it can be read only once. */
bool is_trace(Reader *reader, const char *path);

/* Plain or gzipped, of any size. A file that cannot be read is blamed on `named_at`. */
Trace read_trace(Reader *reader, const char *path, Origin named_at);

#endif
