/* A simple command: assignments, then a function, a builtin or a program. A program is recorded,
 * and any script that it is handed is followed. */
#include "inputs/launch/shell/state.h"
#include "inputs/syntax/names.h"

#include <string.h>

const TextFile *add_script_file(Shell *shell, const TextFile *file)
{
    TextFile *clean = shell_take(shell, sizeof *clean);
    *clean = without_paste_marks(shell->reader, file);
    shell_spend(shell, strlen(clean->text));
    char *out = clean->text;
    for (const char *c = clean->text; *c; c++) {
        char character = (char)(*c == '\r' ? '\n' : (*c & 0xF0) == 0x10 ? ' ' : *c);
        /* Spaces after a backslash are an editor's, and not meant to end the command. */
        size_t blanks = *c == '\\' ? strspn(c + 1, " \t") : 0;
        c += *c == '\r' && c[1] == '\n' ? 1 : blanks && strchr("\r\n", c[blanks + 1]) ? blanks : 0;
        *out++ = character;
    }
    *out = '\0';
    shell->trace.files[shell->trace.file_count++] = clean;
    return clean;
}

/* Files that the script writes are kept as variables, under names that no variable can have. */
static const char *written_name(Shell *shell, const char *path)
{
    Text name = {0};
    text_put(shell, &name, ">");
    text_put(shell, &name, with_reasons(shell, path + (strncmp(path, "./", 2) == 0 ? 2 : 0)));
    return text_of(&name);
}

/* The folder of the last `cd` is kept in the same way, so that a subshell's stays with it. */
static const char WORKING_FOLDER[] = ".";

static const char *find_script(Shell *shell, const char *name)
{
    const char *folder = shell->file->origin.folder;
    const Variable *working = *name == '/' ? NULL : find_variable(shell, WORKING_FOLDER);
    const char *inside = working ? reader_format(shell->reader, "%.512s/%.1024s",
                                                 join_words(shell, &working->value, 0), name)
                                 : NULL;
    const char *path = inside ? find_named_file(shell->reader, folder, inside) : NULL;
    return path ? path : find_named_file(shell->reader, folder, name);
}

/* NULL if it cannot be found. */
static const TextFile *open_script(Shell *shell, const char *name)
{
    shell_spend(shell, 16 * strlen(name) + 4096);
    const char *path = shell->source->reads_files ? find_script(shell, name) : NULL;
    for (int i = 0; path && i < shell->trace.file_count; i++) {
        if (strcmp(shell->trace.files[i]->origin.file, path) == 0) {
            return shell->trace.files[i];
        }
    }
    if (path && shell->trace.file_count == MAX_SHELL_FILES) {
        shell_fail(shell, "the script reads too many others; expected at most 32 files");
    }
    if (!path) {
        return NULL;
    }
    TextFile file =
        read_text_file(shell->reader, path, origin_in_text(shell->file, shell->at), NULL);
    return add_script_file(shell, &file);
}

/* The first word names the script. Returns false if it cannot be found. */
static bool run_file(Shell *shell, const Words *words, const Words *sbatch_options)
{
    const Variable *written = find_variable(shell, written_name(shell, words->items[0]));
    const TextFile *file = written ? NULL : open_script(shell, words->items[0]);
    if (!written && !file) {
        return false;
    }
    check_file_changes(shell, words->items[0], written != NULL);
    const char *text = written ? join_words(shell, &written->value, 0) : file->text;
    if (sbatch_options) {
        enter_allocation(shell, text, sbatch_options);
    }
    const TextFile *caller = shell->file;
    const char *at = shell->at;
    bool was_in_expansion = shell->in_expansion;
    shell->in_expansion = !file;
    shell->file = file ? file : caller;
    shell_move(shell, text);
    run_called(shell, parse_shell(shell, text), file, words);
    shell->file = caller;
    shell->at = at;
    shell->in_expansion = was_in_expansion;
    return true;
}

static bool names_script(const char *word)
{
    static const char *const endings[] = {".sh", ".bash", ".slurm", ".sbatch", ".sub", NULL};
    const char *dot = strrchr(word, '.');
    return dot && !strchr(word, '=') && is_one_of(dot, endings);
}

static const char *const SHELLS[] = {"bash", "sh", "zsh", "sbatch", NULL};

static bool holds_script(const Words *words)
{
    bool holds = false;
    for (int i = 0; i < words->count; i++) {
        holds |= is_one_of(words->items[i], SHELLS) || names_script(words->items[i]);
    }
    return holds;
}

/* Sets what a word of the launcher hands on: env's or docker's NAME=VALUE, or Slurm's --export. */
static void pass_variables(Shell *shell, const char *word, bool after_env)
{
    bool listed = starts_with(word, "--export=") || starts_with(word, "ALL,");
    const char *own = starts_with(word, "--export=") || starts_with(word, "--env=")
                          ? strchr(word, '=') + 1
                          : word;
    Words pairs = {0};
    shell_add_word(shell, &pairs, "export");
    words_split(shell->reader, &pairs, own, listed ? "," : "");
    shell_spend(shell, 8 * strlen(own));
    bool unknown = (after_env || listed) && unsettled_mark(shell, own) && !assigned_name(own);
    if ((unknown && !strchr(own, '=')) || (after_env && *word == '-') ||
        starts_with(word, "--env-file") || strcmp(own, "NONE") == 0) {
        lapse_variables(shell, NULL);
    } else if (listed || assigned_name(own)) {
        run_expanded_declaration(shell, &pairs);
    }
}

/* Follows bash -c TEXT, sbatch --wrap TEXT, xpk's and gcloud's --command TEXT, a script's name, and
 * a script on standard input. Returns whether there was one. */
static bool follow_scripts(Shell *shell, const Words *words)
{
    const Words *sbatch = is_one_of(words->items[0], NAMES("sbatch")) ? words : NULL;
    bool after_shell = false;
    bool after_env = false;
    bool has_script = holds_script(words);
    for (int i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        size_t length = strcspn(word, "=");
        bool takes_text = (after_shell && !sbatch && word[0] == '-' && word[1] != '-' &&
                           word[strlen(word) - 1] == 'c') ||
                          (length == 6 && strncmp(word, "--wrap", length) == 0) ||
                          (length == 9 && strncmp(word, "--command", length) == 0);
        if (takes_text && (word[length] || i + 1 < words->count)) {
            enter_allocation(shell, "", sbatch ? sbatch : &(Words){0});
            int own = i + 2 + !word[length]; /* after the text and $0 */
            shell->arguments = (Words){words->items + (own < words->count ? own : 0),
                                       own < words->count ? words->count - own : 0, 0};
            run_script(shell, word[length] ? word + length + 1 : words->items[i + 1]);
            return true;
        }
        bool launches = i == 0 || after_shell || after_env || strcmp(words->items[0], "srun") == 0;
        Words call = {words->items + i, words->count - i, 0};
        shell->arguments = (Words){0};
        if (launches && (names_script(word) || (sbatch && i == words->count - 1 && i > 0)) &&
            run_file(shell, &call, sbatch ? &(Words){words->items, i, 0} : NULL)) {
            return true;
        }
        if (has_script) {
            pass_variables(shell, word, after_env && !after_shell);
        }
        after_env = is_one_of(word, NAMES("env")) ||
                    (after_env && (*word == '-' || find_mark(word) || strchr(word, '=')));
        after_shell |= is_one_of(word, SHELLS);
    }
    if (after_shell && shell->input) {
        const char *script = shell->input;
        shell->input = NULL;
        enter_allocation(shell, sbatch ? script : "", sbatch ? sbatch : &(Words){0});
        run_script(shell, script);
        return true;
    }
    return false;
}

static Truth run_program(Shell *shell, const Words *words)
{
    static const char *const questions[] = {"grep", "command", "which", "type", "hash", "ls", NULL};
    ShellCommand *command = shell_take(shell, sizeof *command);
    *command = (ShellCommand){*words,    shell->variables, shell->parent, shell->file,
                              shell->at, shell->exited,    .next = NULL};
    if (shell->last_command) {
        shell->last_command->next = command;
    } else {
        shell->trace.commands = command;
    }
    shell->last_command = command;
    Surroundings outer = enter_subshell(shell);
    push_variable(shell, (Variable){"", .starts_child = true});
    shell->parent = command;
    shell->exports_all = false;
    shell->scope = 0;
    command->hands_over = follow_scripts(shell, words);
    shell->parent = command->parent;
    leave_subshell(shell, &outer);
    print_unknown(shell, words);
    note_program(shell, words);
    if (words->count == 2 && is_one_of(words->items[0], NAMES("cd", "pushd"))) {
        push_variable(shell, (Variable){WORKING_FOLDER, .value = {words->items + 1, 1, 0}});
    }
    return is_one_of(words->items[0], questions) ? TRUTH_UNKNOWN : TRUTH_PRESUMED;
}

/* Without a name, it reads a process substitution, which the parser takes for a redirection. */
static Truth run_source(Shell *shell, const Words *words)
{
    Words call = {words->items + 1, words->count - 1, 0};
    bool evaluated = shell->evaluates;
    shell->evaluates = true;
    bool followed = call.count > 0 && run_file(shell, &call, NULL);
    shell->evaluates = evaluated;
    const char *name = call.count > 0 ? with_reasons(shell, call.items[0]) : "";
    Words *unread = &shell->trace.unread;
    if (!followed && lapse_code(shell, name) && *name && !starts_with(name, "/dev/") &&
        unread->count < MAX_SHELL_FILES && !words_hold(unread, name)) {
        shell_add_word(shell, unread, name);
    }
    return TRUTH_PRESUMED;
}

static Truth run_function(Shell *shell, const Function *function, const Words *words)
{
    const Variable *before = shell->variables;
    Words arguments = shell->arguments;
    int outer = shell->scope;
    shell->arguments = (Words){0};
    shell->scope = ++shell->scope_count;
    Truth truth = run_called(shell, function->definition->body, function->file, words);
    leave_scope(shell, shell->scope, before);
    shell->scope = outer;
    shell->arguments = arguments;
    if (function->doubt && function->doubt != shell->doubt) { /* another may be the one that runs */
        lapse_variables(shell, NULL);
    }
    return truth;
}

static Truth run_words(Shell *shell, const Words *words)
{
    for (const Function *function = shell->functions; function; function = function->earlier) {
        shell_spend(shell, 1 + strlen(words->items[0]) / 16);
        if (strcmp(function->definition->name, words->items[0]) == 0) {
            return run_function(shell, function, words);
        }
    }
    Words own = *words;
    while (own.count > 1 && is_one_of(own.items[0], NAMES("builtin", "command")) &&
           own.items[1][0] != '-') {
        own = (Words){own.items + 1, own.count - 1, 0};
    }
    Truth truth = TRUTH_TRUE;
    if (strcmp(own.items[0], "source") == 0 || strcmp(own.items[0], ".") == 0) {
        return run_source(shell, &own);
    }
    if (is_declaration(own.items[0])) {
        return run_expanded_declaration(shell, &own);
    }
    return run_builtin(shell, &own, &truth) ? truth : run_program(shell, &own);
}

static void keep_written(Shell *shell, const Statement *statement, const char *text)
{
    const char *path = expand_whole(shell, statement->output);
    const char *name = written_name(shell, path);
    const Variable *before = statement->appends ? find_variable(shell, name) : NULL;
    Text whole = {0};
    if (before) {
        text_put(shell, &whole, join_words(shell, &before->value, 0));
    } else if (statement->appends) {
        text_put(shell, &whole, unknown_mark(shell, "what the file held"));
        text_put(shell, &whole, "\n");
    }
    text_put(shell, &whole, text);
    assign_text(shell, name, text_of(&whole));
    note_file_change(shell, path, true);
}

/* Keeps what goes to a file, in case that is run later. */
static Truth run_redirected(Shell *shell, const Statement *statement, const Words *words)
{
    const char *input = shell->input;
    Text *output = shell->output;
    Text written = {0};
    if (statement->input) {
        shell->input = statement->input_is_file      ? NULL
                       : statement->input_is_word    ? expand_whole(shell, statement->input)
                       : statement->input_is_literal ? statement->input
                                                     : expand_document(shell, statement->input);
    }
    shell->output = statement->output ? &written : output;
    Truth truth = run_words(shell, words);
    shell->input = input;
    shell->output = output;
    if (statement->output) {
        keep_written(shell, statement, text_of(&written));
    }
    return truth;
}

/* Unknown text where a command should be may be assignments, if the shell parses it. */
static const char *unknown_code(Shell *shell, const RawWord *first)
{
    const char *text = shell->evaluates && first ? first->text : "";
    const char *name = shell_copy(shell, text, strcspn(text, "="));
    return unsettled_mark(shell, name) && !strchr(name, '/') ? name : NULL;
}

static Words command_words(Shell *shell, const RawWord *first)
{
    Words words = {0};
    for (const RawWord *word = first; word; word = word->next) {
        expand_word(shell, word->text, &words);
    }
    /* A variable that is not set, as in `$PROFILER python ...`, leaves no word. */
    while (words.count > 1 && strlen(words.items[0]) == MARK_BYTES && find_mark(words.items[0])) {
        words = (Words){words.items + 1, words.count - 1, 0};
    }
    return words;
}

Truth run_simple(Shell *shell, const Statement *statement)
{
    if (shell->trap_veils) {
        veil_variables(shell, shell->trap_veils);
    }
    const RawWord *first = statement->words;
    while (first && (assigned_name(first->text) || assigns_item(first->text))) {
        first = first->next;
    }
    if (first && is_declaration(first->text)) {
        run_declaration(shell, first);
        return TRUTH_TRUE;
    }
    Words words = command_words(shell, first);
    const Variable *before = shell->variables;
    int scope = words.count > 0 && first != statement->words ? ++shell->scope_count : 0;
    for (const RawWord *word = statement->words; word != first; word = word->next) {
        run_assignment(shell, word, scope);
    }
    if (!statement->words && statement->input_is_file) { /* $(<file) */
        print_unknown(shell, &(Words){(const char *[]){"<", statement->input}, 2, 0});
    }
    Truth truth = words.count > 0 ? run_redirected(shell, statement, &words) : TRUTH_PRESUMED;
    if (scope) {
        leave_scope(shell, scope, before);
    }
    const char *code = unknown_code(shell, first);
    if (code) {
        lapse_code(shell, code);
    }
    return truth;
}
