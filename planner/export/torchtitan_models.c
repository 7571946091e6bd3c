#include "planner/export/torchtitan_models.h"

#include "costmodel/integers.h"

#include <string.h>

typedef struct {
    const char *module;
    const char *flavor;
    const char *config;                               /* the nearest that torchtitan has */
    bool exact;                                       /* that one is this flavor, in bf16 */
    int layers, hidden, heads, width, experts, vocab; /* the width is an expert's, if it has any */
} Flavor;

/* Source: torchtitan/models/NAME/{__init__,config_registry}.py */
static const Flavor FLAVORS[] = {
    {"llama3", "1B", "llama3_8b", false, 16, 2048, 32, 8192, 0, 128256},
    {"llama3", "3B", "llama3_8b", false, 28, 3072, 24, 8192, 0, 128256},
    {"llama3", "8B", "llama3_8b", true, 32, 4096, 32, 14336, 0, 128256},
    {"llama3", "70B", "llama3_70b", true, 80, 8192, 64, 28672, 0, 128256},
    {"llama3", "405B", "llama3_405b", false, 126, 16384, 128, 53248, 0, 128256},
    {"qwen3", "0.6B", "qwen3_0_6b", true, 28, 1024, 16, 3072, 0, 151936},
    {"qwen3", "1.7B", "qwen3_1_7b", true, 28, 2048, 16, 6144, 0, 151936},
    {"qwen3", "4B", "qwen3_14b", false, 36, 2560, 32, 9728, 0, 151936},
    {"qwen3", "8B", "qwen3_14b", false, 36, 4096, 32, 12288, 0, 151936},
    {"qwen3", "14B", "qwen3_14b", true, 40, 5120, 40, 17408, 0, 151936},
    {"qwen3", "32B", "qwen3_32b", true, 64, 5120, 64, 25600, 0, 151936},
    {"qwen3", "30B-A3B", "qwen3_30b_a3b", true, 48, 2048, 32, 768, 128, 151936},
    {"qwen3", "235B-A22B", "qwen3_30b_a3b", false, 94, 4096, 64, 1536, 128, 151936},
    {"deepseek_v3", "16B", "deepseek_v3_16b", true, 27, 2048, 16, 1408, 64, 102400},
    {"deepseek_v3", "236B", "deepseek_v3_16b", false, 60, 5120, 128, 1536, 160, 102400},
    {"deepseek_v3", "671B", "deepseek_v3_671b", true, 61, 7168, 128, 2048, 256, 129280},
    {"gpt_oss", "20b", "gpt_oss_20b", true, 24, 2880, 64, 2880, 32, 201088},
    {"gpt_oss", "120b", "gpt_oss_120b", true, 36, 2880, 64, 2880, 128, 201088},
};

static const Flavor *find_flavor(const Model *model)
{
    int width = model_has_experts(model) ? model->moe.expert_ffn : model->ffn;
    for (size_t i = 0; i < sizeof FLAVORS / sizeof *FLAVORS; i++) {
        const Flavor *flavor = &FLAVORS[i];
        if (flavor->layers == model->layers && flavor->hidden == model->hidden &&
            flavor->heads == model->heads && flavor->width == width &&
            flavor->experts == model->moe.experts && flavor->vocab == model->vocab &&
            (!model->mtp_layers || strcmp(flavor->module, "deepseek_v3") == 0)) {
            return flavor;
        }
    }
    return NULL;
}

bool torchtitan_has_model(const Model *model)
{
    return find_flavor(model);
}

static void write_converters(FILE *out, const Job *job)
{
    static const char *const projections[] = {"wq", "wk", "wv", "wo", "w1", "w3", "w2"};
    const Training *training = &job->training;
    bool blocks = training->precision == PRECISION_MXFP8;
    fputs("        converters=[\n", out);
    if (precision_is_quantised(training->precision)) {
        fprintf(
            out, "            quantization.%s, model_compile_enabled=True),\n",
            training->precision == PRECISION_NVFP4 ? "NVFP4LinearConverter.Config(fqns=[\"layers\"]"
            : blocks ? "MXFP8LinearConverter.Config(fqns=[\"attention\", \"feed_forward\", "
                       "\"shared_experts\"]"
                     : "Float8LinearConverter.Config(filter_fqns=[\"lm_head\", \"router.gate\"]");
    }
    if (precision_is_quantised(training->precision) && model_has_experts(&job->model)) {
        fprintf(out,
                "            "
                "quantization.%sGroupedExpertsConverter.Config(model_compile_enabled=True),\n",
                training->precision == PRECISION_FP8 ? "Float8" : "MXFP8");
    }
    if (training->lora.rank) {
        fprintf(out, "            LoRAConverter.Config(rank=%d, target_modules=[",
                training->lora.rank);
        for (Target target = 0; target <= TARGET_DOWN; target++) {
            if (mask_has(training->lora.targets, (int)target)) {
                fprintf(out, "\"%s\", ", projections[target]);
            }
        }
        /* Queries, keys and values are one matmul. */
        fputs(training->lora.targets % (1U << TARGET_O) ? "\"wqkv\"]),\n" : "]),\n", out);
    }
    fputs("        ],\n", out);
}

/* Each process writes its own copy, since the hosts may share no folder. */
static void write_module(FILE *out, const Launch *launch, const Flavor *flavor, bool deepep)
{
    const Job *job = launch->job;
    bool quantised = precision_is_quantised(job->training.precision);
    fputs("CONFIG_FOLDER=$(mktemp -d)\n"
          "export PYTHONPATH=\"$CONFIG_FOLDER${PYTHONPATH:+:$PYTHONPATH}\"\n"
          "cat >\"$CONFIG_FOLDER/meshplan_config.py\" <<'PYTHON'\n",
          out);
    fputs(quantised ? "from torchtitan.components import quantization\n" : "", out);
    fputs(job->training.lora.rank ? "from torchtitan.components.lora import LoRAConverter\n" : "",
          out);
    fputs(job->model.mtp_layers ? "from torchtitan.models.deepseek_v3.mtp import MTPLoss\n" : "",
          out);
    fprintf(out,
            "from torchtitan.models.%s import config_registry, model_registry\n\n\n"
            "def planned():\n    config = config_registry.%s()\n"
            "    config.model_spec = model_registry(\n        \"%s\",\n",
            flavor->module, flavor->config, flavor->flavor);
    fputs(deepep ? "        moe_comm_backend=\"deepep\",\n" : "", out);
    if (job->model.mtp_layers) {
        fprintf(out, "        num_mtp_layers=%d,\n", job->model.mtp_layers);
    }
    if (quantised || job->training.lora.rank) {
        write_converters(out, job);
    }
    fputs("    )\n", out);
    if (job->model.mtp_layers) {
        fprintf(out, "    config.loss = MTPLoss.Config(global_vocab_size=%d)\n", job->model.vocab);
    }
    fputs("    return config\nPYTHON\n\n", out);
}

Phrase write_torchtitan_config(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    const Flavor *flavor = find_flavor(&job->model);
    if (!flavor) {
        return phrase(
            "--module \"${MODULE:?set it to the module that defines this model}\"\n    "
            "--config \"${CONFIG:?set it to the function that returns its configuration}\"");
    }
    bool deepep = launch->plan.config.ep > 1 && launch->plan.config.dispatcher == DISPATCH_DEEPEP;
    if (flavor->exact && !deepep && !job->model.mtp_layers && !job->training.lora.rank &&
        !precision_is_quantised(job->training.precision)) {
        return phrase("--module %s\n    --config %s", flavor->module, flavor->config);
    }
    write_module(out, launch, flavor, deepep);
    return phrase("--module meshplan_config\n    --config planned");
}
