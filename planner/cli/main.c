#include "inputs/syntax/names.h"
#include "planner/cli/commands.h"
#include "planner/cli/completion/completion.h"
#include "planner/cli/manual/manual.h"
#include "planner/cli/output.h"

#include <signal.h>
#include <string.h>

static bool write_version(FILE *out, const void *version)
{
    return fprintf(out, "meshplan %s\n", (const char *)version) >= 0;
}

static Status run_command(const Command *command, int count, char **words, bool help)
{
    static Arguments arguments; /* too large for the stack's comfort */
    if (parse_arguments(command, count, words, &arguments) != STATUS_DONE) {
        return STATUS_BAD_INPUT;
    }
    if (help || arguments.help) {
        return write_output(NULL, write_help, command);
    }
    if (arguments.operand_count > command->most_operands) {
        return complain(STATUS_BAD_INPUT,
                        "%s: one argument too many; expected `meshplan %s %s`, with quotes round a "
                        "value that has spaces",
                        arguments.operands[command->most_operands], command->name,
                        command->operands);
    }
    Status status = check_output(arguments.output);
    status = status == STATUS_DONE ? check_output(arguments.lp_path) : status;
    return status == STATUS_DONE ? command->run(&arguments) : status;
}

static Status run(int count, char **words)
{
    if (count == 0) {
        write_help(stderr, NULL);
        return STATUS_BAD_INPUT;
    }
    if (strcmp(words[0], "--version") == 0) {
        return write_output(NULL, write_version, MESHPLAN_VERSION);
    }
    if (strcmp(words[0], "--manual") == 0) {
        return write_output(NULL, write_manual, MESHPLAN_VERSION);
    }
    if (strcmp(words[0], "--complete") == 0) {
        return write_output(NULL, write_completions, &(Typed){words + 1, count - 1});
    }
    bool help = name_index((const char *const[]){"help", "--help", "-h", NULL}, words[0]) >= 0;
    if (help && count == 1) {
        return write_output(NULL, write_help, NULL);
    }
    const Command *command = find_command(words[help]);
    return command ? run_command(command, count - 1 - help, words + 1 + help, help)
                   : refuse_command(words[help]);
}

int main(int argc, char **argv)
{
    /* A closed pipe and a limit on a file's size are reported like any other failed write. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* A report then enters a pipe in one piece, before a reader such as `head` can close it. */
    setvbuf(stdout, NULL, _IONBF, 0);
    return (int)run(argc - 1, argv + 1);
}
