/* Contexts, jobs, and the way into each analysis. */
#include "inputs/syntax/names.h"
#include "planner/analysis/call.h"
#include "planner/report/plan/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct meshplan_context {
    FileLoader loader;
    meshplan_progress *tell;
    void *tell_user;
    bool uses_calling_thread;
};

struct meshplan_job {
    const char *path; /* NULL for a job that was given as text */
    JobFile file;     /* without a tree if the job has no file, or if that is in error */
    Notes notes;      /* of parsing it */
    Reader reader;    /* owns those */
    Setting settings[MAX_SETTINGS]; /* each one's texts are one allocation, from its key on */
    int setting_count;
};

_Static_assert((int)MESHPLAN_USE_FILE_SYSTEM == (int)LOAD_FROM_FILE_SYSTEM,
               "a loader is passed on as it is");

meshplan_context *meshplan_context_new(void)
{
    return calloc(1, sizeof(meshplan_context));
}

void meshplan_context_free(meshplan_context *context)
{
    free(context);
}

void meshplan_context_set_loader(meshplan_context *context, meshplan_loader *load, void *user)
{
    if (context) {
        context->loader = (FileLoader){load, user};
    }
}

void meshplan_context_set_progress(meshplan_context *context, meshplan_progress *tell, void *user)
{
    if (context) {
        context->tell = tell;
        context->tell_user = user;
    }
}

void meshplan_context_use_calling_thread(meshplan_context *context, int wanted)
{
    if (context) {
        context->uses_calling_thread = wanted != 0;
    }
}

typedef struct {
    meshplan_job *job;
    const char *path;
    const char *text;
    bool generated;
} Parsing;

static void parse(Reader *reader, void *argument)
{
    const Parsing *parsing = argument;
    meshplan_job *job = parsing->job;
    const char *path = parsing->path ? reader_format(reader, "%s", parsing->path) : NULL;
    job->path = parsing->text ? NULL : path;
    job->file =
        (parsing->generated ? parse_generated_job : parse_job_file)(reader, path, parsing->text);
}

static void try_parsing(void *argument)
{
    Reader *reader = &((Parsing *)argument)->job->reader;
    reader_try(reader, parse, argument);
    reader_release(reader);
}

static meshplan_job *new_job(const meshplan_context *context, Parsing parsing, bool has_file)
{
    meshplan_job *job = calloc(1, sizeof *job);
    if (job && has_file) {
        job->reader.notes = &job->notes;
        job->notes.loader = context ? context->loader : (FileLoader){0};
        parsing.job = job;
        (parsing.generated ? run_in_c_locale : run_on_own_thread)(try_parsing, &parsing);
    }
    return job;
}

meshplan_job *meshplan_job_parse(const char *text, const char *name)
{
    return new_job(NULL, (Parsing){.path = name, .text = text}, text != NULL);
}

meshplan_job *meshplan_job_parse_generated(const char *text, const char *name)
{
    return new_job(NULL, (Parsing){.path = name, .text = text, .generated = true}, text != NULL);
}

meshplan_job *meshplan_job_load(const meshplan_context *context, const char *path)
{
    return new_job(context, (Parsing){.path = path}, path != NULL);
}

meshplan_status meshplan_job_set(meshplan_job *job, const char *key, const char *value,
                                 const char *origin)
{
    if (!job || !key) {
        return job ? MESHPLAN_BAD_INPUT : MESHPLAN_FAULT;
    }
    origin = origin ? origin : "setting";
    char *texts = value ? malloc(strlen(key) + strlen(value) + strlen(origin) + 3) : NULL;
    if (value && !texts) {
        return MESHPLAN_FAULT;
    }
    int kept = 0;
    for (const Setting *old = job->settings; old < job->settings + job->setting_count; old++) {
        if (strcmp(old->key, key) == 0 && strcmp(old->flag, origin) == 0) {
            free((char *)old->key);
        } else {
            job->settings[kept++] = *old;
        }
    }
    job->setting_count = kept;
    if (!value || kept == MAX_SETTINGS) {
        free(texts);
        return value ? MESHPLAN_BAD_INPUT : MESHPLAN_DONE;
    }
    char *own_value = stpcpy(texts, key) + 1;
    char *own_origin = stpcpy(own_value, value) + 1;
    memcpy(own_origin, origin, strlen(origin) + 1);
    job->settings[job->setting_count++] = (Setting){texts, own_value, own_origin};
    return MESHPLAN_DONE;
}

void meshplan_job_free(meshplan_job *job)
{
    if (!job) {
        return;
    }
    for (int i = 0; i < job->setting_count; i++) {
        free((char *)job->settings[i].key);
    }
    reader_free(&job->reader);
    free(job);
}

static const char *const SEARCH_OPTIONS[] = {"top",     "solver", "time-limit", "write-lp",
                                             "include", "omit",   NULL};

typedef struct {
    const Analysis *analysis;
    const char *const *options;
    Call call;
} Request;

/* Copies them, as the findings may point into their values. */
static const CallOption *take_options(Call *call, const Analysis *analysis,
                                      const char *const *given)
{
    const char *known[(sizeof analysis->options + sizeof SEARCH_OPTIONS) / sizeof(char *)] = {NULL};
    size_t count = 0;
    for (; analysis->options[count]; count++) {
        known[count] = analysis->options[count];
    }
    memcpy(known + count, SEARCH_OPTIONS, analysis->searches ? sizeof SEARCH_OPTIONS : 0);
    for (count = 0; given && given[2 * count]; count++) {
        char hint[MAX_MESSAGE / 2];
        if (name_index(known, given[2 * count]) < 0) {
            refuse(call, given[2 * count], "is not an option of %s; %s", analysis->name,
                   suggest_name(known, given[2 * count], hint, sizeof hint));
        }
        if (!given[2 * count + 1]) {
            refuse_missing(call, given[2 * count], "has no value; expected one after each name");
        }
    }
    CallOption *options = reader_take(call->reader, (count + 1) * sizeof *options);
    for (size_t i = 0; i < count; i++) {
        options[i].flag =
            reader_format(call->reader, "--%s", known[name_index(known, given[2 * i])]);
        options[i].value = reader_format(call->reader, "%s", given[2 * i + 1]);
    }
    return options;
}

static void run_analysis(Reader *reader, void *argument)
{
    (void)reader;
    Request *request = argument;
    request->call.options = take_options(&request->call, request->analysis, request->options);
    read_search_options(&request->call);
    request->analysis->run(&request->call);
}

static void give_error(Reader *reader, void *call)
{
    refuse_as(call, reader->notes);
}

static void run_request(void *argument)
{
    Call *call = &((Request *)argument)->call;
    KeptStream *streams = NULL;
    call->notes->streams = &streams;
    if (!reader_try(call->reader, run_analysis, argument) && !call->ended) {
        call->result->status = MESHPLAN_FAULT; /* unless there is memory to say otherwise */
        reader_try(call->reader, give_error, call);
    }
    if (call->background.end) {
        call->background.end(call->background.argument);
    }
    reader_release(call->reader);
    call->notes->streams = NULL;
    free_streams(streams);
}

Result *analyse(const Analysis *analysis, const meshplan_context *context, const meshplan_job *job,
                const char *const *options, void *subject)
{
    static const meshplan_context no_callbacks;
    static const Setting no_settings;
    Result *result = calloc(1, sizeof *result);
    if (!result) {
        return NULL;
    }
    context = context ? context : &no_callbacks;
    result->reader.notes = &result->notes;
    result->notes.loader = context->loader;
    Request request = {analysis,
                       options,
                       {.result = result,
                        .reader = &result->reader,
                        .notes = &result->notes,
                        .job.settings = &no_settings,
                        .progress = progress_new(context->tell, context->tell_user),
                        .subject = subject}};
    if (job) {
        request.call.job = (JobSource){.file = job->file.tree ? &job->file : NULL,
                                       .path = job->path,
                                       .settings = job->settings,
                                       .setting_count = job->setting_count};
        request.call.job_notes = &job->notes;
    }
    (context->uses_calling_thread ? run_in_c_locale : run_on_own_thread)(run_request, &request);
    return result;
}

/* Defines meshplan_NAME(). Its own options come last. */
#define ANALYSIS(name, run, searches, ...)                                                         \
    Result *meshplan_##name(const meshplan_context *context, const meshplan_job *job,              \
                            const char *const *options)                                            \
    {                                                                                              \
        static const Analysis analysis = {#name, run, searches, {__VA_ARGS__}};                    \
        return analyse(&analysis, context, job, options, NULL);                                    \
    }

ANALYSIS(plan, run_plan, true, "runs")
ANALYSIS(eval, run_eval, true, "measured-step", "trace", "runs")
ANALYSIS(sweep, run_sweep, true, "over", "scaling", "threads", "runs")
ANALYSIS(compare, run_comparison, true, "cluster", "with", "equal", "threads", "runs")
ANALYSIS(tune, run_tune, true, "file", "runs", "candidates", "scripts", "trial-devices",
         "trial-micro-batches")
ANALYSIS(export, run_export, true, "to", "rank", "runs")
ANALYSIS(place, run_place, true, "topology", "topology-name", "nodes", "hostfile", "tasks-per-host",
         "rank", "env")
ANALYSIS(calibrate, run_calibration, false, "file", "runs", "collective", "output")
ANALYSIS(import, run_import, false, "from", "file", "argument", "env")
ANALYSIS(collective, run_collective, false, "op", "bytes")
ANALYSIS(list, run_list, false, "kind")
ANALYSIS(show, run_show, false, "name")
ANALYSIS(check, run_check, false, "only")

size_t meshplan_result_plan_count(const Result *result)
{
    return result && result->kind == RESULT_PLANS
               ? (size_t)((const Report *)result->findings)->result->plan_count
               : 0;
}

typedef struct {
    const Report *report;
    const char *path;
    int error;
} LpWriting;

/* GLPK does not report a failure to write the last of a file, but errno shows it. */
static void write_lp(void *argument)
{
    LpWriting *writing = argument;
    const Report *report = writing->report;
    errno = 0;
    bool written =
        search_write_program(report->job, &report->options, report->result, writing->path);
    bool lost =
        errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO || errno == EPIPE;
    writing->error = written && !lost ? 0 : errno ? errno : EIO;
}

int meshplan_result_write_lp(const Result *result, const char *path)
{
    if (meshplan_result_plan_count(result) == 0 || !path) {
        return EINVAL;
    }
    LpWriting writing = {result->findings, path, 0};
    run_on_own_thread(write_lp, &writing);
    return writing.error;
}
