#include "planner/cli/commands.h"
#include "planner/cli/manual/manual.h"

#include <ctype.h>
#include <string.h>

enum { EXAMPLE_COLUMNS = 70 }; /* what man's indent leaves of 80 */

static const char DESCRIPTION[] =
    ".SH DESCRIPTION\n"
    ".B meshplan\n"
    "chooses the tensor, context, expert, pipeline and data parallel degrees of a transformer,\n"
    "its schedule, sharding and recomputation, and which links each axis crosses.\n"
    "It prices every axis's traffic on every level of a GPU tree or a TPU torus,\n"
    "proves the ranking with integer programs, and explains it.\n"
    ".PP\n"
    "Results go to standard output, and warnings and errors to standard error.\n"
    "The same input gives the same bytes.\n"
    "Ctrl\\-C ends a search with the best plans so far, marked as unproved.\n"
    "A file that it writes is replaced whole or not at all.\n"
    ".SH \"THE JOB FILE\"\n" ABOUT_JOB "\n"
    ".PP\n.EX\n"
    "  model: llama3\\-70b     # a preset, a config.json or a mapping\n"
    "  cluster: dgx\\-h100     # a preset, a file or a mapping\n"
    "  devices: 1024\n"
    "  training: {sequence: 8192, global_batch: 512}\n"
    "  layout: {tp: 8, pp: [2, 4, 8]}     # optional\n"
    ".EE\n.PP\n"
    "A job that serves has, in the place of\n.BR training ,\n"
    ".PP\n.EX\n"
    "  serving: {input_tokens: 2048, output_tokens: 256}\n"
    ".EE\n.PP\n"
    "A mapping may start from a preset or a file with\n.BR base: ,\nand override its keys.\n"
    "Sizes, bandwidths and times need their units, as in 80 GiB, 400 Gb/s and 5 us.\n";

static const char ENDING[] =
    ".SH \"EXIT STATUS\"\n"
    ".TP\n.B 0\nDone.\n"
    ".TP\n.B 1\nNothing fits. The report is still printed, with the reason and what would work.\n"
    ".TP\n.B 2\nBad input or usage, or an output file that cannot be opened.\n"
    ".TP\n.B 3\nA write failed, as on a full disk or a closed pipe, or there was an internal "
    "fault.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B NO_COLOR\nTurns colour off, unless it is empty. So does TERM=dumb.\n"
    ".TP\n.B SLURM_JOB_NODELIST\nThe hosts for\n.BR place ,\nwithout\n.BR \\-\\-nodes .\n"
    ".SH FILES\n"
    "These are under the prefix of the installation, such as\n.IR /usr .\n"
    ".TP\n.I share/doc/meshplan/\nThe full documentation, with every key, and example jobs.\n"
    ".TP\n.I share/meshplan/schemas/\nJSON Schemas of the job file and the reports.\n"
    ".SH \"SEE ALSO\"\n"
    ".BR glpsol (1),\n.BR sbatch (1),\n.BR topology.conf (5)\n";

/* What roff would take for a request, or set as typography that no shell reads, is escaped. */
static void put_roff(FILE *out, const char *text, int length)
{
    static const char special[] = "\\-'`";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga"};
    for (int i = 0; i < length; i++) {
        const char *found = strchr(special, text[i]);
        if (found) {
            fputs(escapes[found - special], out);
        } else {
            fputs(text[i] == '.' && (i == 0 || text[i - 1] == '\n') ? "\\&" : "", out);
            fputc(text[i], out);
        }
    }
}

static void put_between(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    put_roff(out, text, (int)strlen(text));
    fputs(after, out);
}

static void put_flag(FILE *out, const char *name, const char *value, const char *help)
{
    put_between(out, ".TP\n\\fB", name, "\\fR");
    if (value) {
        put_between(out, " \\fI", value, "\\fR");
    }
    put_between(out, "\n", help, "\n");
}

static void put_command(FILE *out, const Command *command)
{
    put_between(out, ".SS \"meshplan ", command->name, " ");
    put_between(out, "", command->operands, "\"\n");
    fputc(toupper((unsigned char)command->summary[0]), out);
    put_between(out, "", command->summary + 1, ".\n");
    if (command->about) {
        put_between(out, "", command->about, "\n");
    }
    for (const Flag *own = command->flags; own->name; own++) {
        if (own->help) {
            put_flag(out, own->name, own->value, own->help);
        }
    }
    for (const Example *example = command->examples; example->purpose; example++) {
        put_between(out, ".PP\n", example->purpose, ":\n.PP\n.EX\n");
        write_example(out, command, example, EXAMPLE_COLUMNS, put_roff);
        fputs(".EE\n", out);
    }
}

typedef struct {
    char text[256];
} Names;

/* The commands that take a common flag, in this form or their own. */
static Names takers(const Flag *flag)
{
    Names names = {""};
    int at = 0;
    for (const Command *command = COMMANDS; command->name; command++) {
        const Flag *own = find_own_flag(command, flag->name);
        if ((command->takes & flag->group) && (!own || own->help)) {
            at += sprintf(names.text + at, "%s%s", at ? ", " : "", command->name);
        }
    }
    return names;
}

static void put_common_flags(FILE *out)
{
    fputs(".SH OPTIONS\nA value follows its flag after a space or an equals sign.\n"
          "Defaults are in brackets.\n",
          out);
    put_flag(out, "-h, --help", NULL, "list the commands, or a command's flags and examples");
    put_flag(out, "--version", NULL, "print the version");
    put_flag(out, "--manual", NULL, "print this page, in roff");
    Names usual = {""};
    for (const Flag *flag = COMMON_FLAGS; flag->name || flag->help; flag++) {
        if (!flag->name) {
            usual = takers(flag + 1);
            put_between(out, ".SS \"", flag->help, "\"\n");
            put_between(out, "For ", usual.text, ".\n");
        } else if (flag->help) {
            put_flag(out, flag->name, flag->value, flag->help);
            Names own = takers(flag);
            if (strcmp(own.text, usual.text) != 0) {
                put_between(out, "(for ", own.text, ")\n");
            }
        }
    }
}

static void put_presets(FILE *out)
{
    fputs(".SH PRESETS\nThese are built in.\n.B meshplan show\nprints one.\n", out);
    const char *kind;
    for (size_t k = 0; (kind = meshplan_choice("kind", k)); k++) {
        put_between(out, ".TP\n.B ", kind, "\n");
        for (size_t i = 0; meshplan_choice(kind, i); i++) {
            put_between(out, "", meshplan_choice(kind, i),
                        meshplan_choice(kind, i + 1) ? ",\n" : "\n");
        }
    }
}

void write_manual(FILE *out)
{
    /* No date, so that every build gives the same page. */
    fprintf(out, ".TH MESHPLAN 1 \"\" \"meshplan %s\" \"User Commands\"\n.nr HY 0\n.nh\n.ad l\n",
            meshplan_version());
    fputs(".SH NAME\nmeshplan \\- " PROGRAM_SUMMARY "\n.SH SYNOPSIS\n.nf\n", out);
    for (const Command *command = COMMANDS; command->name; command++) {
        put_between(out, "\\fBmeshplan ", command->name, "\\fR [FLAGS] ");
        put_between(out, "", command->operands, "\n");
    }
    fprintf(out, ".fi\n%s.SH COMMANDS\n", DESCRIPTION);
    for (const Command *command = COMMANDS; command->name; command++) {
        put_command(out, command);
    }
    put_common_flags(out);
    put_presets(out);
    fputs(ENDING, out);
}
