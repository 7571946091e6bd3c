/* Each way in which bash assigns ends in bash's value, or in a message that names the line. */
#include "tests/support/command.h"

#include <criterion/criterion.h>
#include <stdio.h>

#define PROGRAM                                                                                    \
    " pretrain_gpt.py --num-layers 8 --hidden-size 512 --num-attention-heads 8 --vocab-size 1024 " \
    "--seq-length 512 --micro-batch-size 1 --global-batch-size 64 --bf16 "
#define TRAIN "torchrun --nnodes 8 --nproc_per_node 8" PROGRAM
#define TRAIN_TP TRAIN "--tensor-model-parallel-size "

static void write_neighbours(void)
{
    output_of(run("mkdir sub"), 0);
    write_file("h.env", "TP=4\n");
    write_file("two.env", "TP=2\n");
    write_file("sub/two.env", "TP=4\n");
    write_file("four", "4\n");
    write_file("lib.sh", "widen() { TP=4; }\n");
    write_file("child.sh", TRAIN_TP "${TP:-2}\n");
}

static Outcome import_script(const char *script, const char *flags)
{
    write_file("run.sh", script);
    return run("meshplan import --from megatron run.sh --cluster dgx-h100 %s", flags);
}

/* The line is the script's second, after TP=2. */
static Outcome import_line(const char *line, const char *flags)
{
    char script[1024];
    snprintf(script, sizeof script, "TP=2\n%s\n" TRAIN_TP "$TP\n", line);
    return import_script(script, flags);
}

static void expect_sure(Outcome outcome, int tp, const char *line)
{
    char key[32];
    snprintf(key, sizeof key, "  tp: %d ", tp);
    cr_expect(strstr(outcome.out, key) && !strstr(outcome.err, "run.sh:"), "%s\ngives %s%s", line,
              outcome.err, outcome.out);
}

/* The values are those that bash 5 passes to torchrun. */
static const struct {
    const char *line;
    int tp;
} FOLLOWED[] = {
    {"line=TP=4; export \"$line\"", 4},
    {"k=TP; export $k=4", 4},
    {"(TP=4)", 2},
    {"eval TP=4", 4},
    {"k=TP; eval \"$k=4\"", 4},
    {"source h.env", 4},
    {"set -a; . ./h.env; set +a", 4},
    {"echo TP=4 > two.env; source two.env", 4},
    {"f() { declare -g TP=4; }; f", 4},
    {"f() { local TP=1; }; g() { TP=4; f; }; g", 4},
    {"f() { TP=4; local TP=1; }; f", 4},
    {"f() { TP=4; }; (f() { :; }); f", 4},
    {"unset TP; : ${TP:=4}", 4},
    {"unset -v TP; TP=${TP:-4}", 4},
    {"unset -f TP; TP=${TP:-4}", 2},
    {"let TP*=2", 4},
    {"((TP += 2))", 4},
    {": $((TP *= 2))", 4},
    {"for ((TP = 1; TP < 4; TP++)); do :; done", 4},
    {"for TP in 1 4; do :; done", 4},
    {"while getopts t: o; do case $o in t) TP=$OPTARG;; esac; done", 2},
    {"set -- $(echo 1 4); TP=$2", 4},
    {"trap 'TP=4' EXIT", 2},
    {"export TP=4; bash child.sh; exit", 4},
    {"export TP; TP=4; bash child.sh; exit", 4},
    {"set -a; TP=4; bash child.sh; exit", 4},
    {"TP=4 bash child.sh; exit", 4},
};

static const char *const NOT_FOLLOWED[] = {
    "export $(grep -v '^#' h.env | xargs)",
    "export $(cat h.env)",
    "export $(<h.env)",
    "export `xargs < h.env`",
    "line=$(head -1 h.env); export \"$line\"",
    "k=$(cut -d= -f1 h.env); export \"$k=4\"",
    "export {TP,PP}=4",
    "for kv in $(cat h.env); do export $kv; done",
    "while IFS== read k v; do export $k=$v; done < h.env",
    "while read -r line; do eval \"$line\"; done < h.env",
    "while IFS== read -r k v; do declare \"$k=$v\"; done < h.env",
    "while IFS== read -r k v; do printf -v \"$k\" %s \"$v\"; done < h.env",
    "while IFS== read -r k v; do case $k in TP) TP=$v;; esac; done < h.env",
    "read TP < four",
    "read -r TP <<< 4",
    "IFS=, read -r PP TP <<< 1,4",
    "IFS=, read -ra A <<< 1,4; TP=${A[1]}",
    "read < four; TP=${REPLY:-2}",
    "k=$(cut -d= -f1 h.env); read \"$k\" < four",
    "A=(2); read 'A[0]' < four; TP=${A[0]}",
    "shopt -s lastpipe; echo 4 | read TP",
    "mapfile -t TP < four",
    "readarray -t A < four; TP=${A[0]:-2}",
    "mapfile -t < four; TP=${MAPFILE[0]:-2}",
    "printf -v TP %d 4",
    "printf -vTP %d 4",
    "TP=$(<four); TP=${TP:-2}",
    "TP=$(cat four)",
    "TP=$(cat < four)",
    "eval \"$(cat h.env)\"",
    "eval $(sed 's/^/export /' h.env)",
    "eval \"$(cut -d= -f1 h.env)=4\"",
    "eval \"export $(cat h.env)\"",
    "eval \"$(echo -e 'PP=1\\nTP=4')\"",
    "eval \"$(printf 'TP=%d' 4)\"",
    "source \"$(ls h.e*)\"",
    "for f in *.env; do source $f; done",
    "source <(cat h.env)",
    "source /dev/stdin <<< TP=4",
    "[ -f h.env ] && source h.env",
    "unset TP; source \"$(ls h.e*)\"",
    "unset TP; source \"$(ls h.e*)\"; TP=${TP:-2}",
    "source \"$(ls lib.s*)\"; TP=2; widen",
    "sed -i s/2/4/ two.env; source two.env",
    "cp h.env two.env; source two.env",
    "echo TP=4 | tee two.env >/dev/null; source two.env",
    "{ echo TP=4; } > two.env; source two.env",
    "(echo TP=4 > two.env); source two.env",
    "echo PP=1 >> h.env; source h.env",
    "grep TP h.env > two.env; source two.env",
    "declare -n ref=TP; ref=4",
    "declare -n ref; ref=TP; ref=4",
    "X=4; unset TP; declare -n TP=X",
    "f() { local -n out=$1; out=4; }; f TP",
    "if [ -f four ]; then f() { TP=4; }; else f() { :; }; fi; f",
    "declare -l X; X=A; [ $X = a ] && TP=4",
    "declare -A M=([big]=4); TP=${M[big]}",
    "declare -A M; M[1]=4; TP=${M[1]:-2}",
    "A=(2 2); A[1]=4; TP=${A[1]}",
    "A=([1]=4); TP=${A[1]:-2}",
    "A=({2,4}); TP=${A[1]:-2}",
    "A=(4 2); unset 'A[1]'; TP=${A[-1]}",
    "TP[0]=4",
    "IFS=,; S=2,4; A=($S); unset IFS; TP=${A[1]:-2}",
    "X=4; k=X; TP=${!k}",
    "unset TP; k=TP; : ${!k:=4}; TP=${TP:-2}",
    "X=$(grep none h.env); TP=${X:+2}; TP=${TP:-4}",
    "unset $(cut -d= -f1 h.env); TP=${TP:-4}",
    "let 'TP <<= 1'",
    "((TP ^= 6))",
    "((TP = 0 | 4))",
    "((0 && (TP = 4)))",
    "((1 ? (TP = 4) : (TP = 8)))",
    "A=(2); ((A[0] = 4)); TP=${A[0]}",
    "case a in a) TP=1;& b) TP=4;; esac",
    "case TP=4 in $(cat h.env)) TP=4;; esac",
    "grep -q TP h.env && TP=4",
    "cmp -s h.env two.env || TP=4",
    "cmp -s h.env two.env && TP=4",
    "set -- -t 4; while getopts t: o; do case $o in t) TP=$OPTARG;; esac; done",
    "set -- $(tr = ' ' < h.env); TP=${2:-2}",
    "set -- 4; [ -f none ] && set -- 2; TP=$1",
    "set -- 4 2; [ -f none ] && shift; TP=$1",
    "set -- 2 2 2 2 4; shift $(cat four); TP=$1",
    "eval set -- \"$(getopt -o t: -- -t 4)\"; TP=${2:-2}",
    "trap 'TP=4' DEBUG; TP=2",
    "trap 'TP=4' USR1; kill -USR1 $$",
    "shopt -s expand_aliases; alias widen='TP=4'; eval widen",
    "select TP in 1 2 3 4; do break; done < four",
    "exec {FD}>listing; TP=$((${FD:-8} - 6))",
    "sleep 0 & wait -n -p X; [ -n \"$X\" ] && TP=4",
    "env $(cat h.env) bash child.sh; exit",
    "export TP=4; env -u TP bash child.sh; exit",
    "sed -i s/:-2/:-4/ child.sh; bash child.sh; exit",
    "coproc TP { :; }",
    "export $(echo PP=1 TP=4)",
    "export TP=4 OLD=$TP; TP=$OLD",
    "\\export TP=4",
    "cmd=export; $cmd TP=4",
    "builtin export TP=4",
    "command export TP=4",
    "builtin source h.env",
    "command . ./h.env",
    "time TP=4",
    "cat h.env | while read -r line; do export \"$line\"; done",
    "read -p TP X < four",
    "echo 4 | read TP",
    "true | TP=4",
    "TP=4 & wait",
    "eval $'PP=1\\nTP=4'",
    "cd sub; source two.env; cd ..",
    "f() { declare TP=4; }; f",
    "f() { typeset -i TP=4; }; f",
    "f() { local TP; X=${TP-4}; }; f; TP=$X",
    "f() { X=1; }; TP=4 f",
    "TP=4 read X < four",
    "TP=4 ls > listing",
    "declare -i TP; TP+=2",
    "declare -i TP; TP=2*2",
    "readonly TP=4; export TP=2",
    "A=(2 4); A=1; TP=${A[1]:-2}",
    "for a in 4 8; do for b in 1; do TP=$a; break 2; done; done",
    "for a in 1; do for b in 1; do continue 2; done; TP=4; done",
    "set 4; TP=${1:-2}",
    "set -e -- 4; TP=${1:-2}",
    "TP=4; bash child.sh; exit",
    "export TP=4; export -n TP; bash child.sh; exit",
    "env TP=4 bash child.sh; exit",
    "env TP=4 ./child.sh; exit",
    "env -S TP=4 bash child.sh; exit",
};

Test(shell_doubts, what_is_followed_has_the_value_that_bash_gives)
{
    write_neighbours();
    for (size_t i = 0; i < COUNT_OF(FOLLOWED); i++) {
        expect_sure(import_line(FOLLOWED[i].line, ""), FOLLOWED[i].tp, FOLLOWED[i].line);
    }
}

Test(shell_doubts, what_is_not_followed_is_named_by_its_line)
{
    write_neighbours();
    for (size_t i = 0; i < COUNT_OF(NOT_FOLLOWED); i++) {
        Outcome outcome = import_line(NOT_FOLLOWED[i], "");
        cr_expect(strstr(outcome.err, "run.sh:2"), "%s\ngives %s", NOT_FOLLOWED[i], outcome.err);
        cr_expect(outcome.status == 2 || strstr(outcome.out, "# run.sh:2"), "%s\ngives %s",
                  NOT_FOLLOWED[i], outcome.out);
    }
}

Test(shell_doubts, lines_on_which_no_option_rests_draw_no_warning)
{
    static const char *const lines[] = {
        "source venv/bin/activate",
        "source ~/.bashrc; . /etc/profile.d/modules.sh; module load cuda",
        "source $(conda info --base)/etc/profile.d/conda.sh; conda activate train",
        "eval \"$(conda shell.bash hook)\"",
        "eval \"$(micromamba shell hook -s bash)\"",
        "export $(xargs < .env); TP=2",
        "(export $(xargs < .env))",
        "read -r HOST < hosts; printf -v NOW %s x; mapfile -t NODES < hosts; NODES[0]=a",
        "trap 'echo \"rc=$?\"' ERR; trap 'kill 0' EXIT",
        "IFS=$'\\n\\t'; set -euo pipefail",
        "nvidia-smi || HAS_GPU=0",
        "cp \"$0\" logs/",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        Outcome outcome = import_line(lines[i], "");
        expect_sure(outcome, 2, lines[i]);
        cr_expect_str_empty(outcome.err, "%s\ngives %s", lines[i], outcome.err);
    }
    Outcome path = import_script("export $(xargs < .env)\n" TRAIN_TP "2 --save $OUT/x\n", "");
    expect_sure(path, 2, "a path");
}

Test(shell_doubts, the_user_can_settle_a_doubt)
{
    static const char line[] = "export $(xargs < h.env)";
    expect_sure(import_line(line, "--env TP=4"), 4, line);
    expect_sure(import_line(line, "--tp 4"), 4, line);
    expect_sure(import_line("printf -v TP %d 4", "--env TP=4"), 4, "printf");
    /* The script has made 8 of the user's 4, which must not come back. */
    Outcome doubled =
        import_script("TP=$((TP * 2))\nexport $(xargs < h.env)\n" TRAIN_TP "$TP\n", "--env TP=4");
    assert_contains(doubled.out, "  tp: 8 ");
    assert_contains(doubled.err, "run.sh:2 cannot be followed");
}

Test(shell_doubts, switches_commands_and_devices_are_doubted_too)
{
    static const char *const cases[][2] = {
        {"eval \"$(site)\"\n[ \"$Z\" = 1 ] && A=--use-distributed-optimizer\n" TRAIN "${A:-}",
         "run.sh:1 cannot be followed, so the job is not sure of --bf16, "
         "--use-distributed-optimizer"},
        {"eval \"$(site)\"\n" TRAIN_TP "2 ${MORE:-}", "not sure of what the command holds"},
        {"eval \"$(site)\"\nif [ -z \"$BIG\" ]; then " TRAIN_TP "2; else " TRAIN_TP "4; fi",
         "run.sh:1 cannot be followed"},
        {"N=2\neval \"$(site)\"\ntorchrun --nnodes $N --nproc_per_node 8" PROGRAM,
         "run.sh:2 cannot be followed, so the job is not sure of the number of devices"},
        {"N=$(nvidia-smi -L | wc -l)\ntorchrun --nproc_per_node $N" PROGRAM,
         "depend on $(wc -l) (run.sh:1), and are taken to be one for each GPU"},
        {"A=$(cat more)\n" TRAIN "$A", "$(cat more) (run.sh:1) cannot be known"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Outcome outcome = import_script(cases[i][0], "");
        cr_expect(outcome.status == 0 && strstr(outcome.err, cases[i][1]), "%s\ngives %s",
                  cases[i][0], outcome.err);
    }
}

Test(shell_doubts, a_line_past_the_limit_is_reported_untried)
{
    output_of(
        run("for i in $(seq 40); do echo 'A[1]=x'; done > run.sh; echo '" TRAIN "' >> run.sh"), 0);
    assert_contains(run("meshplan import --from megatron run.sh").err,
                    "run.sh:33 cannot be followed");
}
