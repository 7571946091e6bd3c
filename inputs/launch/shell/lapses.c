/* Lines that may change variables or scripts in ways that are not followed. */
#include "inputs/launch/shell/state.h"
#include "inputs/syntax/names.h"

#include <string.h>

/* Files and hooks that set up tools count as part of the environment. */
static const char *const SET_UP[] = {
    "bin/activate", "conda.sh",   "mamba.sh",  "conda shell",   "mamba shell",   "shell.bash",
    "shell.posix",  "shell hook", ".bashrc",   ".bash_profile", "/.profile",     "/etc/profile",
    "/etc/bashrc",  "init/bash",  "modulecmd", "spack",         "setvars.sh",    "ascend-toolkit",
    ".cargo/env",   "hpcx-init",  "pyenv ",    "ssh-agent",     "brew shellenv", NULL};

/* Names that a script's own function is unlikely to have. */
static const char PROGRAMS[] =
    " awk bash cd chmod conda cp curl cut date deepspeed df dirname docker env exec find git grep "
    "head hostname kill ln ls mkdir ml module mpirun mv nproc nvidia-smi pip pkill popd pushd pwd "
    "python python3 ray readlink realpath rm rsync sbatch scontrol sed sh sleep sort srun ssh tail "
    "tar tee time torchrun touch tr trap ulimit umask uv wait wandb wc wget which xargs ";

/* Each trace has its own copy of a file. */
static bool same_spot(Spot a, Spot b)
{
    return a.at - a.file->text == b.at - b.file->text &&
           strcmp(a.file->origin.file, b.file->origin.file) == 0;
}

bool note_lapse_at(Shell *shell, Spot spot)
{
    ShellTrace *trace = &shell->trace;
    int index = 0;
    while (index < trace->lapse_count && !same_spot(spot, trace->lapses[index])) {
        index++;
    }
    shell_spend(shell, (size_t)index);
    if (index == trace->lapse_count && index <= MAX_SHELL_LAPSES) {
        trace->lapses[trace->lapse_count++] = spot;
    }
    return shell->source->suspect && same_spot(spot, *shell->source->suspect);
}

bool note_lapse(Shell *shell)
{
    return note_lapse_at(shell, (Spot){shell->file, shell->at});
}

const char *lapse_text(Shell *shell, const char *text)
{
    return note_lapse(shell) ? unknown_mark(shell, NOT_FOLLOWED) : text;
}

void lapse_variables(Shell *shell, const char *word)
{
    size_t length = name_length(word);
    bool named = length > 0 && strchr("[+=}", word[length]);
    const char *veiled = named ? shell_copy(shell, word, length) : "*";
    const Variable *before = shell->variables;
    if (note_lapse(shell)) {
        assign_text(shell, veiled, unknown_mark(shell, NOT_FOLLOWED));
    }
    /* The user's value settles it, unless the script has made another of that. */
    for (int i = 0; i < shell->source->environment.count; i++) {
        const char *pair = shell->source->environment.items[i];
        const char *name = shell_copy(shell, pair, strcspn(pair, "="));
        const char *value = pair + strlen(name) + (pair[strlen(name)] == '=');
        const Variable *now = find_record(shell, before, name);
        bool kept = now && strcmp(join_words(shell, &now->value, 0), value) == 0;
        if ((!named || strcmp(veiled, name) == 0) && (kept || !words_hold(&shell->asked, name))) {
            assign_text(shell, name, value)->given = true;
        }
    }
}

void lapse_changes(Shell *shell, const Variable *last, const Variable *before)
{
    for (const Variable *own = last; own != before; own = own->earlier) {
        const Variable *outer = find_record(shell, before, own->name);
        bool same = outer && strcmp(join_words(shell, &outer->value, 0),
                                    join_words(shell, &own->value, 0)) == 0;
        if (!same && name_length(own->name) > 0 && find_record(shell, last, own->name) == own) {
            lapse_variables(shell, own->name);
        }
    }
}

bool lapse_code(Shell *shell, const char *text)
{
    if (strcmp(text, "activate") == 0 || find_part(with_reasons(shell, text), SET_UP)) {
        return false;
    }
    shell->has_unseen_names = true;
    lapse_variables(shell, "*");
    return true;
}

void lapse_launcher(Shell *shell, const Words *words, int count)
{
    bool in_env = false;
    for (int i = 0; i < count; i++) {
        const char *word = words->items[i];
        if (find_part(word, NAMES("--env-file", "=NONE")) ||
            (in_env && !assigned_name(word) && (*word == '-' || is_unsettled(shell, word)))) {
            lapse_variables(shell, "*");
        }
        in_env = is_one_of(word, NAMES("env")) || (in_env && assigned_name(word));
        for (const char *c = word; c; c = strpbrk(c, *word == '-' ? "=," : ",")) {
            c += strspn(c, "=,");
            if (assigned_name(c)) {
                lapse_variables(shell, c);
            }
        }
    }
}

void note_file_change(Shell *shell, const char *path, bool followed)
{
    FileChange *change = shell_take(shell, sizeof *change);
    *change = (FileChange){path, {shell->file, shell->at}, followed, shell->changes};
    shell->changes = change;
}

/* A change is to a file of this name, or a `cd` to a folder that has another such file. */
static bool changes_file(Shell *shell, const char *changed, const char *name, const TextFile *file)
{
    size_t length = strlen(changed);
    shell_spend(shell, 1 + length / 16);
    if (!file || *name == '/' || length == 0 || changed[length - 1] != '/') {
        return is_one_of(changed, NAMES(strrchr(name, '/') ? strrchr(name, '/') + 1 : name));
    }
    shell_spend(shell, 16 * length + 4096);
    const char *path = find_named_file(shell->reader, shell->file->origin.folder,
                                       reader_format(shell->reader, "%s%s", changed, name));
    return path && strcmp(path, file->origin.file) != 0 &&
           strcmp(read_text_file(shell->reader, path, file->origin, NULL).text, file->text) != 0;
}

bool suspects_file(Shell *shell, const char *name, const TextFile *file)
{
    const FileChange *change = shell->changes;
    while (change && !changes_file(shell, change->path, name, file)) {
        change = change->earlier;
    }
    return change && (file || !change->followed) && note_lapse_at(shell, change->spot);
}

/* Builtins that assign, and that are taken for programs. */
static void lapse_builtin(Shell *shell, const Words *words)
{
    const char *name = words->items[0];
    const char *second = words->count > 1 ? words->items[1] : "";
    const char *last = words->items[words->count - 1];
    bool wraps = is_one_of(name, NAMES("builtin", "command", "time"));
    bool always = words_hold(words, "DEBUG") || words_hold(words, "RETURN");
    bool parses = is_one_of(name, NAMES("getopts")) && shell->arguments.count + words->count > 3;
    if (parses || is_declaration(wraps ? second : name) ||
        (wraps && is_one_of(second, NAMES("source", ".", "eval", "read", "unset", "let")))) {
        lapse_variables(shell, "*");
    } else if (wraps ? assigned_name(second)
                     : name[name_length(name)] == '[' && strchr(name, '=')) {
        lapse_variables(shell, wraps ? second : name);
    } else if (is_one_of(name, NAMES("mapfile", "readarray"))) {
        lapse_variables(shell, last != name && name_length(last) > 0 ? last : "MAPFILE");
    } else if (is_one_of(name, NAMES("exec", "wait")) &&
               (*last == '{' || words_hold(words, "-p"))) {
        lapse_variables(shell, last + (*last == '{'));
    } else if (is_one_of(name, NAMES("trap")) && strcmp(last, "EXIT") != 0 &&
               (always || assigned_name(second)) && note_lapse(shell)) {
        shell->trap_veils = always ? "*" : shell_copy(shell, second, assigned_name(second));
    }
}

void note_program(Shell *shell, const Words *words)
{
    const char *name = words->items[0];
    const char *last = words->items[words->count - 1];
    bool edits =
        is_one_of(name, NAMES("sed", "perl", "awk")) &&
        find_part(join_words(shell, words, 0), NAMES(" -i", " --in-", " -Ei", " -ri", " -pi"));
    if (edits || is_one_of(name, NAMES("tee", "cp", "mv", "ln", "rsync", "scp", "curl", "wget",
                                       "python", "python3"))) {
        note_file_change(shell, last, false);
    } else if (is_one_of(name, NAMES("cd", "pushd")) && shell->source->reads_files) {
        note_file_change(shell, reader_format(shell->reader, "%.512s/", last), false);
    }
    if (shell->has_unseen_names && name_length(name) > 0 && !strpbrk(name, "/.[") &&
        !strstr(PROGRAMS, reader_format(shell->reader, " %.20s ", name))) {
        lapse_variables(shell, "*");
    }
    shell->has_unseen_names |= words_hold(words, "expand_aliases");
    lapse_builtin(shell, words);
}
