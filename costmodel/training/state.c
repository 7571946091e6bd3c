#include "costmodel/training/state.h"

#include "costmodel/integers.h"
#include "costmodel/reals.h"
#include "costmodel/training/pipeline.h"

const Workload *prepare_workload(const Job *job, const ParallelConfig *config,
                                 PreparedWorkload *prepared)
{
    BlockWeights weights = block_weights(job);
    prepared->costs = block_costs(job, config);
    stages_of(job, &weights, config, &prepared->stages);
    prepared->work = (Workload){job,
                                config,
                                &prepared->costs,
                                &prepared->stages,
                                config_groups(config, &job->model),
                                stages_bubble(job, &weights, config, &prepared->stages)};
    return &prepared->work;
}

static void add_parameters(State *sum, const BlockCost *cost, double count)
{
    sum->of[STATE_DENSE].held += count * cost->dense.held;
    sum->of[STATE_DENSE].trained += count * cost->dense.trained;
    sum->of[STATE_ROUTED].held += count * cost->routed.held;
    sum->of[STATE_ROUTED].trained += count * cost->routed.trained;
}

State rank_state(const Workload *work, const BlockCounts *counts)
{
    const Model *model = &work->job->model;
    const Stack *stack = &model->stack;
    const BlockCost *costs = work->costs->of;
    double copies = pipeline_copies(work->config);
    double embeddings = copies * counts->blocks[stack->embedding];
    double heads = copies * counts->blocks[stack->head];
    if (model->tied_embeddings && heads > 0) { /* only the table of positions is left */
        embeddings *= (double)model->positions * model->hidden / costs[stack->embedding].dense.held;
    } else if (model->mtp_layers > 0) { /* the prediction layers embed their own tokens */
        embeddings = larger(embeddings, heads);
    }
    State sum = {0};
    for (Block block = 0; block_is_in_layers(stack, block); block++) {
        add_parameters(&sum, &costs[block], copies * counts->blocks[block]);
    }
    add_parameters(&sum, &costs[stack->embedding], embeddings);
    add_parameters(&sum, &costs[stack->head], heads);
    return sum;
}

State layer_state(const Workload *work)
{
    LayerSpec layer = workload_stack(work)->typical;
    State sum = {0};
    for (Block block = 0; layer >> block; block++) {
        add_parameters(&sum, &work->costs->of[block], mask_has(layer, block));
    }
    return sum;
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
