/* zlib gives the bytes, and Jansson parses one event at a time. Only the kernels' times are kept.
 */
#include "inputs/measurements/trace.h"

#include "inputs/measurements/steady_step.h"
#include "inputs/syntax/names.h"
#include "inputs/syntax/text_file.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

const char *const TRACED_NAMES[] = {"matmul",          "attention", "other_kernels",
                                    "exposed_traffic", "idle",      NULL};

enum { MOST_STEPS = 4096, MOST_EDGES = 1 << 25, LONGEST_EVENT = 16 << 20 };

/* A kernel starts, or with a negative change ends. */
typedef struct {
    double at_s;
    TracedKind kind;
    int change;
} Edge;

typedef struct {
    Reader *reader;
    Origin origin;
    gzFile file;
    size_t event_bytes;
    json_t *event;
    Edge *edges;
    size_t edge_count;
    size_t edge_room;
    double device; /* that of the first kernel */
    int steps;
    double steps_s[MOST_STEPS];
    double start_s, end_s; /* of the steps */
} Stream;

static void close_stream(void *held)
{
    Stream *stream = held;
    gzclose(stream->file);
    json_decref(stream->event);
    free(stream->edges);
}

static Stream *open_stream(Reader *reader, const char *path, Origin named_at)
{
    Stream *stream = reader_take(reader, sizeof *stream);
    int descriptor = open_descriptor(reader, path, named_at);
    *stream = (Stream){reader, {path, "", 1, 1}, gzdopen(descriptor, "rb"), .start_s = INFINITY};
    if (!stream->file) {
        close(descriptor);
        reader_fail(reader, named_at, NULL, "out of memory while reading the input");
    }
    reader->held = stream;
    reader->release = close_stream;
    return stream;
}

bool is_trace(Reader *reader, const char *path)
{
    if (strcmp(path, "-") == 0 || file_kind(reader, path) != FILE_REGULAR) {
        return false;
    }
    char start[4096] = "";
    gzread(open_stream(reader, path, (Origin){.file = path})->file, start, sizeof start - 1);
    reader_release(reader);
    return find_part(start, NAMES("\"traceEvents\"", "\"schemaVersion\"")) != NULL;
}

static int next_byte(Stream *stream)
{
    int byte = gzgetc(stream->file);
    stream->origin.line += byte == '\n' && stream->origin.line < INT32_MAX;
    return byte;
}

/* One at a time, so that Jansson takes none of the next event. */
static size_t give_byte(void *buffer, size_t room, void *argument)
{
    Stream *stream = argument;
    int byte = room > 0 && stream->event_bytes++ < LONGEST_EVENT ? next_byte(stream) : -1;
    *(unsigned char *)buffer = (unsigned char)byte;
    return byte >= 0;
}

static int skip(Stream *stream, const char *characters)
{
    int byte;
    while ((byte = next_byte(stream)) > 0 && strchr(characters, byte)) {
    }
    return byte;
}

static void find_events(Stream *stream)
{
    static const char key[] = "\"traceEvents\"";
    size_t matched = 0;
    for (int byte; key[matched] && (byte = next_byte(stream)) >= 0;) {
        matched = byte == key[matched] ? matched + 1 : byte == '"';
    }
    if (skip(stream, " \t\r\n:") != '[') {
        reader_fail(stream->reader, (Origin){.file = stream->origin.file}, NULL,
                    "has no traceEvents; expected a trace of PyTorch's profiler, as "
                    "export_chrome_trace() writes it");
    }
}

/* By the words that cuBLAS, CUTLASS, cuDNN, hipBLASLt, FlashAttention and NCCL name kernels with.
 */
static TracedKind kernel_kind(const char *name)
{
    char lower[256] = "";
    for (size_t i = 0; name[i] && i + 1 < sizeof lower; i++) {
        lower[i] = (char)tolower((unsigned char)name[i]);
    }
    return find_part(lower, NAMES("nccl", "rccl", "deep_ep", "hybrid_ep", "userbuffers",
                                  "memcpy hto", "memcpy dtoh", "memcpy ptop"))
               ? TRACED_TRAFFIC
           : find_part(lower, NAMES("flash", "fmha", "sdpa", "attn", "attention"))
               ? TRACED_ATTENTION
           : find_part(lower, NAMES("gemm", "gemv", "nvjet", "xmma", "cutlass", "cijk_", "matmul",
                                    "triton_tem"))
               ? TRACED_MATMUL
               : TRACED_OTHER_KERNELS;
}

static void add_edge(Stream *stream, Edge edge)
{
    if (stream->edge_count == stream->edge_room) {
        stream->edge_room = stream->edge_room ? 2 * stream->edge_room : 1024;
        Edge *edges = stream->edge_room <= MOST_EDGES
                          ? realloc(stream->edges, stream->edge_room * sizeof *edges)
                          : NULL;
        if (!edges) {
            reader_fail(stream->reader, stream->origin, NULL,
                        "has too many kernels; expected at most %d, so trace fewer steps",
                        MOST_EDGES / 2);
        }
        stream->edges = edges;
    }
    stream->edges[stream->edge_count++] = edge;
}

static void take_event(Stream *stream, const json_t *event)
{
    const char *category = json_string_value(json_object_get(event, "cat"));
    const char *name = json_string_value(json_object_get(event, "name"));
    double start_s = 1e-6 * json_number_value(json_object_get(event, "ts"));
    double time_s = 1e-6 * json_number_value(json_object_get(event, "dur"));
    if (!category || !name || time_s <= 0 || time_s > 1e6 || fabs(start_s) > 1e12) {
        return;
    }
    if (name_index(NAMES("kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset"), category) >=
        0) {
        double device = json_number_value(json_object_get(event, "pid"));
        stream->device = stream->edge_count ? stream->device : device;
        if (device == stream->device) {
            TracedKind kind = kernel_kind(name);
            add_edge(stream, (Edge){start_s, kind, 1});
            add_edge(stream, (Edge){start_s + time_s, kind, -1});
        }
    } else if (starts_with(name, "ProfilerStep#") && !starts_with(category, "gpu_") &&
               stream->steps < MOST_STEPS) {
        stream->steps_s[stream->steps++] = time_s;
        stream->start_s = fmin(stream->start_s, start_s);
        stream->end_s = fmax(stream->end_s, start_s + time_s);
    }
}

/* Steps are marked among the host's events, which come first, so a part would mislead. */
static void read_events(Stream *stream)
{
    for (int byte; (byte = skip(stream, " \t\r\n,")) != ']';) {
        json_error_t error;
        stream->event_bytes = 0;
        if (byte == '{' && gzungetc(byte, stream->file) >= 0) {
            stream->event = json_load_callback(
                give_byte, stream, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &error);
        }
        if (!stream->event) {
            reader_fail(stream->reader, stream->origin, NULL,
                        "%s; expected a whole trace, from a profiler that was stopped",
                        byte < 0 || gzeof(stream->file) ? "is cut short" : "has a damaged event");
        }
        take_event(stream, stream->event);
        json_decref(stream->event);
        stream->event = NULL;
    }
}

static int by_time(const void *a, const void *b)
{
    double first_s = ((const Edge *)a)->at_s;
    double second_s = ((const Edge *)b)->at_s;
    return (first_s > second_s) - (first_s < second_s);
}

static Trace share_out_time(Stream *stream)
{
    const Edge *edges = stream->edges;
    qsort(stream->edges, stream->edge_count, sizeof *edges, by_time);
    Trace trace = {.steps = stream->steps};
    double now_s = trace.steps ? stream->start_s : edges->at_s;
    double end_s = trace.steps ? stream->end_s : edges[stream->edge_count - 1].at_s;
    int running[TRACED_KINDS] = {[TRACED_IDLE] = 1};
    for (size_t i = 0; i <= stream->edge_count; i++) {
        double until_s = i < stream->edge_count ? fmin(end_s, fmax(now_s, edges[i].at_s)) : end_s;
        double share_s = (until_s - now_s) / fmax(1, trace.steps);
        TracedKind kind = 0;
        while (kind < TRACED_IDLE && running[kind] <= 0) {
            kind++;
        }
        trace.kind_s[kind] += share_s;
        trace.traffic_s += running[TRACED_TRAFFIC] > 0 ? share_s : 0;
        now_s = until_s;
        if (i < stream->edge_count) {
            running[edges[i].kind] += edges[i].change;
        }
    }
    trace.step_s = trace.steps ? quantile(stream->steps_s, trace.steps, 0.5) : 0;
    return trace;
}

Trace read_trace(Reader *reader, const char *path, Origin named_at)
{
    Stream *stream = open_stream(reader, path, named_at);
    find_events(stream);
    read_events(stream);
    if (stream->edge_count == 0) {
        reader_fail(reader, (Origin){.file = path}, NULL,
                    "has no kernels; expected a trace with ProfilerActivity.CUDA");
    }
    Trace trace = share_out_time(stream);
    reader_release(reader);
    return trace;
}
