/* A simple command: assignments, then a function, a builtin or a program. A program is recorded,
 * and any script that it is handed is followed. */
#include "inputs/launch/shell/state.h"
#include "inputs/syntax/names.h"

#include <string.h>

bool is_one_of(const char *word, const char *const *names)
{
    const char *base = strrchr(word, '/') ? strrchr(word, '/') + 1 : word;
    while (*names && strcmp(*names, base) != 0) {
        names++;
    }
    return *names != NULL;
}

/* The length of NAME, if the word is NAME=... or NAME+=...; otherwise 0. */
size_t assigned_name(const char *word)
{
    size_t length = name_length(word);
    return word[length + (word[length] == '+')] == '=' ? length : 0;
}

bool is_declaration(const char *command)
{
    return is_one_of(command, NAMES("export", "local", "declare", "readonly", "typeset"));
}

static Variable *run_assignment(Shell *shell, const RawWord *word)
{
    size_t length = assigned_name(word->text);
    const char *name = shell_copy(shell, word->text, length);
    bool appends = word->text[length] == '+';
    const Variable *before = appends ? find_variable(shell, name) : NULL;
    Words value = before ? before->value : (Words){0};
    if (word->is_array) {
        for (const RawWord *item = word->items; item; item = item->next) {
            expand_word(shell, item->text, &value);
        }
        shell_spend(shell, 8 * (size_t)value.count);
        return assign_words(shell, name, value);
    }
    Text text = {0};
    text_put(shell, &text, join_words(shell, &value, 0));
    text_put(shell, &text, expand_whole(shell, word->text + length + appends + 1));
    return assign_text(shell, name, text_of(&text));
}

/* Not followed: an attribute's effect, an array's keys and braces, and that A=x keeps A[1]. */
static Variable *check_assignment(Shell *shell, const RawWord *word, const Variable *before)
{
    Variable *variable = run_assignment(shell, word);
    const Variable *old = find_record(shell, before, variable->name);
    char attribute = (char)(old ? old->attribute : 0);
    const char *text = attribute == 'i' ? join_words(shell, &variable->value, 0) : "";
    bool lapses =
        attribute == 'i' ? text[strspn(text, "0123456789")] || strstr(word->text, "+=") : attribute;
    lapses |= old && !word->is_array && old->value.count > 1 && !find_mark(old->value.items[1]);
    for (const RawWord *item = word->items; item; item = item->next) {
        lapses |= strchr("[{", *item->text) && find_part(item->text, NAMES("]=", ","));
    }
    if (lapses) {
        lapse_variables(shell, attribute == 'n' ? "*" : variable->name);
    }
    return variable;
}

/* Bash expands all of a declaration's words before it assigns any. */
static bool reads_own_line(Shell *shell, const char *c, const Variable *before)
{
    bool reads = false;
    while (!reads && shell->variables != before && (c = strchr(c, '$'))) {
        c += 1 + (c[1] == '{');
        const char *name = shell_copy(shell, c, name_length(c));
        reads = find_record(shell, shell->variables, name) != find_record(shell, before, name);
    }
    return reads;
}

/* Keeps what tells later lapses from sure lines. `options` start with the command's initial. */
static void note_declared(Shell *shell, Variable *variable, const char *options)
{
    const char *attribute = *options == 'e' ? NULL : strpbrk(options + (*options == 'l'), "ilnru");
    variable->local = *options == 'l';
    variable->call = strchr("ldt", *options) && !strchr(options, 'g') ? shell->calls : 0;
    variable->exported |= strpbrk(options, "ex") != NULL;
    variable->attribute = (char)(attribute         ? *attribute
                                 : variable->local ? 0
                                                   : variable->attribute);
}

/* export, local and their like: their words are assignments, which are not split. */
static void run_declaration(Shell *shell, const RawWord *word)
{
    const Variable *before = shell->variables;
    bool local = strcmp(word->text, "local") == 0;
    const char *options = shell_copy(shell, word->text, 1);
    for (word = word->next; word; word = word->next) {
        Variable *variable = NULL;
        bool early = reads_own_line(shell, word->text, before);
        const char *text = assigned_name(word->text) ? NULL : expand_whole(shell, word->text);
        if (!text) {
            variable = check_assignment(shell, word, local ? NULL : before);
        } else if (assigned_name(text)) {
            variable = assign_text(shell, shell_copy(shell, text, name_length(text)),
                                   strchr(text, '=') + 1);
        } else if (local && name_length(text) > 0) {
            variable = assign_text(shell, text, "");
        } else if (*text && !text[name_length(text)] && !strpbrk(options, "fFp")) {
            const Variable *old = find_variable(shell, text);
            variable = assign_words(shell, text, old ? old->value : (Words){0});
            variable->unset = !old;
        } else if (*text == '-') {
            options = reader_format(shell->reader, "%.20s%.20s", options, text);
        } else if (is_unsettled(shell, text) || strpbrk(text, "[{")) {
            lapse_variables(shell, text);
        }
        if (variable) {
            note_declared(shell, variable, options);
        }
        if (variable && strchr(options, 'i') && variable->value.count == 1) {
            variable = assign_text(shell, variable->name,
                                   evaluate_arithmetic(shell, variable->value.items[0]));
        }
        bool splits = text && *word->text != '"' && strchr(text, ' ');
        if (variable && (early || splits || strpbrk(options + 1, "Alnu"))) {
            lapse_variables(shell, splits ? "*" : variable->name);
        }
    }
}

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

/* NULL if it cannot be found. */
static const TextFile *open_script(Shell *shell, const char *name)
{
    shell_spend(shell, 16 * strlen(name) + 4096);
    const char *path = shell->source->reads_files
                           ? find_named_file(shell->reader, shell->file->origin.folder, name)
                           : NULL;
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
    if (suspects_file(shell, words->items[0], file)) {
        assign_text(shell, "*", unknown_mark(shell, NOT_FOLLOWED));
        return true;
    }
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

/* Follows bash -c TEXT, sbatch --wrap TEXT, xpk's and gcloud's --command TEXT, a script's name, and
 * a script on standard input. Returns whether there was one. */
static bool follow_scripts(Shell *shell, const Words *words)
{
    static const char *const shells[] = {"bash", "sh", "zsh", "sbatch", NULL};
    const Words *sbatch = is_one_of(words->items[0], shells + 3) ? words : NULL;
    bool after_shell = false;
    for (int i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        size_t length = strcspn(word, "=");
        bool takes_text = (after_shell && !sbatch && word[0] == '-' && word[1] != '-' &&
                           word[strlen(word) - 1] == 'c') ||
                          (length == 6 && strncmp(word, "--wrap", length) == 0) ||
                          (length == 9 && strncmp(word, "--command", length) == 0);
        if (takes_text && (word[length] || i + 1 < words->count)) {
            enter_allocation(shell, "", sbatch ? sbatch : &(Words){0});
            lapse_launcher(shell, words, i);
            int own = i + 2 + !word[length]; /* after the text and $0 */
            shell->arguments = (Words){words->items + (own < words->count ? own : 0),
                                       own < words->count ? words->count - own : 0, 0};
            run_script(shell, word[length] ? word + length + 1 : words->items[i + 1]);
            return true;
        }
        bool launches =
            i == 0 || after_shell || strcmp(words->items[0], "srun") == 0 ||
            (strcmp(words->items[0], "env") == 0 && (i == 1 || assigned_name(words->items[i - 1])));
        Words call = {words->items + i, words->count - i, 0};
        shell->arguments = (Words){0};
        if (launches && (names_script(word) || (sbatch && i == words->count - 1 && i > 0))) {
            lapse_launcher(shell, words, i);
            if (run_file(shell, &call, sbatch ? &(Words){words->items, i, 0} : NULL)) {
                return true;
            }
        }
        after_shell |= is_one_of(word, shells);
    }
    if (after_shell && shell->input) {
        const char *script = shell->input;
        shell->input = NULL;
        enter_allocation(shell, sbatch ? script : "", sbatch ? sbatch : &(Words){0});
        lapse_launcher(shell, words, words->count);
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
    /* What a child does to its own variables and arguments stays with it. */
    Words arguments = shell->arguments;
    shell->parent = command;
    command->hands_over = follow_scripts(shell, words);
    shell->parent = command->parent;
    shell->variables = command->variables;
    shell->exited = command->after_exit;
    shell->arguments = arguments;
    shell->jump = JUMP_NONE;
    print_unknown(shell, words);
    note_program(shell, words);
    return is_one_of(words->items[0], questions) ? TRUTH_UNKNOWN : TRUTH_PRESUMED;
}

static Truth run_source(Shell *shell, const Words *words)
{
    Words call = {words->items + 1, words->count - 1, 0};
    if (call.count == 0 || !run_file(shell, &call, NULL)) { /* <(...) leaves no word */
        const char *name = call.count > 0 ? with_reasons(shell, call.items[0]) : "";
        if (lapse_code(shell, name) && *name && shell->trace.unread.count < MAX_SHELL_FILES &&
            !words_hold(&shell->trace.unread, name)) {
            shell_add_word(shell, &shell->trace.unread, name);
        }
    }
    return TRUTH_PRESUMED;
}

static Truth run_words(Shell *shell, const Words *words)
{
    const char *name = words->items[0];
    for (const Function *function = shell->functions; function; function = function->earlier) {
        shell_spend(shell, 1 + strlen(name) / 16);
        if (strcmp(function->definition->name, name) == 0) {
            Words arguments = shell->arguments;
            shell->arguments = (Words){0};
            const Variable *before = shell->variables;
            shell->calls++;
            Truth truth = run_called(shell, function->definition->body, function->file, words);
            drop_locals(shell, before);
            shell->calls--;
            if (function->doubt && function->doubt != shell->doubt) { /* another may be called */
                lapse_variables(shell, "*");
            }
            shell->arguments = arguments;
            return truth;
        }
    }
    Truth truth = TRUTH_TRUE;
    if (strcmp(name, "source") == 0 || strcmp(name, ".") == 0) {
        return run_source(shell, words);
    }
    return run_builtin(shell, words, &truth) ? truth : run_program(shell, words);
}

/* Keeps what goes to a file, in case that is run later. */
static Truth run_redirected(Shell *shell, const Statement *statement, const Words *words)
{
    const char *input = shell->input;
    Text *output = shell->output;
    Text written = {0};
    if (statement->input) {
        shell->input = statement->input_is_word      ? expand_whole(shell, statement->input)
                       : statement->input_is_literal ? statement->input
                                                     : expand_document(shell, statement->input);
    }
    shell->output = statement->output ? &written : output;
    Truth truth = run_words(shell, words);
    shell->input = input;
    shell->output = output;
    if (statement->output) {
        const char *path = expand_whole(shell, statement->output);
        const char *name = written_name(shell, path);
        const Variable *before = statement->appends ? find_variable(shell, name) : NULL;
        Text whole = {0};
        text_put(shell, &whole, before ? join_words(shell, &before->value, 0) : "");
        text_put(shell, &whole, text_of(&written));
        assign_text(shell, name, text_of(&whole));
        note_file_change(shell, path, before || !statement->appends);
    }
    return truth;
}

Truth run_simple(Shell *shell, const Statement *statement)
{
    if (shell->trap_veils) {
        assign_text(shell, shell->trap_veils, unknown_mark(shell, NOT_FOLLOWED));
    }
    const RawWord *first = statement->words;
    while (first && assigned_name(first->text)) {
        first = first->next;
    }
    if (first && is_declaration(first->text)) {
        run_declaration(shell, first);
        return TRUTH_TRUE;
    }
    Words words = {0};
    for (const RawWord *word = first; word; word = word->next) {
        expand_word(shell, word->text, &words);
    }
    /* A variable that is not set, as in `$PROFILER python ...`, leaves no word. */
    while (words.count > 1 && strlen(words.items[0]) == MARK_BYTES && find_mark(words.items[0])) {
        words = (Words){words.items + 1, words.count - 1, 0};
    }
    const Variable *before = shell->variables;
    for (const RawWord *word = statement->words; word != first; word = word->next) {
        check_assignment(shell, word, shell->variables)->exported |= words.count > 0;
        shell->has_separators |= words.count == 0 && starts_with(word->text, "IFS=");
    }
    const Variable *with_own = shell->variables;
    Truth truth = words.count > 0 ? run_redirected(shell, statement, &words) : TRUTH_PRESUMED;
    if (words.count > 0 && shell->variables == with_own) {
        shell->variables = before;
    } else if (words.count > 0) {
        lapse_changes(shell, with_own, before);
    }
    /* Unknown text that was parsed as a command, as by eval, may be assignments. */
    const char *code = first ? shell_copy(shell, first->text, strcspn(first->text, "=")) : "";
    if (is_unsettled(shell, code) && !strchr(code, '/')) {
        lapse_code(shell, code);
    }
    return truth;
}
