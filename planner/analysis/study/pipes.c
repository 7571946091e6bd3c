#include "planner/analysis/study/pipes.h"

#include "inputs/syntax/names.h"
#include "inputs/syntax/text_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_read_once(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

typedef struct {
    KeptPipe *pipe;
    const char *key;
    bool copies;
} Keeping;

static void read_pipe(Reader *reader, void *argument)
{
    const Keeping *keeping = argument;
    KeptPipe *pipe = keeping->pipe;
    Origin command_line = {.file = "command line", .folder = ""};
    pipe->text = strdup(read_text_file(reader, pipe->path, command_line, keeping->key).text);
    pipe->copy = pipe->text && keeping->copies ? tmpfile() : NULL;
    bool copied = pipe->copy && fputs(pipe->text, pipe->copy) >= 0 && fflush(pipe->copy) == 0;
    if (!pipe->text || (keeping->copies && !copied)) {
        reader_fail(reader, command_line, keeping->key, "cannot keep a copy of %s: %s", pipe->path,
                    strerror(errno));
    }
    if (copied) {
        snprintf(pipe->copy_path, sizeof pipe->copy_path, "/dev/fd/%d", fileno(pipe->copy));
    }
}

static Status keep_pipe(Pipes *pipes, const char *path, const char *key, bool copies)
{
    if (!path || !is_read_once(path)) {
        return STATUS_DONE;
    }
    if (pipes->count == MAX_PIPES) {
        return complain(STATUS_BAD_INPUT, "%s: too many pipes; expected at most %d", path,
                        MAX_PIPES);
    }
    KeptPipe *pipe = &pipes->kept[pipes->count++];
    pipe->path = path;
    Notes notes = {0};
    return reader_run(&notes, read_pipe, &(Keeping){pipe, key, copies})
               ? STATUS_DONE
               : complain(STATUS_BAD_INPUT, "%s", notes.error);
}

Status keep_pipes(const Arguments *arguments, Pipes *pipes)
{
    static const char *const sections[] = {"model", "cluster", "software", NULL};
    Status status = keep_pipe(pipes, arguments->operands[0], "job", false);
    for (int i = 0; i < arguments->setting_count && status == STATUS_DONE; i++) {
        const Setting *setting = &arguments->settings[i];
        if (name_index(sections, setting->key) >= 0) {
            status = keep_pipe(pipes, setting->value, setting->key, true);
        }
    }
    for (int i = 0; i < arguments->own_count && status == STATUS_DONE; i++) {
        if (strcmp(arguments->own[i].flag, "--cluster") == 0) {
            status = keep_pipe(pipes, arguments->own[i].value, "cluster", true);
        }
    }
    return status;
}

void free_pipes(Pipes *pipes)
{
    for (KeptPipe *pipe = pipes->kept; pipe < pipes->kept + pipes->count; pipe++) {
        free(pipe->text);
        if (pipe->copy) {
            fclose(pipe->copy);
        }
    }
}

const KeptPipe *kept_pipe(const Pipes *pipes, const char *argument)
{
    for (int i = 0; i < pipes->count; i++) {
        if (pipes->kept[i].path == argument) {
            return &pipes->kept[i];
        }
    }
    return NULL;
}
