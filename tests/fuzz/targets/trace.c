/* A profiler's trace, plain or gzipped. */
#include "inputs/measurements/trace.h"
#include "tests/fuzz/harness.h"

#include <math.h>

static void read_events(Reader *reader, void *unused)
{
    (void)unused;
    is_trace(reader, INPUT_PATH);
    Trace trace = read_trace(reader, INPUT_PATH, (Origin){.file = "--trace"});
    for (TracedKind kind = 0; kind < TRACED_KINDS; kind++) {
        require(isfinite(trace.kind_s[kind]) && trace.kind_s[kind] >= 0, "each kind has a time");
    }
}

void fuzz(const char *text)
{
    (void)text;
    Notes *notes = fresh_notes();
    check_outcome(reader_run(notes, read_events, NULL), notes);
}
