#include "costmodel/job.h"

#include "costmodel/integers.h"

#include <stddef.h>
#include <string.h>

const char *const OPTIMIZER_NAMES[] = {"adam", "adam_8bit", "adafactor", "muon", NULL};
const char *const CHECKPOINT_MODE_NAMES[] = {"blocking", "async", NULL};
const char *const OBJECTIVE_NAMES[] = {"step", "goodput", "cost", NULL};

bool choice_allows(const Choice *choice, int value)
{
    for (int i = 0; i < choice->count; i++) {
        if (choice->values[i] == value) {
            return true;
        }
    }
    return choice->count == 0;
}

bool job_pins(const Job *job, LayoutKey key)
{
    const Pins *pins = &job->pins;
    if (key < CHOICE_KEY_COUNT) {
        return pins->choices[key].count > 0;
    }
    switch (key) {
    case KEY_STAGE_LAYERS:
        return pins->split.count > 0;
    case KEY_ORDER:
        return pins->has_order;
    case KEY_RECOMPUTE_MODULES:
        return pins->recompute_modules != 0;
    case KEY_OFFLOAD_SHARE:
        return pins->offload_share > 0;
    case KEY_ROUNDS:
        return pins->rounds > 0;
    default:
        break;
    }
    bool placed = false;
    for (int group = 0; group < NAMED_GROUPS; group++) {
        placed |= pins->placed[group];
    }
    return placed;
}

void job_unpin(Job *job, LayoutKey key)
{
    Pins *pins = &job->pins;
    if (key < CHOICE_KEY_COUNT) {
        pins->choices[key].count = 0;
    } else if (key == KEY_STAGE_LAYERS) {
        pins->split.count = 0;
    } else if (key == KEY_ORDER) {
        pins->has_order = false;
    } else if (key == KEY_RECOMPUTE_MODULES) {
        pins->recompute_modules = 0;
    } else if (key == KEY_OFFLOAD_SHARE) {
        pins->offload_share = 0;
    } else if (key == KEY_ROUNDS) {
        pins->rounds = 0;
    } else {
        memset(pins->placed, 0, sizeof pins->placed);
    }
}

void job_pin(Job *job, LayoutKey key, int value)
{
    job->pins.choices[key] = (Choice){1, {value}};
}

bool *job_switch(Job *job, Switch which)
{
    Software *software = &job->software;
    bool *const switches[SWITCH_COUNT] = {
        &software->flash_attention,  &software->tp_overlap,    &software->dp_overlap,
        &software->param_overlap,    &software->ep_overlap,    &software->cuda_graphs,
        &software->compile,          &software->fused_norm,    &software->chunked_loss,
        &software->grouped_gemm,     &software->fused_permute, &software->fused_optimizer,
        &software->fp8_param_gather, &software->fp8_attention, &software->fp8_dispatch,
        &software->fp8_activations};
    return switches[which];
}

bool job_has_switch(const Job *job, Switch which)
{
    return *job_switch((Job *)job, which);
}

unsigned job_selective_modules(const Job *job)
{
    unsigned pinned = job->pins.recompute_modules;
    return pinned ? pinned : selective_modules(&job->software);
}

double job_offload_share(const Job *job, const ParallelConfig *config)
{
    double pinned = job->pins.offload_share;
    return !config_offloads(config, OFFLOAD_ACTIVATIONS) ? 0 : pinned > 0 ? pinned : 1;
}

double job_attention_run(const Job *job)
{
    const Training *training = &job->training;
    int document = training->mean_document_tokens;
    return document ? int_min(document, training->sequence) : training->sequence;
}

/* The backward pass costs twice the forward, less the gradients of frozen weights. */
Flops job_sequence_flops(const Job *job)
{
    Flops forward = model_forward_flops(&job->model, job_attention_run(job));
    double tokens = job->training.sequence;
    double weight_passes = job->training.lora.rank ? 2 : 3;
    return (Flops){weight_passes * tokens * forward.weights, 3 * tokens * forward.attention};
}

double job_memory_limit_bytes(const Job *job)
{
    return job->cluster.accelerator.memory_bytes * (1 - job->memory_margin);
}

Job job_unpinned(const Job *job)
{
    Job free = *job;
    free.pins = (Pins){0};
    memset(free.serving.prefill_pins, 0, sizeof free.serving.prefill_pins);
    free.pins.choices[KEY_OFFLOAD] = job->pins.choices[KEY_OFFLOAD];
    Choice *offload = &free.pins.choices[KEY_OFFLOAD];
    if (!choice_allows(offload, OFFLOAD_NONE)) {
        offload->values[offload->count++] = OFFLOAD_NONE;
    }
    return free;
}
