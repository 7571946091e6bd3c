/* What `meshplan --complete` offers. tests/release/ tries the scripts in real shells. */
#include "planner/cli/commands.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"

/* Without descriptions, each followed by a space. */
static const char *offers(const char *words)
{
    return output_of(run("meshplan --complete %s | cut -f1 | tr '\\n' ' '", words), 0);
}

Test(completion, each_place_has_its_own_words)
{
    const char *const cases[][2] = {
        {"pl", "plan place "},
        {"help ev", "eval "},
        {"--v", "--version "},
        {"plan ''", ":files "},
        {"plan --max-t", "--max-ttft --max-tpot "},
        {"plan --ov", ""},
        {"sweep --ov", "--over "},
        {"sweep --write", ""},
        {"list ''", "models clusters software accelerators links "},
        {"list models ''", "--format -o --output --help "},
        {"collective --devices 8 all_", "all_reduce all_gather all_to_all "},
        {"show tpu-v7", ":files tpu-v7-chip tpu-v7 "},
        {"plan --model llama3-7", ":files llama3-70b "},
        {"plan --cluster llama", ":files "},
        {"compare --cluster=dgx-h1", ":files --cluster=dgx-h100 "},
        {"plan --software v", ":files vllm "},
        {"plan --format=j", "--format=json "},
        {"plan --precision ''", "bf16 fp16 fp8 mxfp8 nvfp4 int8 "},
        {"plan --recompute none,s", "none,selective "},
        {"plan --devices ''", ""},
        {"plan -o ''", ":files "},
        {"plan --disaggregated --max-tt", "--max-ttft "},
        {"plan --disaggregated=t", "--disaggregated=true "},
        {"plan --set training.opt", "training.optimizer= "},
        {"plan --set training.optimizer=m", "training.optimizer=muon "},
        {"sweep --over precision=bf16,fp8", "precision=bf16,fp8 "},
        {"import --from megatron -- -", ":files "},
        {"paln --", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect_str_eq(offers(cases[i][0]), cases[i][1], "%s: %s", cases[i][0],
                         offers(cases[i][0]));
    }
}

/* A refusal lists what is expected, from the table that the flag's reader uses. */
Test(completion, the_values_offered_are_those_that_a_refusal_expects)
{
    const char *const flags[] = {
        "export --to",
        "import --from",
        "calibrate --collective",
        "collective",
        "plan --format",
        "sweep" SMALL_FLAGS "--over devices=8,16 --scaling",
        "plan" SMALL_FLAGS "--precision",
        "plan" SMALL_FLAGS "--grad-precision",
        ("plan --model llama3-8b --cluster dgx-h100 --devices 8 --input-tokens 9 --output-tokens 9 "
         "--kv-precision"),
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const char *expected =
            output_of(run("meshplan %s qqqqqq 2>&1 | sed 's/.*expected //; s/,//g; s/ or / /' | "
                          "tr ' ' '\\n' | sort",
                          flags[i]),
                      0);
        cr_expect_str_eq(run("meshplan --complete %s '' | sort", flags[i]).out, expected, "%s: %s",
                         flags[i], expected);
    }
}
