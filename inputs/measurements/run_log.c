/* Lines are known by a phrase, wherever it stands, so ranks may prefix, repeat and interleave them:
 *
 *     Megatron     iteration 20/ 100 | ... elapsed time per iteration (ms): 311.9 | ...
 *     torchtitan   2026-01-03 00:13:33,063 - step: 20  loss: ... memory: 29.25GiB(20.92%)  tps: ...
 *     MaxText      completed step: 20, seconds: 0.250, ...
 *     Trainer      20%|##   | 20/100 [01:03<05:45,  3.89s/it]
 *
 * A number counts only if what should follow it does, since a log may end anywhere. */
#include "inputs/measurements/run_log.h"

#include "inputs/job/saved_report.h"
#include "inputs/syntax/names.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MIB 1048576.0
#define GIB 1073741824.0
#define TQDM_MEMORY 0.7 /* the weight that its moving average gives to the past */

/* A progress bar, as last printed. */
typedef struct {
    double done, total;
    double mean_s;
    int updates;
} Bar;

typedef struct {
    Reader *reader;
    RunLog log;
    StepTimes times;
    StepTimes clock; /* readings, for a log that gives no durations */
    bool paused;     /* since the last step, to evaluate or to save */
    Bar bar;
    double training_steps; /* the total of the bar that counts them; 0 until known */
    double logging_steps;
    int number;
    char line[MAX_LINE_BYTES];
} Scan;

/* The number that stands between the phrase and one of the characters in `ends`; else NAN. */
static double number_between(const char *line, const char *phrase, const char *ends)
{
    const char *start = line ? strstr(line, phrase) : NULL;
    if (!start) {
        return NAN;
    }
    start += strlen(phrase);
    start += strspn(start, " '");
    char *end = NULL;
    double value = strtod(start, &end);
    return isdigit((unsigned char)*start) && *end && strchr(ends, *end) && value < 1e12 ? value
                                                                                        : NAN;
}

static void know(Scan *scan, LaunchFramework framework)
{
    if (!scan->log.known && framework != LAUNCH_ACCELERATE) {
        scan->times.count = 0; /* those of a bar that loaded data */
    }
    scan->log.known = true;
    scan->log.framework = framework;
}

static void add_time(Scan *scan, StepTimes *times, double step, double time_s)
{
    if (step >= 0 && step < 1e9 && time_s > 0) {
        step_times_add(scan->reader, times, (StepTime){(int)step, time_s, scan->paused});
        scan->paused = false;
    }
}

static void add_peak(Scan *scan, double bytes, bool reserved)
{
    if (bytes > scan->log.peak_bytes) {
        scan->log.peak_bytes = bytes;
        scan->log.peak_is_reserved = reserved;
    }
}

static void read_megatron_step(Scan *scan, const char *phrase)
{
    const char *line = scan->line;
    double time_s =
        fmax(number_between(phrase, "(ms):", " |") / 1000, number_between(phrase, "(s):", " |"));
    know(scan, LAUNCH_MEGATRON);
    add_time(scan, &scan->times, number_between(line, "iteration ", "/"), time_s);
}

/* Of the first HH:MM:SS,mmm in the line. */
static double time_of_day_s(const char *line)
{
    for (const char *c = line; (c = strchr(c, ':')); c++) {
        if (c - line >= 2 && isdigit((unsigned char)c[-2]) && strspn(c - 2, "0123456789:") == 8 &&
            c[3] == ':' && (c[6] == ',' || c[6] == '.') && isdigit((unsigned char)c[7])) {
            int digits = (int)strspn(c + 7, "0123456789");
            return 3600.0 * (double)strtol(c - 2, NULL, 10) +
                   60.0 * (double)strtol(c + 1, NULL, 10) + (double)strtol(c + 4, NULL, 10) +
                   (double)strtol(c + 7, NULL, 10) / pow(10, digits);
        }
    }
    return NAN;
}

static void read_torchtitan_step(Scan *scan)
{
    const char *line = scan->line;
    know(scan, LAUNCH_TORCHTITAN);
    add_time(scan, &scan->clock, number_between(line, "step:", " "), 1 + time_of_day_s(line));
    add_peak(scan, GIB * number_between(line, "memory:", "G"), true);
}

/* A bar shows a moving average. While it is updated at every step, that is undone:
 *
 *     mean[k] (1 - m^k) = m mean[k - 1] (1 - m^(k - 1)) + (1 - m) time[k]
 *
 * Otherwise the average stands for the step, once it has forgotten the first. */
static void read_bar(Scan *scan, const char *counts)
{
    enum { FORGOTTEN = 20 };
    const char *rate = strchr(counts, '<');
    Bar bar = {number_between(counts, "|", "/"), number_between(counts, "/", " "),
               fmax(number_between(rate, ",", "s"), 1 / number_between(rate, ",", "i")), 1};
    Bar *last = &scan->bar;
    bool other = scan->training_steps > 0 && bar.total != scan->training_steps;
    if (other || !isfinite(bar.mean_s + bar.done + bar.total) ||
        (bar.total == last->total && bar.done <= last->done && bar.done > 1)) {
        return;
    }
    double time_s = bar.mean_s;
    if (bar.total != last->total || bar.done <= 1) {
        scan->times.count = 0;
    } else {
        bar.updates = last->updates + (int)fmin(FORGOTTEN, bar.done - last->done);
        double past = last->mean_s * (1 - pow(TQDM_MEMORY, last->updates));
        time_s = bar.done == last->done + 1
                     ? (bar.mean_s * (1 - pow(TQDM_MEMORY, bar.updates)) - TQDM_MEMORY * past) /
                           (1 - TQDM_MEMORY)
                 : last->updates >= FORGOTTEN ? bar.mean_s
                                              : 0;
    }
    bar.updates = bar.updates < 1000 ? bar.updates : 1000;
    *last = bar;
    add_time(scan, &scan->times, bar.done, time_s);
}

/* Other bars load data or evaluate. The one that runs when a loss is first logged trains. */
static void read_trainer_line(Scan *scan)
{
    const char *line = scan->line;
    const char *counts = strstr(line, "%|");
    counts = counts ? strchr(counts + 2, '|') : NULL;
    if (counts && (!scan->log.known || scan->log.framework == LAUNCH_ACCELERATE)) {
        read_bar(scan, counts);
    }
    if (strstr(line, "{'loss': ")) {
        know(scan, LAUNCH_ACCELERATE);
        scan->training_steps = scan->training_steps > 0 ? scan->training_steps : scan->bar.total;
        bool paused = scan->paused;
        add_time(scan, &scan->clock, scan->logging_steps * (scan->clock.count + 1),
                 scan->logging_steps >= 1 ? number_between(line, "'train_runtime':", "',}") : 0);
        scan->paused = paused && scan->times.count > 0;
    }
    scan->logging_steps = fmax(scan->logging_steps, number_between(line, "logging_steps=", ","));
}

/* What came before a new start is of another run. A script's own line comes before its start. */
static void start_again(Scan *scan)
{
    RunLog *log = &scan->log;
    if (scan->times.count + scan->clock.count + log->overflow_line + log->crash_line > 0) {
        scan->times.count = scan->clock.count = 0;
        scan->training_steps = log->peak_bytes = 0;
        scan->bar = (Bar){0};
        log->overflow_line = log->crash_line = 0;
    }
}

static void read_start(Scan *scan, const char *whole_line, size_t length)
{
    static const char *const starts[] = {[LAUNCH_MEGATRON] = "- arguments -",
                                         [LAUNCH_TORCHTITAN] = "device mesh with",
                                         [LAUNCH_MAXTEXT] = "Config param ",
                                         [LAUNCH_ACCELERATE] = "***** Running training *****"};
    for (LaunchFramework framework = 0; framework <= LAUNCH_ACCELERATE; framework++) {
        if (strstr(scan->line, starts[framework])) {
            know(scan, framework);
            start_again(scan);
        }
    }
    if (strstr(scan->line, "TrainingArguments(")) {
        know(scan, LAUNCH_ACCELERATE);
    }
    const char *mark = strstr(scan->line, RUN_MARK "{");
    size_t at = mark ? (size_t)(mark - scan->line) + strlen(RUN_MARK) : 0;
    size_t end = at;
    while (mark && end < length && strncmp(whole_line + end, "}};", 3) != 0) {
        end++;
    }
    if (mark && end < length) {
        start_again(scan);
        scan->log.report = (TextFile){
            reader_format(scan->reader, "%.*s", (int)(end + 2 - at), whole_line + at),
            {.file = reader_format(scan->reader, "%s:%d", scan->log.text.origin.file, scan->number),
             .folder = ""}};
    }
}

static void read_events(Scan *scan)
{
    const char *line = scan->line;
    RunLog *log = &scan->log;
    scan->paused |= find_part(line, NAMES("saving checkpoint", "Saving the checkpoint",
                                          "Saving model checkpoint", "aved a checkpoint",
                                          "asynchronous checkpoint save", "validation loss",
                                          "validate step", "ompleted eval", "'eval_loss'")) != NULL;
    bool overflows = find_part(line, NAMES("CUDA out of memory", "HIP out of memory",
                                           "OutOfMemoryError", "CUDA error: out of memory")) ||
                     (strstr(line, "RESOURCE_EXHAUSTED") &&
                      find_part(line, NAMES("emory", "llocat", "HBM", "hbm")));
    if (overflows && !log->overflow_line) {
        log->overflow_line = scan->number;
    }
    if (!log->crash_line &&
        find_part(line, NAMES("Traceback (most recent call last)", "Segmentation fault", "oom-kill",
                              "oom_kill", "CANCELLED AT", "collective operation timeout"))) {
        log->crash_line = scan->number;
    }
}

static void read_line(Scan *scan)
{
    const char *line = scan->line;
    const char *elapsed = strstr(line, "elapsed time per iteration");
    if (elapsed) {
        read_megatron_step(scan, elapsed);
    } else if (strstr(line, "completed step: ")) {
        know(scan, LAUNCH_MAXTEXT);
        add_time(scan, &scan->times, number_between(line, "completed step:", ","),
                 number_between(line, "seconds:", ","));
    } else if (strstr(line, "step:") && strstr(line, " tps:") && !strstr(line, "validate")) {
        read_torchtitan_step(scan);
    } else {
        read_trainer_line(scan);
    }
    add_peak(scan, MIB * number_between(line, "max allocated:", " |"), false);
    add_peak(scan, GIB * number_between(line, "MaxMemAllocated=", "G"), false);
    add_peak(scan, GIB * number_between(strstr(line, "Total "), "memory size:", " "), false);
    read_events(scan);
}

RunLog read_run_log(Reader *reader, const LogText *text)
{
    Scan *scan = reader_take(reader, sizeof *scan);
    scan->reader = reader;
    RunLog *log = &scan->log;
    log->text = *text;
    for (const char *c = text->text; *c;) {
        size_t length = strcspn(c, "\n");
        size_t kept = length < MAX_LINE_BYTES ? length : MAX_LINE_BYTES - 1;
        memcpy(scan->line, c, kept);
        scan->line[kept] = '\0';
        scan->number++;
        read_start(scan, c, length);
        read_line(scan);
        c += length + (c[length] == '\n');
    }
    bool by_clock = log->framework == LAUNCH_TORCHTITAN || scan->times.count == 0;
    if (log->known && by_clock) {
        log->steady = steady_step_by_clock(reader, &scan->clock);
    } else if (log->known) {
        /* MaxText's second step holds what is left of compiling. */
        log->steady = steady_step(reader, &scan->times, log->framework == LAUNCH_MAXTEXT ? 2 : 1);
    }
    log->known |= log->report.text || log->overflow_line;
    return *log;
}
