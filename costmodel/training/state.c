#include "costmodel/training/state.h"

#include "costmodel/integers.h"
#include "costmodel/reals.h"
#include "costmodel/software/launch_checks.h"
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
    sum->of[STATE_DENSE].tables += count * cost->dense.tables;
    sum->of[STATE_ROUTED].held += count * cost->routed.held;
    sum->of[STATE_ROUTED].tables += count * cost->routed.tables;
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
    if (model->tied_embeddings && heads > 0) { /* only the other tables are left */
        embeddings *= model_untied_embedding_weights(model, work->config->tp) /
                      costs[stack->embedding].dense.held;
    } else if (model->mtp_layers > 0) { /* the prediction layers embed their own tokens */
        embeddings = larger(embeddings, heads);
    }
    State sum = {0};
    for (Block block = 0; block < stack->block_count; block++) {
        if (block != stack->embedding && block != stack->head) {
            add_parameters(&sum, &costs[block], copies * counts->blocks[block]);
        }
    }
    add_parameters(&sum, &costs[stack->embedding], embeddings);
    add_parameters(&sum, &costs[stack->head], heads);
    sum.head = heads > 0 ? costs[stack->head].dense : (Parameters){0};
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

/* An optimizer with 16-bit moments takes 16-bit gradients as they are, and keeps only the half of
 * each master weight that its 16-bit weight lacks. Any other copies those gradients to fp32. */
ParameterBytes parameter_bytes(const Job *job, const ParallelConfig *config)
{
    const Training *training = &job->training;
    const Behaviour *behaviour = &job->software.behaviour;
    bool sharded = config->zero >= 2 && config->shard > 1;
    bool upcast = behaviour->upcasts_shards && sharded && !training->master_weights;
    double moment = upcast ? 4 : precision_bytes(training->optimizer_precision);
    const double moments[] = {
        [OPTIMIZER_ADAM] = 2 * moment,
        [OPTIMIZER_ADAM_8BIT] = 2,
        [OPTIMIZER_ADAFACTOR] = 0, /* one value per row and per column */
        [OPTIMIZER_MUON] = moment,
    };
    ParameterBytes bytes = {
        .weight = upcast ? 4 : precision_bytes(training->weights),
        .gradient = upcast ? 4 : precision_bytes(training->gradients),
        .reduced = precision_bytes(behaviour->autocasts && !sharded ? training->gradients
                                                                    : training->reduction),
        .moments = moments[training->optimizer],
    };
    if (behaviour->pipeline_fp32_gradients && config->pp > 1 &&
        training->precision == PRECISION_BF16) {
        bytes.gradient = ACTIVATION_BYTES + 4;
        bytes.reduced = 4;
    }
    bool master = training->master_weights && bytes.weight < 4;
    bytes.master = !master ? 0 : moment == 4 ? 4 : 2;
    /* PyTorch's `foreach` Adam takes the root of every second moment at once. */
    bool foreach = !job->software.fused_optimizer && training->optimizer == OPTIMIZER_ADAM;
    bytes.temporary = (foreach ? moment : 0) + 4 * (master && bytes.gradient < 4 && moment == 4);
    return bytes;
}

/* Without LoRA, only a vision tower can be frozen. */
double frozen_weight_bytes(const Job *job, Parameters parameters)
{
    const Lora *lora = &job->training.lora;
    double bytes = precision_bytes(lora->base_precision);
    return lora->rank ? (parameters.held - parameters.tables) * bytes +
                            parameters.tables * larger(bytes, ACTIVATION_BYTES)
                      : larger(0, parameters.held - parameters.trained) * ACTIVATION_BYTES;
}

double gathered_weight_bytes(const Job *job, const ParallelConfig *config, Parameters parameters)
{
    bool narrow = gathers_quantised(job, config);
    double saved_bytes = narrow ? ACTIVATION_BYTES - precision_bytes(job->training.precision) : 0;
    return frozen_weight_bytes(job, parameters) + parameters.trained * ACTIVATION_BYTES -
           (parameters.trained - parameters.tables) * saved_bytes;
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

bool gradients_move_once(const Job *job, const ParallelConfig *config)
{
    return state_moves_once(job, config) ||
           (job->software.behaviour.defers_scatter && config_micro_batches(config) > 1);
}
