/* meshplan: plans how to lay a model's training or serving out on a cluster.
 *
 *     const char *text = "{model: llama3-8b, cluster: dgx-h100, devices: 16,"
 *                        " training: {sequence: 4096, global_batch: 64}}";
 *     const char *options[] = {"top", "3", NULL};
 *     meshplan_job *job = meshplan_job_parse(text, NULL);
 *     meshplan_result *result = meshplan_plan(NULL, job, options);
 *     char *json = meshplan_render(result, "json", NULL);
 *     puts(json ? json : "refused");
 *     meshplan_text_free(json);
 *     meshplan_result_free(result);
 *     meshplan_job_free(job);
 *
 * Jobs go in as YAML or JSON, and results come out as JSON or another format, exactly as for the
 * `meshplan` program. All text ends with a NUL, and text that is passed in is copied. It is UTF-8,
 * but a diagnostic quotes the input's own bytes and may cut a long value inside a character.
 *
 * The library prints nothing, never exits, installs no signal handler, and reads neither the
 * locale nor the environment. Any number of threads may call it at once, and may share an object
 * that each of them passes as const. An analysis runs on threads of the library's own while the
 * caller waits, so it needs little stack and leaves the caller's own use of GLPK alone.
 *
 * Each function that ends in _free takes NULL. Later versions add functions, options, formats and
 * codes, but change nothing that is here. */
#ifndef MESHPLAN_H
#define MESHPLAN_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

typedef struct meshplan_context meshplan_context;
typedef struct meshplan_job meshplan_job;
typedef struct meshplan_result meshplan_result;
typedef struct meshplan_pricer meshplan_pricer;

/* These are also the program's exit codes. */
typedef enum {
    MESHPLAN_DONE,
    MESHPLAN_NO_FIT, /* nothing fits; the report, if there is one, says why and what would */
    MESHPLAN_BAD_INPUT,
    MESHPLAN_FAULT /* memory ran out, or the solver failed */
} meshplan_status;

/* Such as "0.1.0". */
const char *meshplan_version(void);

/* ---- Contexts: the caller's callbacks. Wherever one is taken, NULL stands for no callbacks.
 *
 * They are called on the library's threads, but never two at once for one call. */

/* NULL if memory ran out. */
meshplan_context *meshplan_context_new(void);
void meshplan_context_free(meshplan_context *context);

enum { MESHPLAN_USE_FILE_SYSTEM = -1 };

/* Supplies each file that a job or an option names; "-" is standard input. Returns 0 and sets
 * `bytes`, which must last until it is next called or the library returns. Or it returns an errno
 * value: ENOENT for no such file, EISDIR for a folder. Or it returns MESHPLAN_USE_FILE_SYSTEM. */
typedef int meshplan_loader(void *user, const char *path, const char **bytes, size_t *length);
void meshplan_context_set_loader(meshplan_context *context, meshplan_loader *load, void *user);

/* Called as a search starts, about every 10 ms during it, and after each point of a sweep or a
 * comparison. `total` counts those points, and is 0 in other analyses. Anything but 0 cancels:
 * as at a time limit, the call soon returns the best that it has, marked as unproved. */
typedef int meshplan_progress(void *user, size_t done, size_t total);
void meshplan_context_set_progress(meshplan_context *context, meshplan_progress *tell, void *user);

/* Unless `wanted` is 0, an analysis runs on the caller's thread, which saves a short one much of
 * its time. That thread needs a stack of 8 MiB, and loses its GLPK hooks. */
void meshplan_context_use_calling_thread(meshplan_context *context, int wanted);

/* ---- Jobs. Each of the first three returns NULL only if memory ran out. Whatever is wrong with
 * a job is reported by the analysis that is given it, or by meshplan_check(). */

/* From a job, or from a report that was saved as JSON. NULL gives an empty job. Diagnostics give
 * `name`, which may be NULL, as its file. */
meshplan_job *meshplan_job_parse(const char *text, const char *name);

/* The same from a file. The paths inside it are relative to its folder, and each analysis reads
 * them through its own context. */
meshplan_job *meshplan_job_load(const meshplan_context *context, const char *path);

/* As meshplan_job_parse(), for text that a program wrote and no user sees: diagnostics give no
 * line. It is parsed on the caller's thread, and takes up to 512 KiB of its stack. */
meshplan_job *meshplan_job_parse_generated(const char *text, const char *name);

/* Lays one value over the job, as `--set KEY=VALUE` does: "layout.tp" to "8". Diagnostics about it
 * give `origin`, which may be NULL, as its file. It replaces an earlier value of the same key and
 * origin, and a value of NULL only takes that back. A job holds 256 such values. */
meshplan_status meshplan_job_set(meshplan_job *job, const char *key, const char *value,
                                 const char *origin);

void meshplan_job_free(meshplan_job *job);

/* ---- Analyses. Each is the command of its name.
 *
 * `options` is NULL, or names and values in turn with a NULL after the last. They are the
 * command's flags without the dashes, other than those that set a job's keys. Those marked + may
 * be repeated. An option that names a file for the caller to write only serves checks and warnings.
 *
 * Those that search also take top, solver, time-limit and write-lp, and include+ and omit+ to
 * choose among the parts of a result that take further work. The parts are advice, sensitivity,
 * limits, changes, front and recommended, which are included at first; best and pictures; and all.
 *
 * The result is the caller's to free, and depends on no other object. It is NULL if memory ran out,
 * which the functions on results take as a fault. A job of NULL is an empty one. */
typedef meshplan_result *meshplan_analysis(const meshplan_context *context, const meshplan_job *job,
                                           const char *const *options);

meshplan_analysis meshplan_plan;    /* runs */
meshplan_analysis meshplan_eval;    /* runs, measured-step, trace */
meshplan_analysis meshplan_sweep;   /* runs, over+, scaling, threads */
meshplan_analysis meshplan_compare; /* runs, cluster+, with+, equal, threads */
meshplan_analysis meshplan_export;  /* runs, to, rank */

/* file+, runs, candidates, scripts, trial-devices, trial-micro-batches. Each file is a log or a
 * trace, but the first may be the job. */
meshplan_analysis meshplan_tune;

/* topology, topology-name, nodes, hostfile, tasks-per-host, rank; env+, as SLURM_JOB_NODELIST=a */
meshplan_analysis meshplan_place;

/* These take no options of a search. The first two take only what meshplan_job_set() has put in the
 * job. */
meshplan_analysis meshplan_calibrate;  /* file+, runs, collective, output */
meshplan_analysis meshplan_import;     /* from, file, argument+, env+ */
meshplan_analysis meshplan_collective; /* op, bytes */
meshplan_analysis meshplan_list;       /* kind */
meshplan_analysis meshplan_show;       /* name */

/* Only reads the job, for its diagnostics. With the option `only` as "hardware", it needs no more
 * than the cluster and the devices. */
meshplan_analysis meshplan_check;

/* ---- Results. */

meshplan_status meshplan_result_status(const meshplan_result *result);

typedef enum { MESHPLAN_ERROR, MESHPLAN_WARNING } meshplan_severity;

/* Only the library makes these, so later versions may add members at the end. */
typedef struct {
    meshplan_severity severity;
    const char *code; /* invalid, missing, conflict, unreadable, no_fit, offer, fault or warning */
    const char *file; /* or the option, origin or preset that gave the value; "" for none */
    int line;         /* from 1; 0 for none */
    int column;
    const char *key;     /* of the job, dotted; "" for none */
    const char *message; /* what is wrong, and what was expected */
    const char *text;    /* all of those in one line, as the program prints it */
} meshplan_diagnostic;

/* From index 0, in the order that they arose; NULL after the last. The result owns it. */
const meshplan_diagnostic *meshplan_result_diagnostic(const meshplan_result *result, size_t index);

/* The formats that the result renders in, from index 0; NULL after the last, and at once if it has
 * no report. They are among text, json, csv, markdown, html, svg, yaml and hostfile. */
const char *meshplan_result_format(const meshplan_result *result, size_t index);

/* The report, to be freed with meshplan_text_free(). NULL if there is no such format or option,
 * or if memory ran out. Each option is "true" or, at first, "false":
 *
 *     colour     text has a terminal's codes
 *     details    the text and Markdown of `plan` and `eval` are whole, and not one screen
 *     all-plans  that screen lists every plan, and not the first five */
char *meshplan_render(const meshplan_result *result, const char *format,
                      const char *const *options);
void meshplan_text_free(char *text);

/* A small part of the JSON of `plan` or `eval`, in a small part of the time: `plans`, each with its
 * fits, step_s, tokens_per_s, mfu and memory.peak_bytes. It is freed like a report. NULL for any
 * other result, or if memory ran out. */
char *meshplan_render_figures(const meshplan_result *result);

/* The launch scripts of `tune`, if it had the option scripts, from index 0: each one's file name,
 * which the result owns, and its text, which is freed like a report's. NULL after the last. */
const char *meshplan_result_script(const meshplan_result *result, size_t index);
char *meshplan_render_script(const meshplan_result *result, size_t index);

/* The plans that `plan` or `eval` found; 0 for any other result. */
size_t meshplan_result_plan_count(const meshplan_result *result);

/* Writes the first one's integer program in CPLEX LP format. Returns 0 or an errno value. */
int meshplan_result_write_lp(const meshplan_result *result, const char *path);

void meshplan_result_free(meshplan_result *result);

/* ---- Pricers: one job's cost model, for fitting its constants or asking "what if". Prices take
 * microseconds, as nothing is parsed or searched. They run on the caller's thread, and take up to
 * 512 KiB of its stack. A pricer of NULL gives NaN or a fault, as memory may have run out. */

/* From the result of `plan`, `eval` or `check`, with the layout of its plan of that rank, from 1,
 * or with none for rank 0. NULL if it has no such job or plan, or if memory ran out. */
meshplan_pricer *meshplan_pricer_new(const meshplan_result *result, size_t rank);

/* A constant in SI units, by its key in a job: software.tuning.KEY, software.engine.KEY,
 * cluster.accelerator.kernels.KEY or cluster.levels.LEVEL.links.KEY. Setting one changes no other.
 * They give NaN, and bad input, for any other key; the second also for a value out of range. */
double meshplan_pricer_get(const meshplan_pricer *pricer, const char *key);
meshplan_status meshplan_pricer_set(meshplan_pricer *pricer, const char *key, double value);

/* Takes the layout that is best under the constants as they now are: the fastest that the job's
 * pins allow, or else the nearest to fitting. The result, of that plan, is the caller's to free. */
meshplan_result *meshplan_pricer_choose(meshplan_pricer *pricer);

/* The seconds that one of these takes, given `count` sizes; NaN if they do not suit it.
 *
 *     step                                   of the pricer's layout; in serving, one output token
 *     quick_step                             the same, with the pipeline's idle share as it was
 *     ttft                                   of a serving job's layout, the mean
 *                                            when the layout was taken
 *     matmul.bf16, matmul.fp8 and so on      m, n, k; and optionally the groups of a grouped
 *                                            matmul, and the bytes moved for each result
 *     attention_forward, attention_backward  heads x sequences, queries, keys for each, head size
 *     mamba2.forward, gated_deltanet.backward, kda.decode and so on
 *                                            heads x sequences, key size, value size; and except in
 *                                            decoding, the tokens of a sequence
 *     convolution                            tokens x channels; or in decoding, requests x channels
 *                                            and the taps
 *     gathered_forward, gathered_backward    queries, heads, keys for each, key + value size
 *     index.bf16, index.fp8                  pairs of a query and a key, heads x head size
 *     index_choice                           queries, and those pairs
 *     elementwise                            bytes read and written
 *     all_reduce, all_gather, reduce_scatter, all_to_all, send_recv
 *                                            bytes, over all the job's devices; and optionally the
 *                                            copies of a token that a dispatcher sends as one */
double meshplan_pricer_time(const meshplan_pricer *pricer, const char *what, const double *sizes,
                            size_t count);

void meshplan_pricer_free(meshplan_pricer *pricer);

/* ---- Names, for menus and completion. */

/* The names that a job key or an option takes, from index 0; NULL after the last. Each of the names
 * of "kind" gives its presets, as do "model", "cluster" and "software"; "name" gives them all. */
const char *meshplan_choice(const char *key, size_t index);

/* Of names that end with NULL, the one that `word` is most likely a slip for; or NULL. */
const char *meshplan_nearest_name(const char *const *names, const char *word);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
