/* Lines that may change variables or scripts in ways that are not followed. */
#include "inputs/launch/shell/state.h"
#include "inputs/syntax/names.h"

#include <string.h>

/* Files and hooks that set up tools. They are part of the environment, which is taken to be empty.
 */
static const char *const SET_UP[] = {
    "bin/activate", "conda.sh",   "mamba.sh",  "conda shell",   "mamba shell",   "shell.bash",
    "shell.posix",  "shell hook", ".bashrc",   ".bash_profile", "/.profile",     "/etc/profile",
    "/etc/bashrc",  "init/bash",  "modulecmd", "spack",         "setvars.sh",    "ascend-toolkit",
    ".cargo/env",   "hpcx-init",  "pyenv ",    "ssh-agent",     "brew shellenv", NULL};

/* Names that a script's own function is unlikely to have. */
static const char *const PROGRAMS[] = {
    "awk",    "bash",   "cd",      "chmod",     "conda",   "cp",         "curl",     "cut",
    "date",   "df",     "dirname", "deepspeed", "docker",  "env",        "exec",     "find",
    "git",    "grep",   "head",    "hostname",  "kill",    "ln",         "ls",       "mkdir",
    "ml",     "module", "mpirun",  "mv",        "nproc",   "nvidia-smi", "pip",      "pkill",
    "popd",   "pushd",  "pwd",     "python",    "python3", "ray",        "readlink", "realpath",
    "rm",     "rsync",  "sbatch",  "scontrol",  "sed",     "sh",         "sleep",    "sort",
    "srun",   "ssh",    "tail",    "tar",       "tee",     "torchrun",   "touch",    "tr",
    "ulimit", "umask",  "uv",      "wandb",     "wc",      "wget",       "which",    "xargs",
    NULL};

/* Each trace has its own copy of a file. */
static bool is_here(const Shell *shell, Spot spot)
{
    return spot.at - spot.file->text == shell->at - shell->file->text &&
           strcmp(spot.file->origin.file, shell->file->origin.file) == 0;
}

bool note_lapse(Shell *shell)
{
    ShellTrace *trace = &shell->trace;
    int index = 0;
    while (index < trace->lapse_count && !is_here(shell, trace->lapses[index])) {
        index++;
    }
    shell_spend(shell, (size_t)index);
    if (index == trace->lapse_count && index <= MAX_SHELL_LAPSES) {
        trace->lapses[trace->lapse_count++] = (Spot){shell->file, shell->at};
    }
    return shell->source->suspect && is_here(shell, *shell->source->suspect);
}

void veil_variables(Shell *shell, const char *name)
{
    Words mark = {0};
    shell_add_word(shell, &mark, unknown_mark(shell, "a line that is not followed"));
    push_variable(shell, (Variable){"", mark, .veils = name});
}

/* The user's value stands in for what the line assigns, unless the script has made another of it.
 */
static void restore_given(Shell *shell, const char *veiled)
{
    const Words *environment = &shell->source->environment;
    for (int i = environment->count - 1; i >= 0; i--) {
        const char *pair = environment->items[i];
        size_t length = strcspn(pair, "=");
        const char *name = shell_copy(shell, pair, length);
        const char *value = pair + length + (pair[length] == '=');
        const Variable *now = find_record(shell, name);
        bool kept = now && strcmp(join_words(shell, &now->value, 0), value) == 0;
        if ((*veiled == '*' || strcmp(veiled, name) == 0) &&
            (kept || !words_hold(&shell->asked, name))) {
            assign_text(shell, name, value)->given = true;
        }
    }
}

void lapse_variables(Shell *shell, const char *word)
{
    size_t length = word ? name_length(word) : 0;
    bool named = length > 0 && strchr("[+=", word[length]);
    const char *name = named ? shell_copy(shell, word, length) : "*";
    if (note_lapse(shell)) {
        veil_variables(shell, name);
    }
    shell_enter(shell); /* a given variable may be a reference, which lapses again */
    restore_given(shell, name);
    shell_leave(shell);
}

void lapse_arguments(Shell *shell)
{
    enum { ONE_DIGIT = 9 };
    if (note_lapse(shell)) {
        shell->arguments = (Words){0};
        for (int i = 0; i < ONE_DIGIT; i++) {
            shell_add_word(shell, &shell->arguments, unknown_mark(shell, "${@}"));
        }
    }
}

bool lapse_code(Shell *shell, const char *text)
{
    if (strcmp(text, "activate") == 0 || find_part(with_reasons(shell, text), SET_UP)) {
        return false;
    }
    shell->has_unseen_names = true;
    lapse_variables(shell, NULL);
    return true;
}

void forget_variable(Shell *shell, const char *word, const char *command)
{
    if (*word && !word[name_length(word)]) {
        const char *reason = reader_format(shell->reader, "what `%.12s` assigns", command);
        assign_text(shell, word, unknown_mark(shell, reason));
    } else {
        lapse_variables(shell, word);
    }
}

void note_file_change(Shell *shell, const char *path, bool followed)
{
    FileChange *change = shell_take(shell, sizeof *change);
    *change = (FileChange){base_name(path), {shell->file, shell->at}, followed, shell->changes};
    shell->changes = change;
}

void check_file_changes(Shell *shell, const char *path, bool is_written)
{
    const FileChange *change = shell->changes;
    for (; change && strcmp(change->name, base_name(path)) != 0; change = change->earlier) {
        shell_spend(shell, 1 + strlen(change->name) / 16);
    }
    Words *stale = &shell->trace.stale;
    if (change && !(change->followed && is_written) && stale->count < MAX_SHELL_FILES) {
        shell_spend(shell, (size_t)(change->spot.at - change->spot.file->text) / 4);
        const char *text =
            reader_format(shell->reader, "%s may change %.60s",
                          spot_text(shell->reader, change->spot), with_reasons(shell, path));
        if (!words_hold(stale, text)) {
            shell_add_word(shell, stale, text);
        }
    }
}

static bool writes_last_word(const Words *words)
{
    bool in_place = false;
    for (int i = 1; i < words->count; i++) {
        in_place |= starts_with(words->items[i], "-i") ||
                    starts_with(words->items[i], "--in-place") ||
                    is_one_of(words->items[i], NAMES("-Ei", "-ri", "-pi"));
    }
    return is_one_of(words->items[0], NAMES("sed", "perl", "awk"))
               ? in_place
               : is_one_of(words->items[0], NAMES("tee", "cp", "mv", "ln", "rsync", "scp", "curl",
                                                  "wget", "python", "python3"));
}

void note_program(Shell *shell, const Words *words)
{
    const char *name = words->items[0];
    if (writes_last_word(words)) {
        note_file_change(shell, words->items[words->count - 1], false);
    }
    if (shell->has_unseen_names && name_length(name) > 0 && !strpbrk(name, "/.") &&
        !is_one_of(name, PROGRAMS)) {
        lapse_variables(shell, NULL);
    }
    /* exec {NAME}>file and wait -p NAME */
    for (int i = 1; i < words->count && is_one_of(name, NAMES("exec", "wait")); i++) {
        const char *word = words->items[i];
        bool braced = *word == '{' && strcmp(word + 1 + name_length(word + 1), "}") == 0;
        if (braced && word[1] != '}') {
            forget_variable(shell, shell_copy(shell, word + 1, strlen(word) - 2), name);
        } else if (*name == 'w' && strcmp(words->items[i - 1], "-p") == 0) {
            forget_variable(shell, word, name);
        }
    }
}
