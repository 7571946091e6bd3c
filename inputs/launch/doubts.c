/* What rests on a line that the shell reader could not follow. The script is traced again with all
 * that the line could assign unknown, and the options that come out differently are in doubt. */
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"

#include <string.h>

enum { MOST_NAMED = 6 };

typedef struct {
    Import *import;
    ShellSource source;
    Doubt *doubt;
    bool changes_command; /* which one trains, or what else it holds */
} Trial;

static const char *value_text(const Import *import, const char *value)
{
    return value ? with_reasons(import->trace->shell, value) : "";
}

static void add_name(Trial *trial, const char *name, const char *spelled)
{
    Reader *reader = trial->import->reader;
    Doubt *doubt = trial->doubt;
    if (name_set_add(reader, &doubt->names, name) == doubt->spellings.count) {
        words_add(reader, &doubt->spellings, reader_format(reader, "%s", spelled));
    }
}

/* Adds the options that `one` has, and `other` has not or has otherwise. */
static void compare_options(Trial *trial, const Import *one, const Import *other)
{
    for (const Option *option = one->options; option->name; option++) {
        const Option *twin = option_as_written(other, option->name);
        if (!twin || option_is_sure(option) != option_is_sure(twin) ||
            strcmp(value_text(one, option->value), value_text(other, twin->value)) != 0) {
            add_name(trial, option->name, option->spelled);
        }
    }
}

/* Some launchers take their counts from the environment. */
static bool same_devices(const Import *import, const Import *other)
{
    bool same = launched_devices(import) == launched_devices(other);
    for (const char *const *name = NAMES("NNODES", "NPROC_PER_NODE"); *name; name++) {
        const char *text = variable_text(import->variables, *name);
        const char *twin = variable_text(other->variables, *name);
        same &= !text || (twin && strcmp(text, twin) == 0) || find_mark(text);
    }
    return same;
}

/* All that has been remarked so far is about the command. */
static bool same_remarks(const Import *import, const Import *other)
{
    bool same = import->remarks.count == other->remarks.count;
    for (int i = 0; same && i < other->remarks.count; i++) {
        same = strcmp(import->remarks.items[i], other->remarks.items[i]) == 0;
    }
    return same;
}

static void run_trial(Reader *reader, void *argument)
{
    Trial *trial = argument;
    const Import *import = trial->import;
    Import *other = new_import(reader, trial->source.file);
    other->framework = import->framework;
    other->trace = trace_shell(reader, &trial->source);
    trial->source.spent_steps = other->trace->steps;
    gather_trace(other);
    compare_options(trial, import, other);
    compare_options(trial, other, import);
    if (!same_devices(import, other)) {
        add_name(trial, LAUNCHED_DEVICES, LAUNCHED_DEVICES);
    }
    trial->changes_command = !same_remarks(import, other);
}

/* `first` is named before the other options; it may be NULL. */
static void report(Import *import, Doubt *doubt, const char *first)
{
    Words named = {0};
    words_add(import->reader, &named, first ? first : "what the command holds");
    for (int i = 0; i < doubt->spellings.count; i++) {
        if (doubt->spellings.items[i] != first) {
            words_add(import->reader, &named, doubt->spellings.items[i]);
        }
    }
    doubt->reported = true;
    remark(import, true,
           "%s cannot be followed, so the job is not sure of %s. --env NAME=VALUE settles a "
           "variable, and the run's log all of them.",
           doubt->place, list_words(import->reader, &named, MOST_NAMED));
}

void find_doubts(Import *import, const ShellSource *source)
{
    Reader *reader = import->reader;
    const ShellTrace *trace = import->trace;
    Trial trial = {import, .source = *source};
    bool urgent[MAX_SHELL_LAPSES + 1] = {false};
    Doubt **tail = &import->doubts;
    bool tried = true;
    /* The first line that is over a limit is reported, and stands for the rest. */
    for (int i = 0; i < trace->lapse_count && tried; i++, tail = &(*tail)->next) {
        trial.doubt = *tail = reader_take(reader, sizeof **tail);
        trial.doubt->place = spot_text(reader, trace->lapses[i]);
        trial.source.suspect = &trace->lapses[i];
        tried = i < MAX_SHELL_LAPSES && reader_run(inner_notes(reader), run_trial, &trial);
        urgent[i] = !tried || trial.changes_command;
    }
    int index = 0;
    for (Doubt *doubt = import->doubts; doubt; doubt = doubt->next) {
        if (urgent[index++]) {
            report(import, doubt, NULL);
        }
    }
}

static bool is_reported(const Import *import, const char *place)
{
    const Doubt *doubt = import->doubts;
    while (doubt && !(doubt->reported && strcmp(doubt->place, place) == 0)) {
        doubt = doubt->next;
    }
    return doubt != NULL;
}

void report_doubts(Import *import, const char *name)
{
    const Option *option = option_as_written(import, name);
    if (option && option->origin.file && option->origin.file[0] == '-') {
        return; /* a flag has replaced it */
    }
    for (Doubt *doubt = import->doubts; doubt; doubt = doubt->next) {
        int number = name_set_find(&doubt->names, name);
        if (number >= 0 && !is_reported(import, doubt->place)) {
            report(import, doubt, doubt->spellings.items[number]);
        }
    }
}

const char *doubtful_place(const Import *import, const char *name)
{
    const char *place = NULL;
    for (const Doubt *doubt = import->doubts; doubt; doubt = doubt->next) {
        place = name_set_find(&doubt->names, name) >= 0 ? doubt->place : place;
    }
    return place;
}
