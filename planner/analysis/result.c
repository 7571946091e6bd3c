#include "planner/analysis/result.h"

#include <stdlib.h>

struct Cleanup {
    void (*release)(void *object);
    void *object;
    Cleanup *earlier;
};

void *result_take(Result *result, size_t bytes, void (*release)(void *object))
{
    Cleanup *cleanup = reader_take(&result->reader, sizeof *cleanup);
    *cleanup = (Cleanup){release, reader_take(&result->reader, bytes), result->cleanups};
    result->cleanups = cleanup;
    return cleanup->object;
}

void result_diagnose(Result *result, meshplan_severity severity, const char *code,
                     const Place *place, const char *text)
{
    Reader *reader = &result->reader;
    Diagnostic *diagnostic = reader_take(reader, sizeof *diagnostic);
    const char *copy = reader_format(reader, "%s", text);
    diagnostic->fields = (meshplan_diagnostic){.severity = severity,
                                               .code = code,
                                               .file = reader_format(reader, "%s", place->file),
                                               .line = place->line,
                                               .column = place->column,
                                               .key = reader_format(reader, "%s", place->key),
                                               .message = copy + place->message_at,
                                               .text = copy};
    *(result->diagnostics ? &result->last_diagnostic->next : &result->diagnostics) = diagnostic;
    result->last_diagnostic = diagnostic;
}

void result_warn(Result *result, const Notes *notes)
{
    for (int i = 0; i < notes->warning_count; i++) {
        result_diagnose(result, MESHPLAN_WARNING, "warning", &notes->warning_places[i],
                        notes->warnings[i]);
    }
}

meshplan_status meshplan_result_status(const Result *result)
{
    return result ? result->status : MESHPLAN_FAULT;
}

const meshplan_diagnostic *meshplan_result_diagnostic(const Result *result, size_t index)
{
    const Diagnostic *diagnostic = result ? result->diagnostics : NULL;
    for (; diagnostic && index > 0; index--) {
        diagnostic = diagnostic->next;
    }
    return diagnostic ? &diagnostic->fields : NULL;
}

void meshplan_result_free(Result *result)
{
    if (!result) {
        return;
    }
    for (const Cleanup *cleanup = result->cleanups; cleanup; cleanup = cleanup->earlier) {
        cleanup->release(cleanup->object);
    }
    reader_free(&result->reader);
    free(result);
}
