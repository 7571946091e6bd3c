#include "costmodel/training/state.h"

#include "costmodel/training/pipeline.h"

#include <math.h>

static Parameters sum_parameters(const Workload *work, const double counts[BLOCK_COUNT],
                                 StateKind kind)
{
    Parameters sum = {0};
    for (Block block = 0; block < BLOCK_COUNT; block++) {
        const BlockCost *cost = &work->costs->of[block];
        const Parameters *parameters = kind == STATE_DENSE ? &cost->dense : &cost->routed;
        sum.held += counts[block] * parameters->held;
        sum.trained += counts[block] * parameters->trained;
    }
    return sum;
}

State rank_state(const Workload *work, const BlockCounts *held)
{
    double counts[BLOCK_COUNT];
    for (Block block = 0; block < BLOCK_COUNT; block++) {
        counts[block] = held->blocks[block] * pipeline_copies(work->config);
    }
    const Model *model = &work->job->model;
    if (model->tied_embeddings && counts[BLOCK_HEAD] > 0) {
        /* Of the embedding, only the table of positions is left. */
        counts[BLOCK_EMBEDDING] *=
            (double)model->positions * model->hidden / work->costs->of[BLOCK_EMBEDDING].dense.held;
    } else if (model->mtp_layers > 0) { /* the prediction layers embed their own tokens */
        counts[BLOCK_EMBEDDING] = fmax(counts[BLOCK_EMBEDDING], counts[BLOCK_HEAD]);
    }
    return (State){
        {sum_parameters(work, counts, STATE_DENSE), sum_parameters(work, counts, STATE_ROUTED)}};
}

Parameters layer_parameters(const Workload *work, StateKind kind)
{
    double counts[BLOCK_COUNT] = {[BLOCK_ATTENTION] = 1};
    counts[model_has_experts(&work->job->model) ? BLOCK_EXPERTS : BLOCK_MLP] = 1;
    return sum_parameters(work, counts, kind);
}

double optimizer_bytes_per_parameter(const Job *job)
{
    static const double moment_bytes[] = {
        [OPTIMIZER_ADAM] = 8,      /* two in fp32 */
        [OPTIMIZER_ADAM_8BIT] = 2, /* two in 8 bits */
        [OPTIMIZER_ADAFACTOR] = 0, /* one value per row and per column */
        [OPTIMIZER_MUON] = 4,      /* one in fp32 */
    };
    bool master_weights = job->software.behaviour.weights != PRECISION_FP32;
    bool master_gradients = master_weights && job->training.gradients != PRECISION_FP32;
    return moment_bytes[job->training.optimizer] + 4 * master_weights + 4 * master_gradients;
}

static double frozen_bytes(const Job *job, Parameters parameters)
{
    const Lora *lora = &job->training.lora;
    return lora->rank ? parameters.held * precision_bytes(lora->base_precision) : 0;
}

double stored_weight_bytes(const Job *job, Parameters parameters)
{
    return frozen_bytes(job, parameters) +
           parameters.trained * precision_bytes(job->software.behaviour.weights);
}

double gathered_weight_bytes(const Job *job, Parameters parameters)
{
    return frozen_bytes(job, parameters) + parameters.trained * ACTIVATION_BYTES;
}

bool weights_rest_sharded(const Job *job, const ParallelConfig *config)
{
    return config->zero == 3 ||
           (config->zero == 2 && job->software.behaviour.weights == PRECISION_FP32);
}

bool state_moves_once(const Job *job, const ParallelConfig *config)
{
    return config->zero < 2 || (config->pp > 1 && job->software.behaviour.pipeline_keeps_weights);
}
