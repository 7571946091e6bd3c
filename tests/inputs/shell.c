/* The shell reader, against bash itself and on what only running could tell. */
#include "inputs/launch/shell/shell.h"
#include "tests/support/command.h"

#include <criterion/criterion.h>
#include <stdio.h>

typedef struct {
    const char *script;
    char words[MAX_MESSAGE];
} Tracing;

/* Each word of each `train`, in square brackets; with a ? and its reason if it is unknown. */
static void trace(Reader *reader, void *argument)
{
    Tracing *tracing = argument;
    TextFile file = {reader_format(reader, "%s", tracing->script),
                     {.file = "run.sh", .folder = ""}};
    const ShellTrace *found = trace_shell(reader, &(ShellSource){.file = &file});
    const char *shown = "";
    for (const ShellCommand *command = found->commands; command; command = command->next) {
        for (int i = 1; strcmp(command->words.items[0], "train") == 0 && i < command->words.count;
             i++) {
            const char *mark = find_mark(command->words.items[i]);
            shown = reader_format(reader, "%.900s[%s%s%s]", shown,
                                  without_marks(reader, command->words.items[i]), mark ? "?" : "",
                                  mark ? mark_reason(found->shell, mark) : "");
        }
    }
    snprintf(tracing->words, sizeof tracing->words, "%s", shown);
}

/* The words, or the error. */
static const char *traced(const char *script)
{
    static Tracing tracing;
    static Notes notes;
    tracing = (Tracing){script, ""};
    memset(&notes, 0, sizeof notes);
    return reader_run(&notes, trace, &tracing) ? tracing.words : notes.error;
}

static const char *const SCRIPTS[] = {
    "A=1; B=\"x $A  y\"; train $B \"$B\" '$B' a\\ b \"\" ${A}0 # not this",
    "train a \\\n  b\\\nc \"d\\\ne\" f#g \"\\$h \\q\"",
    "A=(one \"two words\"\n # a comment\n three); A+=(four); train \"${A[@]}\" ${A[@]} \"${A[*]}\"",
    "A=(a b c); train ${A[1]} ${A[-1]} ${#A[@]} $A \"x${A[@]}y\"; E=(); train \"${E[@]}\" end",
    "E=; train ${U:-8} ${E:-9} \"${E-9}\" ${U:=3} $U ${U:+set} ${V:+set} ${V:-${W:-\"inner\"}}",
    "P=/a/b.tar.gz; train ${P##*/} ${P#*/} ${P%.*} ${P%%.*} ${P/a/X} ${P//a/X} ${#P} ${P^^}",
    "N=6; train $((N * 8 / (1 + 2))) $(($N % 4)) $((2 ** 3 ** 2)) $((-N + 1)) $((1 << 4)) $((010))",
    "N=6; train $((N > 4 ? 1 : 2)) $((N == 6 && !0)) $((N++)) $N $((N -= 2)) $((7 - 2 - 1))",
    "let A=2*3; ((A++)); declare -i B=A+1; train $A $B $(expr $A \\* 2) `echo hi`",
    "S=a; S+=b; export T=$S\\ c U=\"d e\"; train \"$T\" \"$U\"; unset S; train ${S:-gone}",
    "if [ -z \"$U\" ]; then A=1; else A=2; fi; if [[ $A -ge 2 ]]; then B=x\n"
    "elif [[ abc == a* && ! ( $A != 1 ) ]]; then B=y; else B=z; fi; train $A $B",
    "[ a = b ] && A=1 || A=2; test -n x && B=3; ! true || C=4; [ 1 -lt 2 -o a = b ] && D=5; train "
    "$A $B $C $D",
    "S=13B; case $S in 7B|8B) A=1;; 1?B) A=2\n ;; *) A=3;; esac; train $A",
    "for i in a \"b c\" {1..3} $(seq 2 3); do train \"$i\"; done; for ((i = 0; i < 2; i++)); do "
    "train $i; done",
    "i=0; while true; do i=$((i + 1)); [ $i = 2 ] && continue; [ $i = 4 ] && break; train $i; "
    "done\n"
    "until ((i == 6)); do ((i += 1)); done; train $i",
    "A=out; f() { local A=in; B=$1; train $A $#; return; B=no; }; function g { f \"$@\"; }; g p q; "
    "train $A $B",
    "A=1; (A=2); B=$(A=3; echo $A); A=4 true; { C=5; }; train $A $B $C",
    "set -- a b c; shift; train \"$@\" $# $1; while [ $# -gt 0 ]; do L=$1; shift; done; train $L",
    "C=\"train 'a b' c\"; eval $C; bash -c \"train \\\"\\$1\\\" d\" name 'e f'",
    "A=1; bash <<END\ntrain $A \\${U:-x}\nEND\nbash <<-'END'\n\ttrain ${A2:-y}\n\tEND\ntrain after",
    "read -r -d '' A <<END\n--a 1\n--b 2\nEND\nB=$(cat <<END\n--c\nEND\n); train $A $B",
    "cat > job.sh <<END\ntrain written\nEND\nbash job.sh; train 2>&1 x </dev/null | cat",
    "train $(basename /a/b.yaml) $(printf '%s ' a b) $'q r' $",
};

Test(shell, expands_as_bash_does)
{
    if (run("command -v bash").status != 0) {
        cr_skip_test("there is no bash");
    }
    for (size_t i = 0; i < COUNT_OF(SCRIPTS); i++) {
        write_file("script.sh", SCRIPTS[i]);
        Outcome real = run("env -i PATH=\"$PATH\" bash -c 'train() { printf \"[%%s]\" \"$@\"; }; "
                           "export -f train; . ./script.sh'");
        cr_assert(*real.out, "%s", real.err);
        cr_expect_str_eq(traced(SCRIPTS[i]), real.out, "%s\ngives %s\nnot   %s", SCRIPTS[i],
                         traced(SCRIPTS[i]), real.out);
    }
}

static void expect_traces(const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        cr_expect(strstr(traced(cases[i][0]), cases[i][1]), "%.200s\ngives %s\nnot   %s",
                  cases[i][0], traced(cases[i][0]), cases[i][1]);
    }
}

Test(shell, what_is_unknown_stays_unknown_and_says_why)
{
    static const char *const cases[][2] = {
        {"train $TP x$1", "[?$TP][x?$1]"},
        {"A=$((TP * 2)); train $A ${B:?needed}", "[?$TP][?$B]"},
        {"N=$(nvidia-smi -L | wc -l); train $((N + 1))", "[?$(wc -l)]"},
        {"train $((1 / 0)) $((9 ** 99))", "[?$((1 / 0))][?$((9 ** 99))]"},
        {"A=1\nif [ -f x ]; then A=2; fi; train $A",
         "[1?the condition on line 2][2?the condition on line 2]"},
        {"A='--a 1'; [ -d x ] && A=\"$A --b\"; train $A", "[--a][1][--b?the condition on line 1]"},
        {"A=(a); if grep -q x y; then A+=(b); fi; train ${A[@]}", "[a][b?the condition"},
        {"f() { [ -f x ] && return; A=2; }; f; train $A", "[2?the condition"},
        {"case $(hostname) in a*) A=1;; esac; train $A", "[1?the condition"},
        {"i=0; while :; do ((i++)); done; train $i", "?the condition"},
        {"read A; train $A", "[?what `read` reads]"},
        {"mkdir x && A=1; [ -z \"$1\" ] && exit 1; train $A", "[1]"},
    };
    expect_traces(cases, COUNT_OF(cases));
}

Test(shell, sbatch_lines_set_what_slurm_would)
{
    cr_expect_str_eq(
        traced("#SBATCH -N 4 --ntasks-per-node=8 # --nodes=9\n##SBATCH --nodes=2\n"
               "#SBATCH --gres=gpu:h100:8\ntrain $SLURM_NNODES $SLURM_NTASKS $SLURM_GPUS_ON_NODE"),
        "[4][32][8]");
    cr_expect_str_eq(
        traced("sbatch --nodes 6 <<'END'\n#SBATCH --nodes=2\ntrain $SLURM_JOB_NUM_NODES\nEND"),
        "[6]");
}

Test(shell, broken_syntax_is_refused_at_its_place)
{
    static const char *const cases[][2] = {
        {"A=1\ntrain \"open", "run.sh:2:7: this \" is never closed"},
        {"train ${A", "run.sh:1:7: this ${ is never closed"},
        {"if true; then\n A=1\n", "run.sh:3:1: the script ends too soon; expected fi"},
        {"A=(1 2\n", "expected an item of the array, or )"},
        {"train\ndone", "run.sh:2:1: the shell cannot use 'done' here"},
    };
    expect_traces(cases, COUNT_OF(cases));
}

Test(shell, expansion_is_bounded)
{
    static char deep[2 * 4096 + 1];
    for (size_t i = 0; i + 1 < sizeof deep; i++) {
        deep[i] = "$("[i % 2];
    }
    const char *const cases[][2] = {
        {"A=xxxxxxxx; for i in {1..99}; do A=$A$A; done", "; expected"},
        {"A=(x); for i in {1..99}; do A+=(${A[@]}); done", "; expected"},
        {"f() { f; }; f", "nested too deeply"},
        {"A=A; train $((A))", "nested too deeply"},
        {"A='eval $A'; eval $A", "nested too deeply"},
        {"for a in {1..999}; do for b in {1..999}; do for c in {1..999}; do :; done; done; done",
         "; expected"},
        {deep, "nested too deeply"},
    };
    expect_traces(cases, COUNT_OF(cases));
}
