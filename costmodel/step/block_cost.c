/* Walks a block's operators, and prices the memory-bound ones. What unfused operators move and save
 * was counted in PyTorch; docs/frameworks.md has the method. */
#include "costmodel/step/block_cost.h"

#include "costmodel/step/tally.h"

#include <math.h>

double best_flops_per_s(const Job *job)
{
    return fmax(best_matmul_flops_per_s(job), best_attention_flops_per_s(job));
}

/* A norm reads and writes its tensor; going back, it reads two and writes one. One that is composed
 * of fp32 operators moves 18 and 46 tensors in 8 kernels, and saves an fp32 copy of its input. To
 * train its scale, it saves its normalised input too. */
static double add_normalisation(Tally *t, unsigned input_modules, double tensor_bytes)
{
    const Software *software = &t->job->software;
    if (!software->behaviour.composite_norm || software_fuses(software)) {
        save(t, input_modules, tensor_bytes);
        return add_elementwise(t, 2 * tensor_bytes, 3 * tensor_bytes, 1);
    }
    save(t, input_modules, (t->job->training.lora.rank ? 2 : 3) * tensor_bytes);
    return add_elementwise(t, 18 * tensor_bytes, 46 * tensor_bytes, 8);
}

/* The residual sum reads two tensors and writes one, in each pass. Dropout is fused with it: it
 * writes a mask of bytes, and going back is a pass of its own. */
static double add_norm(Tally *t, const Operator *op)
{
    const Job *job = t->job;
    double tensor_bytes = op->tokens * op->inputs * ACTIVATION_BYTES;
    double norm_s = add_normalisation(t, t->opens_layer ? 0 : MODULE_BIT(RESIDUAL), tensor_bytes);
    double masked = job->training.dropout ? tensor_bytes : 0;
    add_elementwise(t, 3 * tensor_bytes + masked / 2, 3 * tensor_bytes + 2.5 * masked, 1);
    save(t, 0, masked / 2);
    double gathered_tokens = op->tokens * (t->emitter->tokens / t->emitter->resident_tokens);
    bool regathered = job->software.behaviour.regathers_inputs || !t->has_tp_part;
    save(t, op->modules, (regathered ? op->tokens : gathered_tokens) * op->inputs * t->input_bytes);
    /* The gathered input and its gradient. */
    t->cost.working_bytes += 2 * gathered_tokens * op->inputs * ACTIVATION_BYTES;
    return norm_s;
}

/* Unfused, it is ten small operators. A model whose MLP is not gated is taken to be of GPT's kind,
 * which spends this pass on a transpose. */
static double add_rotary(Tally *t, const Operator *op)
{
    const Job *job = t->job;
    bool unfused = job->model.gated && !software_fuses(&job->software);
    double bytes = (unfused ? 10 : 2) * op->tokens * op->inputs * ACTIVATION_BYTES;
    if (job->software.behaviour.rotary_tables) { /* a complex fp32 number for each pair */
        const Model *model = &job->model;
        double width = model->mla.kv_rank ? model->mla.rope_dim : model->head_dim;
        t->cost.constant_bytes += 4 * width * job->training.sequence;
    }
    return add_elementwise(t, bytes, bytes, unfused ? 10 : 2);
}

/* Unfused, a gate's activation is a tensor of its own: it is written, read and saved. */
static double add_activation(Tally *t, const Operator *op)
{
    double rows = op->tokens * (op->routed ? t->routed_rows : 1);
    double input_bytes = rows * op->inputs * ACTIVATION_BYTES;
    double output_bytes = rows * op->outputs * ACTIVATION_BYTES;
    bool unfused = op->inputs > op->outputs && !software_fuses(&t->job->software);
    double gate_bytes = unfused ? output_bytes : 0;
    save(t, op->modules, gate_bytes);
    /* The gradient of its input takes the place of the tensors that are saved after it. */
    t->cost.working_bytes += t->job->software.compile ? output_bytes : input_bytes;
    return add_elementwise(t, input_bytes + output_bytes + 2 * gate_bytes,
                           2 * input_bytes + output_bytes + 4 * gate_bytes, 1 + unfused);
}

/* Going back, a table of gradients is cleared, filled and added to the sum. */
static double add_lookup(Tally *t, const Operator *op)
{
    const Training *training = &t->job->training;
    double tensor_bytes = op->tokens * op->outputs * ACTIVATION_BYTES;
    double forward_s = add_elementwise(t, 2 * tensor_bytes, 2 * tensor_bytes, 2);
    double table_bytes =
        op->weights * 2 * (ACTIVATION_BYTES + precision_bytes(training->gradients));
    t->cost.pass[PASS_BACKWARD].other_s +=
        training->lora.rank ? 0 : elementwise_s(&t->job->cluster.accelerator, table_bytes, 2);
    return forward_s;
}

/* The loss reads the logits for their maximum, their sum and their gradient, and writes that. Plain
 * operators hold one more fp32 copy when tp cuts the vocabulary. A chunked loss holds one chunk,
 * the hidden states' gradient in fp32, and adds each chunk to the head's gradient. */
static double add_loss(Tally *t, const Operator *op)
{
    const Software *software = &t->job->software;
    const Behaviour *behaviour = &software->behaviour;
    bool fused = software->fused_norm || behaviour->compiled ||
                 (software->compile && behaviour->compiles_loss);
    double logit_bytes = fused ? behaviour->logit_bytes
                               : behaviour->eager_logit_bytes + 4 * (t->emitter->config->tp > 1);
    double chunks = software->chunked_loss ? behaviour->loss_chunks : 1;
    double hidden = t->job->model.hidden;
    double bytes = op->tokens * op->inputs * logit_bytes;
    t->cost.logits = op->tokens * op->inputs / chunks;
    save(t, 0, bytes / chunks + (chunks > 1 ? 4 * op->tokens * hidden : 0));
    double summed_bytes =
        t->job->training.lora.rank ? 0 : (chunks - 1) * op->inputs * hidden * 3 * ACTIVATION_BYTES;
    return add_elementwise(t, 2 * bytes, bytes + summed_bytes, 4 * chunks);
}

static double add_kernels(Tally *t, const Operator *op)
{
    switch (op->kind) {
    case OPERATOR_MATMUL:
        return add_matmul(t, op);
    case OPERATOR_SCORES:
        return add_scores(t, op);
    case OPERATOR_INDEX:
        return add_index(t, op);
    case OPERATOR_SCAN:
        return add_scan(t, op);
    case OPERATOR_CONVOLUTION:
        return add_convolution(t, op);
    case OPERATOR_ELEMENTWISE:
        return add_elementwise(t, op->tokens * (op->inputs + op->outputs) * ACTIVATION_BYTES,
                               op->tokens * (2 * op->inputs + op->outputs) * ACTIVATION_BYTES, 1);
    case OPERATOR_NORM:
        return add_norm(t, op);
    case OPERATOR_HEAD_NORM:
        return add_normalisation(t, op->modules, op->tokens * op->inputs * ACTIVATION_BYTES);
    case OPERATOR_ROTARY:
        return add_rotary(t, op);
    case OPERATOR_ACTIVATION:
        return add_activation(t, op);
    case OPERATOR_SORT:
        return add_sort(t, op);
    case OPERATOR_LOOKUP:
        return add_lookup(t, op);
    case OPERATOR_LOGITS:
        return add_loss(t, op);
    case OPERATOR_LATENT_NORM: /* too narrow to matter */
    case OPERATOR_ADAPTERS:    /* priced with their matmuls */
    case OPERATOR_TP_ENTER:
    case OPERATOR_TP_EXIT:
    case OPERATOR_DISPATCH:
    case OPERATOR_COLLECTIVE:
        break;
    }
    return 0;
}

static double saved_bytes(const Tally *t, const Operator *op)
{
    bool narrow = t->job->software.fp8_activations && op->modules & MODULE_BIT(MLP_GATE);
    double bytes = op->saved * (narrow ? t->input_bytes : ACTIVATION_BYTES) +
                   op->saved_for_matmul * t->input_bytes;
    return bytes * (op->routed ? t->routed_rows : 1);
}

/* A policy that keeps every other matmul's result keeps the last of a layer, though nothing needs
 * it. A compiler drops that, but keeps what tp has summed. */
static double needlessly_kept_bytes(const Tally *t, const Operator *op)
{
    if (op->kind != OPERATOR_MATMUL || !op->matmul.ends_layer ||
        !(t->recomputed & MODULE_BIT(RESIDUAL))) {
        return 0;
    }
    double tokens = !t->job->software.compile    ? op->tokens
                    : t->emitter->config->tp > 1 ? t->emitter->resident_tokens
                                                 : 0;
    return tokens * op->outputs * ACTIVATION_BYTES;
}

/* The share of the busiest rank's routed work that learned routing adds to the mean rank's. */
static double uneven_share(const Tally *t)
{
    const Moe *moe = &t->job->model.moe;
    return moe->imbalance > 0 || moe->capacity_factor > 0 ? 0 : 1 - 1 / t->emitter->expert_load;
}

static void add_routed(Tally *t, const BlockCost *before)
{
    BlockCost *cost = &t->cost;
    double uneven = uneven_share(t);
    cost->routed_s += both_passes_s(cost) - both_passes_s(before);
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        cost->pass[pass].uneven_s +=
            uneven * (cost->pass[pass].other_s - before->pass[pass].other_s);
    }
    /* A compiled program, or room kept for imbalance, sizes every layer's tensors for the worst. */
    uneven *= !t->job->software.behaviour.compiled && t->job->spare_imbalance == 0;
    cost->uneven_kept_bytes += uneven * (cost->kept_bytes - before->kept_bytes);
    cost->uneven_selective_bytes += uneven * (cost->selective_bytes - before->selective_bytes);
}

static void add_launches(PassCost *sum, const PassCost *after, const PassCost *before)
{
    sum->kernels += after->kernels - before->kernels;
    sum->expert_calls += after->expert_calls - before->expert_calls;
    sum->expert_kernels += after->expert_kernels - before->expert_kernels;
    sum->routings += after->routings - before->routings;
    sum->host_syncs += after->host_syncs - before->host_syncs;
}

static void add_operator(Tally *t, const Operator *op)
{
    BlockCost *cost = &t->cost;
    BlockCost before = *cost;
    double forward_s = add_kernels(t, op);
    unsigned recomputed = t->recomputed & op->modules;
    double share = recomputed == MODULE_BIT(MLP_GATE) ? 0.5 : recomputed != 0;
    cost->kept_bytes += saved_bytes(t, op);
    cost->selective_bytes += (1 - share) * saved_bytes(t, op) + needlessly_kept_bytes(t, op);
    cost->selective_s += share * forward_s;
    if (recomputed) {
        add_launches(&cost->selective_launches, &cost->pass[PASS_FORWARD],
                     &before.pass[PASS_FORWARD]);
    }
    if (op->routed) {
        add_routed(t, &before);
    }
    int rank = t->job->training.lora.rank;
    Parameters *parameters = op->routed ? &cost->routed : &cost->dense;
    parameters->held += op->weights;
    parameters->tables += op->kind == OPERATOR_MATMUL && op->matmul.unquantised ? op->weights : 0;
    parameters->trained += op->kind == OPERATOR_ADAPTERS ? rank * op->inputs
                           : rank                        ? 0
                                                         : op->weights;
}

Emitter training_emitter(const Job *job, const ParallelConfig *config)
{
    double tokens = device_tokens(job, config);
    return (Emitter){
        .model = &job->model,
        .config = config,
        .training = true,
        .tokens = tokens,
        .prompt_tokens = tokens,
        .resident_tokens = resident_tokens(job, config),
        .router_tokens = tokens / config->tp,
        .pooled_tokens = tokens / config->tp * config->ep * config->etp,
        .expert_load = expert_load(job, config),
        .output_tokens = tokens,
        .keeps_gathered_keys = job->software.behaviour.keeps_gathered_keys,
        .prediction_layers = job->model.mtp_layers,
        .vocab_multiple = job->software.behaviour.vocab_multiple,
        .lora_targets = job->training.lora.rank ? job->training.lora.targets : 0,
    };
}

/* Only layers are ever recomputed. */
static Tally begin_tally(const Job *job, const Emitter *emitter, Block block, Operators *list)
{
    emit_block(emitter, block, list);
    bool layer = block_is_in_layers(&job->model.stack, block);
    Tally t = {job,
               emitter,
               layer ? job_selective_modules(job) : 0,
               .input_bytes = precision_bytes(job->training.precision),
               .routed_rows = routed_rows(job, emitter),
               .opens_layer = job->model.stack.blocks[block].uses_cp};
    for (int i = 0; i < list->count; i++) {
        t.has_tp_part |= list->of[i].kind == OPERATOR_TP_ENTER;
    }
    return t;
}

/* A frozen tower has no backward pass. One that is recomputed saves only each layer's input, and
 * goes forward again on the way back. */
static void apply_tower_mode(Tally *t, TowerMode mode, const Operator *first_norm)
{
    BlockCost *cost = &t->cost;
    PassCost *backward = &cost->pass[PASS_BACKWARD];
    const PassCost *forward = &cost->pass[PASS_FORWARD];
    if (mode == TOWER_FROZEN) {
        *backward = (PassCost){0};
        cost->weight_gradient_s = cost->kept_bytes = cost->dense.trained = 0;
        cost->dense.tables = t->job->training.lora.rank ? cost->dense.held : 0;
    } else if (mode == TOWER_RECOMPUTED) {
        backward->matmul_s += forward->matmul_s;
        backward->attention_s += forward->attention_s;
        backward->other_s += forward->other_s;
        backward->kernels += forward->kernels;
        cost->kept_bytes = first_norm->tokens * first_norm->inputs * ACTIVATION_BYTES;
    }
    cost->selective_bytes = cost->kept_bytes;
}

BlockCost block_cost(const Job *job, const ParallelConfig *config, Block block)
{
    Emitter emitter = training_emitter(job, config);
    Operators list;
    Tally t = begin_tally(job, &emitter, block, &list);
    for (int i = 0; i < list.count; i++) {
        add_operator(&t, &list.of[i]);
    }
    t.cost.replay = t.cost.pass[PASS_FORWARD];
    if (job->software.behaviour.recompute_stops_early || job->software.compile) {
        t.cost.replay.matmul_s -= t.last_matmul.matmul_s;
        t.cost.replay.other_s -= t.last_matmul.other_s;
    }
    t.cost.replayed_share = pass_s(&t.cost.replay) / pass_s(&t.cost.pass[PASS_FORWARD]);
    const Stack *stack = &job->model.stack;
    t.cost.dense.tables =
        block_is_in_layers(stack, block) ? t.cost.dense.tables : t.cost.dense.held;
    if (block_is_in_tower(stack, block)) {
        apply_tower_mode(&t, stack->blocks[block].tower.mode, list.of);
    }
    return t.cost;
}

BlockCosts block_costs(const Job *job, const ParallelConfig *config)
{
    BlockCosts costs;
    for (Block block = 0; block < job->model.stack.block_count; block++) {
        costs.of[block] = block_cost(job, config, block);
    }
    return costs;
}

/* Sorting is at its least with nothing to exchange. The routed matmuls run at the best rate, and
 * their activation is free. */
double least_block_compute_s(const Job *job, const ParallelConfig *config, Block block)
{
    ParallelConfig local = *config;
    local.ep = local.etp = 1;
    Emitter emitter = training_emitter(job, &local);
    Operators list;
    Tally t = begin_tally(job, &emitter, block, &list);
    double products = 0;
    for (const Operator *op = list.of; op < list.of + list.count; op++) {
        if (!op->routed || op->kind == OPERATOR_SORT) {
            add_kernels(&t, op);
        } else if (op->kind == OPERATOR_MATMUL) {
            products += op->tokens * op->inputs * op->outputs;
        }
    }
    double passes = job->training.lora.rank ? 2 : 3;
    return both_passes_s(&t.cost) + passes * 2 * products / best_matmul_flops_per_s(job);
}
