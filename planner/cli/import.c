#include "inputs/launch/launch.h"
#include "inputs/syntax/names.h"
#include "planner/cli/commands.h"
#include "planner/cli/output.h"

#include <stdlib.h>
#include <string.h>

static bool write_text(FILE *out, const void *text)
{
    return fputs(text, out) >= 0;
}

static Status run_import(const Arguments *arguments)
{
    static const char frameworks[] = "expected megatron, torchtitan or maxtext";
    const char *from = own_value(arguments, "--from");
    if (!from) {
        return complain(STATUS_BAD_INPUT, "import: --from is missing; %s", frameworks);
    }
    int framework = name_index(LAUNCH_FRAMEWORK_NAMES, from);
    if (framework < 0) {
        return refuse_value("--from", from, frameworks);
    }
    if (arguments->operand_count == 0) {
        return complain(STATUS_BAD_INPUT, "import: FILE is missing; expected a launch script, a "
                                          "config or a log, or - for standard input");
    }
    const char *environment[MAX_SETTINGS];
    LaunchSource source = {.framework = (LaunchFramework)framework,
                           .path = arguments->operands[0],
                           .arguments = arguments->operands + 1,
                           .argument_count = arguments->operand_count - 1,
                           .environment = environment,
                           .settings = arguments->settings,
                           .setting_count = arguments->setting_count};
    for (const OwnValue *own = arguments->own; own < arguments->own + arguments->own_count; own++) {
        if (strcmp(own->flag, "--env") != 0) {
            continue;
        }
        if (!strchr(own->value, '=') || own->value[0] == '=') {
            return refuse_value("--env", own->value, "expected NAME=VALUE, such as NNODES=16");
        }
        environment[source.environment_count++] = own->value;
    }
    Notes notes = {0};
    char *job = import_launch(&source, &notes);
    if (!job) {
        return complain(STATUS_BAD_INPUT, "%s", notes.error);
    }
    Status status = write_output(arguments->output, write_text, job);
    free(job);
    print_warnings(&notes);
    return status;
}

static const OwnFlag FLAGS[] = {
    {"--from", "FRAMEWORK", "megatron, torchtitan or maxtext", false},
    {"--env", "NAME=VALUE", "a variable that the script expects to find set", true},
    {0},
};

const Command IMPORT_COMMAND = {
    .name = "import",
    .operands = "--from FRAMEWORK FILE [-- ARGUMENT...]",
    .most_operands = MAX_OPERANDS,
    .takes = TAKES_FILE | TAKES_HARDWARE | TAKES_JOB,
    .flags = FLAGS,
    .run = run_import,
    .summary = "print the job that a launch script or its log describes",
    .about =
        "FILE is a launch script, which is read and never run; a log of the run's start; or a\n"
        "torchtitan or MaxText config. The ARGUMENTs are the script's own. The job's flags\n"
        "supply what the file cannot say, such as the cluster.",
    .examples = {{"Turn a launch script into a job file",
                  "--from megatron train.sh --cluster dgx-h100 -o job.yaml"}},
};
