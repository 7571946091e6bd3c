#include "planner/export/torchtitan_models.h"

#include "costmodel/integers.h"
#include "inputs/presets/catalogue.h"

bool torchtitan_has_model(const Model *model)
{
    return find_torchtitan_flavor(model, &(Flavor){0});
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
            flavor->module, flavor->config, flavor->name);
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
    Flavor flavor;
    if (!find_torchtitan_flavor(&job->model, &flavor)) {
        return phrase(
            "--module \"${MODULE:?set it to the module that defines this model}\"\n    "
            "--config \"${CONFIG:?set it to the function that returns its configuration}\"");
    }
    bool deepep = launch->plan.config.ep > 1 && launch->plan.config.dispatcher == DISPATCH_DEEPEP;
    if (flavor.exact && !deepep && !job->model.mtp_layers && !job->training.lora.rank &&
        !precision_is_quantised(job->training.precision)) {
        return phrase("--module %s\n    --config %s", flavor.module, flavor.config);
    }
    write_module(out, launch, &flavor, deepep);
    return phrase("--module meshplan_config\n    --config planned");
}
