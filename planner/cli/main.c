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

static Status parse_and_run(const Command *command, int count, char **words, bool help)
{
    static Arguments arguments; /* too large for the stack's comfort */
    if (parse_arguments(command, count, words, &arguments) != MESHPLAN_DONE) {
        return MESHPLAN_BAD_INPUT;
    }
    if (help || arguments.help) {
        return write_output(NULL, write_help, command);
    }
    if (arguments.operand_count > command->most_operands) {
        return complain(MESHPLAN_BAD_INPUT,
                        "%s: one argument too many; expected `meshplan %s %s`, with quotes round a "
                        "value that has spaces",
                        arguments.operands[command->most_operands], command->name,
                        command->operands);
    }
    Status status = check_output(arguments.output);
    status = status == MESHPLAN_DONE ? check_output(flag_value(&arguments, "--write-lp")) : status;
    return status == MESHPLAN_DONE ? run_command(command, &arguments) : status;
}

static Status run(int count, char **words)
{
    if (count == 0) {
        write_help(stderr, NULL);
        return MESHPLAN_BAD_INPUT;
    }
    if (strcmp(words[0], "--version") == 0) {
        return write_output(NULL, write_version, meshplan_version());
    }
    if (strcmp(words[0], "--manual") == 0) {
        return write_output(NULL, write_manual, meshplan_version());
    }
    if (strcmp(words[0], "--complete") == 0) {
        return write_output(NULL, write_completions, &(Typed){words + 1, count - 1});
    }
    bool help =
        same_name("help", words[0]) || same_name("--help", words[0]) || same_name("-h", words[0]);
    if (help && count == 1) {
        return write_output(NULL, write_help, NULL);
    }
    const Command *command = find_command(words[help]);
    return command ? parse_and_run(command, count - 1 - help, words + 1 + help, help)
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
