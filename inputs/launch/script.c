/* Finds the command that trains among all that a script would run, and reads its options. */
#include "inputs/launch/import.h"
#include "inputs/syntax/names.h"

#include <ctype.h>
#include <string.h>

enum { MOST_NAMED = 24, LONGEST_OPTION = 200 };

/* The length of the option's name, if the word starts one; otherwise 0. */
static size_t option_length(const Framework *framework, const char *word)
{
    size_t length = strcspn(word, "=");
    if (length > LONGEST_OPTION) {
        return 0;
    }
    if (framework->dashed) {
        /* torchtitan's activation-checkpoint:full */
        static const char subcommand[] = "checkpoint:";
        const char *colon = starts_with(word, "activation") ? strstr(word, subcommand) : NULL;
        return strncmp(word, "--", 2) == 0 && isalpha((unsigned char)word[2]) ? length
               : colon ? (size_t)(colon - word) + strlen(subcommand) - 1
                       : 0;
    }
    size_t plain = strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789_.");
    return word[length] && plain == length && islower((unsigned char)*word) ? length : 0;
}

static int count_landmarks(const Framework *framework, const Words *words)
{
    int count = 0;
    for (int i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        size_t length = option_length(framework, word);
        char name[LONGEST_OPTION + 1];
        char *out = name;
        for (size_t at = strspn(word, "-"); at < length && word[at] != ':'; at++) {
            *out = word[at];
            out += (word[at] & 0xF0) != 0x10;
        }
        *out = '\0';
        count += *name && name_index(framework->landmarks, name) >= 0;
    }
    return count;
}

static void gather_words(Import *import, const Words *words, int from)
{
    Reader *reader = import->reader;
    const Framework *framework = import->framework;
    for (int i = from, end; i < words->count; i = end) {
        const char *word = words->items[i];
        size_t length = option_length(framework, word);
        end = i + 1;
        if (length == 0) {
            continue;
        }
        bool attached = word[length] != '\0';
        while (framework->dashed && (!attached || word[length] == '=') && end < words->count &&
               option_length(framework, words->items[end]) == 0) {
            end++;
        }
        const char *own = word + length + attached;
        const char *value = reader_format(reader, "%s%s%s", own, *own && end > i + 1 ? " " : "",
                                          joined(reader, words->items + i + 1, end - i - 1, " "));
        /* A YAML file of options writes `--name: value`. */
        char *spelled =
            reader_format(reader, "%.*s", (int)(length - (word[length - 1] == ':')), word);
        /* tyro turns a switch off as --section.no-name. */
        char *negation = strstr(spelled, strstr(spelled, ".no-") ? ".no-" : ".no_");
        if (negation && !*value) {
            memmove(negation + 1, negation + 4, strlen(negation + 4) + 1);
            value = "false";
        }
        option_add(import, spelled, *value || attached ? value : NULL, (Origin){0});
    }
}

static Words unmarked(Reader *reader, const char *const *given, int count)
{
    Words words = {0};
    for (int i = 0; i < count; i++) {
        words_add(reader, &words, without_marks(reader, given[i]));
    }
    return words;
}

const TextFile *open_named_file(Import *import, const char *path)
{
    const char *folder = import->files[import->file_count - 1]->origin.folder;
    path = import->source->text ? NULL : find_named_file(import->reader, folder, path);
    if (!path || import->file_count == MAX_OPTION_FILES) {
        return NULL;
    }
    TextFile *file = reader_take(import->reader, sizeof *file);
    *file = read_text_file(import->reader, path, import->origin, NULL);
    import->files[import->file_count++] = file;
    return file;
}

static bool ends_with(const char *word, const char *ending)
{
    size_t length = strlen(word);
    return length >= strlen(ending) && strcmp(word + length - strlen(ending), ending) == 0;
}

/* The Python file or module; or else the launcher itself. */
static int find_program(const Words *words)
{
    for (int i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        bool module = i > 1 && strcmp(words->items[i - 1], "-m") == 0 && strchr(word, '.') &&
                      strncmp(word, "torch.distributed", strlen("torch.distributed")) != 0;
        if (module || ends_with(word, ".py") || ends_with(word, "run_train.sh")) {
            return i;
        }
    }
    return 0;
}

/* A line that starts with an option has lost the backslash before it. */
static bool starts_with_option(const Framework *framework, const ShellCommand *command)
{
    return option_length(framework, command->words.items[0]) > 0;
}

static int weigh_command(const Import *import, const ShellCommand *command)
{
    const Words *words = &command->words;
    if (command->hands_over || starts_with_option(import->framework, command)) {
        return 0;
    }
    const char *program = words->items[find_program(words)];
    bool named = ends_with(program, "run_train.sh") || ends_with(program, "torchtitan.train");
    return count_landmarks(import->framework, words) +
           (named && import->framework == &TORCHTITAN_FRAMEWORK);
}

static bool same_words(const Words *a, const Words *b)
{
    bool same = a->count == b->count;
    for (int i = 0; same && i < a->count; i++) {
        same = strcmp(a->items[i], b->items[i]) == 0;
    }
    return same;
}

/* The first with the most of the framework's options. */
static void choose_command(Import *import)
{
    int most = 0;
    int others = 0;
    for (const ShellCommand *command = import->trace->commands; command; command = command->next) {
        int weight = weigh_command(import, command);
        if (weight > most) {
            import->command = command;
            most = weight;
            others = 0;
        } else if (weight == most && most > 0 && !command->after_exit) {
            others += !same_words(&command->words, &import->command->words);
        }
    }
    if (others > 0) {
        remark(import, true,
               "The script has %d training commands that differ; this is the first, on line %d.",
               others + 1, origin_in_text(import->command->file, import->command->at).line);
    }
}

/* Says what the command holds that cannot be known, since that may be more options. */
static void report_unknown_words(Import *import, const Words *words, int from)
{
    Words reasons = {0};
    for (int i = from; i < words->count && reasons.count <= MOST_NAMED; i++) {
        const char *word = words->items[i];
        if (find_mark(word) != word || *without_marks(import->reader, word)) {
            continue;
        }
        const char *reason = mark_reason(import->trace->shell, word);
        bool could_be_value = i > 0 && import->framework->dashed &&
                              option_length(import->framework, words->items[i - 1]) > 0 &&
                              !strchr(words->items[i - 1], '=') &&
                              !find_part(reason, NAMES("ARG", "OPT", "EXTRA"));
        if (could_be_value) {
            continue;
        }
        if (!mark_is_unset(import->trace->shell, word)) {
            reason = reader_format(import->reader, "%s (%s)", reason,
                                   mark_place(import->trace->shell, word));
        }
        if (!words_hold(&reasons, reason)) {
            words_add(import->reader, &reasons, reason);
        }
    }
    if (reasons.count > 0) {
        remark(import, true,
               "The command holds %s, which cannot be known; taken to add no options.",
               list_words(import->reader, &reasons, MOST_NAMED));
    }
}

static void gather_command(Import *import)
{
    const ShellCommand *command = import->command;
    import->variables = command->variables;
    import->program = find_program(&command->words);
    gather_words(import, &command->words, import->program + 1);
    report_unknown_words(import, &command->words, import->program + 1 + (import->program == 0));
    if (command->next && starts_with_option(import->framework, command->next)) {
        remark(import, true,
               "Line %d starts with %.60s, so the shell would not pass it or what follows to the "
               "command; a backslash is missing before it, or a comment is in the way.",
               origin_in_text(command->next->file, command->next->at).line,
               without_marks(import->reader, command->next->words.items[0]));
    }
}

/* A file without a command: options on lines of their own, or in variables for another script. */
static void gather_loose_options(Import *import)
{
    Reader *reader = import->reader;
    const Framework *framework = import->framework;
    enum { MOST_VARIABLES = 1024 };
    const Variable *latest[MOST_VARIABLES];
    Words names = {0};
    for (const Variable *variable = import->trace->variables;
         variable && names.count < MOST_VARIABLES; variable = variable->earlier) {
        if (!words_hold(&names, variable->name)) {
            latest[names.count] = variable;
            words_add(reader, &names, variable->name);
        }
    }
    for (int i = names.count - 1; i >= 0; i--) {
        const Variable *variable = latest[i];
        Words words = {0};
        for (int item = 0; item < variable->value.count; item++) {
            words_split(reader, &words, variable->value.items[item], " \t\n");
        }
        if (words.count > 0 && option_length(framework, words.items[0]) > 0) {
            gather_words(import, &words, 0);
        } else if (!framework->dashed && islower((unsigned char)*variable->name)) {
            option_add(import, variable->name, joined(reader, words.items, words.count, " "),
                       (Origin){0});
        }
    }
    for (const ShellCommand *command = import->trace->commands; command; command = command->next) {
        if (starts_with_option(framework, command)) {
            gather_words(import, &command->words, 0);
        }
    }
}

/* Of a log that `set -x` wrote, only the traced commands; otherwise the text itself. */
static const TextFile *traced_lines(Reader *reader, const TextFile *file)
{
    if (strncmp(file->text, "#!", 2) == 0 ||
        (strncmp(file->text, "+ ", 2) != 0 && !strstr(file->text, "\n+ "))) {
        return file;
    }
    TextFile *traced = reader_take(reader, sizeof *traced);
    *traced = (TextFile){reader_format(reader, "%s", file->text), file->origin};
    for (char *line = traced->text; *line;) {
        size_t length = strcspn(line, "\n");
        size_t pluses = strspn(line, "+");
        memset(line, ' ', pluses > 0 && line[pluses] == ' ' ? pluses : length);
        line += length + (line[length] == '\n');
    }
    return traced;
}

static void report_trace(Import *import)
{
    Reader *reader = import->reader;
    const ShellTrace *trace = import->trace;
    if (trace->unread.count > 0) {
        remark(import, true, "The script reads %s, which was not found; what that sets is missing.",
               list_words(reader, &trace->unread, 4));
    }
    Words defaulted = {0};
    for (int i = 0; i < trace->defaulted.count; i++) {
        words_add(reader, &defaulted, reader_format(reader, "$%s", trace->defaulted.items[i]));
    }
    if (defaulted.count > 0) {
        remark(import, false,
               "Taken as unset, so that the script's defaults hold: %s. --env NAME=VALUE sets one.",
               list_words(reader, &defaulted, MOST_NAMED));
    }
}

void gather_trace(Import *import)
{
    import->variables = import->trace->variables;
    choose_command(import);
    if (import->command) {
        gather_command(import);
    } else {
        gather_loose_options(import);
    }
}

void gather_script(Import *import, const TextFile *file)
{
    Reader *reader = import->reader;
    ShellSource *source = reader_take(reader, sizeof *source);
    const LaunchSource *given = import->source;
    *source = (ShellSource){traced_lines(reader, file),
                            unmarked(reader, given->arguments, given->argument_count),
                            unmarked(reader, given->environment, given->environment_count),
                            .reads_files = !given->text};
    const ShellTrace *trace = import->trace = trace_shell(reader, source);
    memcpy(import->files, trace->files, sizeof trace->files);
    import->file_count = trace->file_count;
    gather_trace(import);
    find_doubts(import, source);
    if (!trace->used_arguments) {
        gather_arguments(import);
    }
    report_trace(import);
}

void gather_arguments(Import *import)
{
    Words arguments =
        unmarked(import->reader, import->source->arguments, import->source->argument_count);
    if (arguments.count > 0 && option_length(import->framework, arguments.items[0]) == 0) {
        reader_fail(import->reader, (Origin){.file = "command line"}, NULL,
                    "%.100s takes no arguments such as '%.100s'; expected one file, and then only "
                    "options of %s",
                    import->origin.file, arguments.items[0], import->framework->title);
    }
    gather_words(import, &arguments, 0);
}
