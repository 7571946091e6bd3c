/* The variables that Slurm sets in a job, as far as sbatch's options give them. */
#include "inputs/launch/shell/state.h"

#include <string.h>

static const struct {
    const char *option;
    const char *letter;
    const char *variables[2];
} OPTIONS[] = {
    {"--nodes", "-N", {"SLURM_NNODES", "SLURM_JOB_NUM_NODES"}},
    {"--ntasks", "-n", {"SLURM_NTASKS", "SLURM_NPROCS"}},
    {"--ntasks-per-node", NULL, {"SLURM_NTASKS_PER_NODE"}},
    {"--tasks-per-node", NULL, {"SLURM_NTASKS_PER_NODE"}},
    {"--gpus-per-node", NULL, {"SLURM_GPUS_PER_NODE", "SLURM_GPUS_ON_NODE"}},
    {"--gres", NULL, {"SLURM_GPUS_ON_NODE"}},
    {"--gpus-per-task", NULL, {"SLURM_GPUS_PER_TASK"}},
    {"--gpus", "-G", {"SLURM_GPUS"}},
};

const char *option_value(const Words *words, const char *option, const char *letter)
{
    const char *value = NULL;
    for (int i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        size_t same = 0;
        while (option[same] && (word[same] == option[same] || (word[same] == '_' && same > 1))) {
            same++;
        }
        bool named = !option[same] && (!word[same] || word[same] == '=');
        if (!named && letter && strncmp(word, letter, strlen(letter)) == 0) {
            named = true;
            same = strlen(letter);
        }
        if (named) {
            value = word[same]             ? word + same + (word[same] == '=')
                    : i + 1 < words->count ? words->items[i + 1]
                                           : value;
        }
    }
    return value;
}

/* Slurm expands nothing in these lines. */
static Words header_words(Shell *shell, const char *script)
{
    Words words = {0};
    for (const char *c = script; (c = strstr(c, "#SBATCH"));) {
        bool starts_line = c == script || c[-1] == '\n';
        c += strlen("#SBATCH");
        while (starts_line && !strchr("\n#", *(c += strspn(c, " \t=\"'")))) {
            size_t length = strcspn(c, " \t\n=\"'");
            shell_add_word(shell, &words, shell_copy(shell, c, length));
            c += length;
        }
    }
    return words;
}

void enter_allocation(Shell *shell, const char *script, const Words *options)
{
    Words words = header_words(shell, script);
    for (int i = 0; i < options->count; i++) {
        shell_add_word(shell, &words, options->items[i]);
    }
    if (words.count == 0) {
        return;
    }
    /* These hold for all that the job runs, even if it is doubtful that it is submitted. */
    const char *doubt = shell->doubt;
    shell->doubt = NULL;
    assign_text(shell, "SLURM_JOB_ID", unknown_mark(shell, "${SLURM_JOB_ID}"));
    bool has_tasks = false;
    for (size_t i = 0; i < sizeof OPTIONS / sizeof *OPTIONS; i++) {
        const char *value = option_value(&words, OPTIONS[i].option, OPTIONS[i].letter);
        if (!value ||
            (strcmp(OPTIONS[i].option, "--gres") == 0 && strncmp(value, "gpu:", 4) != 0)) {
            continue;
        }
        has_tasks |= strcmp(OPTIONS[i].option, "--ntasks") == 0;
        if (strchr(value, ':')) { /* not one of Slurm's own */
            assign_text(shell, "SLURM_GPU_TYPE", value);
        }
        value = strrchr(value, ':') ? strrchr(value, ':') + 1 : value; /* gpu:h100:8 */
        for (int v = 0; v < 2 && OPTIONS[i].variables[v]; v++) {
            assign_text(shell, OPTIONS[i].variables[v], value);
        }
    }
    if (!has_tasks && find_variable(shell, "SLURM_NTASKS_PER_NODE")) {
        evaluate_arithmetic(shell,
                            "SLURM_NPROCS = SLURM_NTASKS = SLURM_NNODES * SLURM_NTASKS_PER_NODE");
    }
    shell->doubt = doubt;
}
