/* Contexts and jobs. */
#include "planner/library/objects.h"

#include <stdlib.h>
#include <string.h>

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

typedef struct {
    meshplan_job *job;
    const char *path;
    const char *text;
} Parsing;

static void parse(Reader *reader, void *argument)
{
    const Parsing *parsing = argument;
    meshplan_job *job = parsing->job;
    job->path = parsing->path ? reader_format(reader, "%s", parsing->path) : NULL;
    job->file = parse_job_file(reader, job->path, parsing->text);
}

static void try_parsing(void *argument)
{
    Reader *reader = &((Parsing *)argument)->job->reader;
    reader_try(reader, parse, argument);
    reader_release(reader);
}

static meshplan_job *new_job(const meshplan_context *context, const char *path, const char *text,
                             bool has_file)
{
    meshplan_job *job = calloc(1, sizeof *job);
    if (job && has_file) {
        job->reader.notes = &job->notes;
        job->notes.loader = context ? context->loader : (FileLoader){0};
        run_on_own_thread(try_parsing, &(Parsing){job, path, text});
    }
    return job;
}

meshplan_job *meshplan_job_parse(const char *text, const char *name)
{
    return new_job(NULL, name, text, text != NULL);
}

meshplan_job *meshplan_job_load(const meshplan_context *context, const char *path)
{
    return new_job(context, path, NULL, path != NULL);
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
