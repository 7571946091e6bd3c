#include "planner/cli/commands.h"
#include "planner/cli/output.h"
#include "planner/export/choice.h"

#include <stdlib.h>
#include <string.h>

static const Exporter *const EXPORTERS[] = {
    &MEGATRON_EXPORTER, &TORCHTITAN_EXPORTER, &DEEPSPEED_EXPORTER, &MAXTEXT_EXPORTER,
    &JAX_EXPORTER,      &SLURM_EXPORTER,      &VLLM_EXPORTER,
};

enum { EXPORTER_COUNT = sizeof EXPORTERS / sizeof(const Exporter *) };

/* Complains, and returns NULL, if there is none of that name. */
static const Exporter *find_exporter(const char *name)
{
    Phrase expected = {"expected "};
    for (int i = 0; i < EXPORTER_COUNT; i++) {
        if (name && strcmp(name, EXPORTERS[i]->name) == 0) {
            return EXPORTERS[i];
        }
        phrase_add(&expected, "%s%s",
                   i == 0                   ? ""
                   : i + 1 < EXPORTER_COUNT ? ", "
                                            : " or ",
                   EXPORTERS[i]->name);
    }
    if (name) {
        refuse_value("--to", name, expected.text);
    } else {
        complain(STATUS_BAD_INPUT, "--to: is missing; %s", expected.text);
    }
    return NULL;
}

static bool write_launch(FILE *out, const void *subject)
{
    const Launch *launch = subject;
    return launch->exporter->write(out, launch);
}

static Status run_export(const Arguments *arguments)
{
    const Exporter *exporter = find_exporter(own_value(arguments, "--to"));
    if (!exporter) {
        return STATUS_BAD_INPUT;
    }
    int rank = 0;
    if (read_own_count(arguments, "--rank", MAX_TOP, "", &rank) != STATUS_DONE) {
        return STATUS_BAD_INPUT;
    }
    Export *export = calloc(1, sizeof *export);
    if (!export) {
        return out_of_memory();
    }
    export->arguments = arguments;
    export->rank = rank;
    export->launch.exporter = exporter;
    Status status = choose_launch(export);
    if (status == STATUS_DONE) {
        print_warnings(&export->notes);
        print_warnings(&export->launch.caveats);
        status = write_output(arguments->output, write_launch, &export->launch);
    }
    json_decref(export->job_json);
    free(export);
    return status;
}

static const OwnFlag FLAGS[] = {
    {"--to", "FRAMEWORK", "megatron, torchtitan, deepspeed, maxtext, jax, slurm or vllm", false},
    {"--rank", "N", "which plan of the ranking, or of a saved report (1)", false},
    {0},
};

const Command EXPORT_COMMAND = {
    .name = "export",
    .operands = "[JOB]",
    .most_operands = 1,
    .takes = TAKES_FILE | TAKES_HARDWARE | TAKES_JOB | TAKES_SEARCH,
    .flags = FLAGS,
    .run = run_export,
    .summary = "launch settings for a plan",
    .about = "JOB may be a report that `plan` or `eval` saved with --format json.",
    .examples = {{"Write the best plan's launch script", "job.yaml --to megatron -o train.sh"},
                 {"Print the second best as a Slurm job", "job.yaml --to slurm --rank 2"}},
};
