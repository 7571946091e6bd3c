#include "inputs/syntax/names.h"
#include "planner/cli/commands.h"
#include "planner/cli/output.h"
#include "planner/report/figures.h"

#include <unistd.h>

static bool write_preset(FILE *out, const void *preset)
{
    return fputs(((const Preset *)preset)->text, out) >= 0;
}

/* In single quotes, the only special character is the quote, which is doubled. */
static void write_quoted(FILE *out, const char *text)
{
    fputc('\'', out);
    for (; *text; text++) {
        if (*text == '\'') {
            fputc('\'', out);
        }
        fputc(*text, out);
    }
    fputc('\'', out);
}

static bool write_model(FILE *out, const void *subject)
{
    const Model *m = subject;
    fprintf(out, "# %s parameters, %s active for each token\nname: ",
            show_parameters(model_parameters(m)).text,
            show_parameters(model_active_parameters(m)).text);
    write_quoted(out, m->name);
    const struct {
        const char *key;
        int value;
    } counts[] = {
        {"layers", m->layers},     {"hidden", m->hidden},       {"heads", m->heads},
        {"kv_heads", m->kv_heads}, {"head_dim", m->head_dim},   {"ffn", m->ffn},
        {"vocab", m->vocab},       {"positions", m->positions}, {"mtp_layers", m->mtp_layers}};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        if (counts[i].value > 0) {
            fprintf(out, "\n%s: %d", counts[i].key, counts[i].value);
        }
    }
    fprintf(out, "\ngated: %s\ntied_embeddings: %s\n", show_boolean(m->gated),
            show_boolean(m->tied_embeddings));
    if (model_has_experts(m)) {
        const Moe *moe = &m->moe;
        fprintf(out,
                "moe:\n  experts: %d\n  top_k: %d\n  expert_ffn: %d\n  shared_experts: %d\n  "
                "dense_layers: %d\n"
                "  every: %d\n  groups: %d\n  top_groups: %d\n  imbalance: %.15g\n",
                moe->experts, moe->top_k, moe->expert_ffn, moe->shared_experts, moe->dense_layers,
                moe->every, moe->groups, moe->top_groups, moe->imbalance);
    }
    if (m->mla.kv_rank) {
        fprintf(out, "mla: {q_rank: %d, kv_rank: %d, rope_dim: %d, nope_dim: %d, v_dim: %d}\n",
                m->mla.q_rank, m->mla.kv_rank, m->mla.rope_dim, m->mla.nope_dim, m->mla.v_dim);
    }
    if (m->window.size) {
        fprintf(out, "window: {size: %d, full_every: %d, chunked: %s}\n", m->window.size,
                m->window.full_every, show_boolean(m->window.chunked));
    }
    return true;
}

/* A TPU slice is its generation's preset with the slice's size. */
static bool write_slice(FILE *out, const void *subject)
{
    const Cluster *cluster = subject;
    return fprintf(out, "base: %s\nlevels:\n  - {name: %s, size: %d}\n", cluster->name,
                   cluster->levels[0].name, cluster->levels[0].size) > 0;
}

static Status show_slice_or_refuse(const Arguments *arguments, const char *name)
{
    Job job;
    Notes notes = {0};
    JobSource source = {.settings = &(Setting){"cluster", name, "show"}, .setting_count = 1};
    if (read_hardware(&source, &job, &notes)) {
        return write_output(arguments->output, write_slice, &job.cluster);
    }
    const char *names[MAX_PRESETS + 1];
    list_preset_names(PRESET_KINDS, names);
    const char *nearest = nearest_name(names, name);
    return complain(STATUS_BAD_INPUT, "%s: is not a preset, a TPU slice or a file; %s", name,
                    nearest ? phrase("did you mean %s?", nearest).text : "see `meshplan list`");
}

static Status run_show(const Arguments *arguments)
{
    if (arguments->operand_count == 0) {
        return complain(
            STATUS_BAD_INPUT,
            "show: NAME is missing; expected a preset from `meshplan list`, or a config.json");
    }
    if (arguments->format != FORMAT_TEXT) {
        return complain(STATUS_BAD_INPUT,
                        "--format: `meshplan show` prints only YAML; expected no format");
    }
    const char *name = arguments->operands[0];
    const Preset *preset = find_preset(PRESET_KINDS, name);
    if (preset) {
        return write_output(arguments->output, write_preset, preset);
    }
    if (access(name, F_OK) != 0) {
        return show_slice_or_refuse(arguments, name);
    }
    Model model;
    Notes notes = {0};
    JobSource source = {.settings = &(Setting){"model", name, "show"}, .setting_count = 1};
    if (!read_model_alone(&source, &model, &notes)) {
        return complain(STATUS_BAD_INPUT, "%s (`meshplan show` reads a file as a model)",
                        notes.error);
    }
    print_warnings(&notes);
    return write_output(arguments->output, write_model, &model);
}

const Command SHOW_COMMAND = {
    .name = "show",
    .operands = "NAME",
    .most_operands = 1,
    .takes = TAKES_FILE | TAKES_ONE_FORMAT,
    .run = run_show,
    .summary = "print a preset, or a config.json, as YAML to edit",
    .examples = {{"Start a cluster file from a preset", "dgx-h100 -o my-cluster.yaml"}},
};
