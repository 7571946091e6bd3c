/* Without flash attention, what is saved adds up to the sums of Korthikanti et al.,
 * arXiv 2205.05198. */
#include "costmodel/step/block_cost.h"

#include "costmodel/hardware/kernels.h"
#include "costmodel/integers.h"

#include <math.h>

/* Plain attention saves, per score, the softmax's output, the dropout mask and its output. */
#define SCORE_BYTES (2 * ACTIVATION_BYTES + 1)

/* One block's cost, as its operators are added. Each add_ function adds both passes, and returns
 * the seconds that it added to the forward pass. */
typedef struct {
    const Job *job;
    const Emitter *emitter;
    unsigned recomputed; /* a mask of Module, under selective recomputation */
    double input_bytes;  /* per value of a matmul's saved input */
    double last_matmul_s;
    BlockCost cost;
} Tally;

/* Tensor cores load rows of 16 bytes. A compiler pads to that; a library takes a slow path. */
static bool is_unaligned(const Job *job, double width)
{
    return !job->software.behaviour.compiled && fmod(width, 8) != 0;
}

/* Narrow arithmetic draws less power only where the chip has units for it. */
static double narrow_speed(const Job *job, Precision precision)
{
    const double *peak = job->cluster.accelerator.peak_flops_per_s;
    bool native = precision_is_quantised(precision) && peak[precision] > peak[PRECISION_BF16];
    return native ? job->software.tuning.quantised_speed : 1;
}

static double training_matmul_s(const Job *job, Matmul matmul, bool unaligned)
{
    const Accelerator *accelerator = &job->cluster.accelerator;
    const Tuning *tuning = &job->software.tuning;
    double speed = accelerator->kernels.sustained_clock * tuning->matmul_speed;
    speed *= narrow_speed(job, matmul.precision);
    speed *= unaligned ? tuning->unaligned_speed : 1;
    double at_peak_s = 2 * matmul.count * matmul.m * matmul.n * matmul.k /
                       accelerator->peak_flops_per_s[matmul.precision];
    /* Libraries have only gradually learnt to spread the last wave's work over all the cores. */
    double wave_loss =
        accelerator->kernels.wave_loss + software_ageing(&job->software, tuning->yearly_waves) - 1;
    return fmax(at_peak_s, matmul_with_waves_s(accelerator, matmul, fmin(1, wave_loss)) / speed);
}

double best_flops_per_s(const Job *job)
{
    const Accelerator *accelerator = &job->cluster.accelerator;
    const KernelCurves *curves = &accelerator->kernels;
    Precision precision = job->training.precision;
    double plain = accelerator->peak_flops_per_s[PRECISION_BF16] *
                   fmax(curves->matmul_efficiency,
                        fmax(curves->attention_forward, curves->attention_backward));
    double quantised = accelerator->peak_flops_per_s[precision] *
                       matmul_efficiency(curves, precision) * narrow_speed(job, precision);
    return curves->sustained_clock *
           (precision_is_quantised(precision) ? fmax(plain, quantised) : plain);
}

static void save(Tally *t, Module module, double bytes)
{
    t->cost.kept_bytes += bytes;
    t->cost.selective_bytes += mask_has(t->recomputed, (int)module) ? 0 : bytes;
}

static double add_bytes(Tally *t, Pass pass, double bytes, double kernels)
{
    double time_s = elementwise_s(&t->job->cluster.accelerator, bytes, kernels);
    t->cost.pass[pass].other_s += time_s;
    t->cost.pass[pass].kernels += kernels;
    return time_s;
}

/* The bytes are the least that each pass could move. */
static double add_elementwise(Tally *t, double forward_bytes, double backward_bytes, double kernels)
{
    const Software *software = &t->job->software;
    double passes =
        software->tuning.memory_passes * software_ageing(software, software->tuning.yearly_fusion);
    add_bytes(t, PASS_BACKWARD, passes * backward_bytes, kernels);
    return add_bytes(t, PASS_FORWARD, passes * forward_bytes, kernels);
}

/* A grouped matmul is launched for each expert, and so is the cast of its operand. */
static double add_product(Tally *t, const Operator *op, Pass pass, Matmul matmul)
{
    const Job *job = t->job;
    PassCost *cost = &t->cost.pass[pass];
    double time_s = training_matmul_s(
        job, matmul, is_unaligned(job, op->inputs) || is_unaligned(job, op->outputs));
    if (op->routed) {
        cost->expert_kernels += matmul.count * (precision_is_quantised(matmul.precision) ? 2 : 1);
    }
    *(op->matmul.cut_by_tp ? &cost->matmul_s : &cost->other_s) += time_s;
    cost->kernels += 1;
    return time_s;
}

/* Adding a gradient to the sum reads and writes the sum: in the matmul, or in a pass of its own. */
static void add_weight_gradient(Tally *t, const Operator *op, Matmul forward)
{
    double sum_bytes = 2 * precision_bytes(t->job->training.gradients);
    bool fused = t->job->software.behaviour.fused_accumulation;
    Matmul matmul = {op->inputs,    op->outputs,       forward.m,
                     forward.count, forward.precision, fused ? sum_bytes : ACTIVATION_BYTES};
    t->cost.weight_gradient_s += add_product(t, op, PASS_BACKWARD, matmul);
    if (!fused) {
        double weights = forward.count * op->inputs * op->outputs;
        add_bytes(t, PASS_BACKWARD, weights * (ACTIVATION_BYTES + sum_bytes), 1);
    }
}

/* A frozen matrix has no gradient of its own. If it is stored smaller than the matmul takes it,
 * each pass unpacks it. The adapters' matmuls are so thin that they cost only their bytes. */
static double add_frozen_work(Tally *t, const Operator *op, Precision precision)
{
    double stored_bytes = precision_bytes(t->job->training.lora.base_precision);
    double used_bytes = precision_bytes(precision);
    double weights = op->matmul.count * op->inputs * op->outputs;
    double unpacked = stored_bytes < used_bytes ? weights * (stored_bytes + used_bytes) : 0;
    double adapter = op->tokens * (op->inputs + 2 * op->outputs) * ACTIVATION_BYTES;
    add_bytes(t, PASS_BACKWARD, unpacked + 2 * adapter, 4);
    return add_bytes(t, PASS_FORWARD, unpacked + adapter, 2);
}

/* One product forward; backward, one for the input's gradient and one for the weights'. */
static double add_matmul(Tally *t, const Operator *op)
{
    const Job *job = t->job;
    Precision precision = op->matmul.in_16_bits ? PRECISION_BF16 : job->training.precision;
    double count = op->matmul.count;
    double rows = op->tokens / count;
    Matmul forward = {rows, op->outputs, op->inputs, count, precision, ACTIVATION_BYTES};
    Matmul backward = {rows, op->inputs, op->outputs, count, precision, ACTIVATION_BYTES};
    double forward_s = add_product(t, op, PASS_FORWARD, forward);
    add_product(t, op, PASS_BACKWARD, backward);
    if (job->training.lora.rank) {
        forward_s += add_frozen_work(t, op, precision);
    } else {
        add_weight_gradient(t, op, forward);
    }
    if (precision_is_quantised(precision)) {
        /* The input, and later the output's gradient, is read and written by rows and columns. */
        double bytes = job->software.tuning.cast_passes * op->tokens *
                       (ACTIVATION_BYTES + 2 * precision_bytes(precision));
        forward_s += add_bytes(t, PASS_FORWARD, bytes * op->inputs, 1);
        add_bytes(t, PASS_BACKWARD, bytes * op->outputs, 1);
    }
    t->last_matmul_s += op->matmul.ends_layer ? forward_s : 0;
    return forward_s;
}

/* Attention kernels take a few years to mature on each accelerator, so a new one runs slower. */
static double attention_speed(const Job *job)
{
    const Accelerator *accelerator = &job->cluster.accelerator;
    const Tuning *tuning = &job->software.tuning;
    double years = fmax(0, job->software.year - accelerator->year);
    return accelerator->kernels.sustained_clock * tuning->attention_speed /
           (1 + tuning->young_attention * exp2(-years / tuning->attention_half_life_years));
}

/* Under a ring, a device meets the keys in cp pieces, and merges each piece's output into a sum. */
static double add_flash_attention(Tally *t, Attention attention, AttentionWindow window)
{
    const Accelerator *accelerator = &t->job->cluster.accelerator;
    const ParallelConfig *config = t->emitter->config;
    double calls = config->cp_mode == CP_RING ? config->cp : 1;
    attention.keys = window_mean_keys(window, job_attention_run(t->job)) / calls;
    if (calls > 1) {
        double values = calls * attention.heads * attention.queries * attention.value_dim;
        add_elementwise(t, 3 * ACTIVATION_BYTES * values, 3 * ACTIVATION_BYTES * values, calls);
    }
    double scale = calls / attention_speed(t->job);
    double forward_s = scale * attention_forward_s(accelerator, attention);
    PassCost *pass = t->cost.pass;
    pass[PASS_FORWARD].attention_s += forward_s;
    pass[PASS_BACKWARD].attention_s += scale * attention_backward_s(accelerator, attention);
    pass[PASS_FORWARD].kernels += calls;
    pass[PASS_BACKWARD].kernels += 3 * calls;
    return forward_s;
}

/* Two batched matmuls around a softmax over every score, masked or not. */
static double add_plain_attention(Tally *t, Attention a)
{
    const Job *job = t->job;
    Matmul scores = {a.queries, a.keys, a.key_dim, a.heads, PRECISION_BF16, ACTIVATION_BYTES};
    Matmul values = {a.queries, a.value_dim, a.keys, a.heads, PRECISION_BF16, ACTIVATION_BYTES};
    double matmuls_s = training_matmul_s(job, scores, is_unaligned(job, a.key_dim)) +
                       training_matmul_s(job, values, is_unaligned(job, a.value_dim));
    /* Softmax and dropout each read and write every score, and dropout writes a mask byte. Going
     * back, softmax also reads its own output. */
    double cells = a.heads * a.queries * a.keys;
    double count = job->software.tuning.score_passes * cells;
    const Accelerator *accelerator = &job->cluster.accelerator;
    double forward_s =
        matmuls_s + elementwise_s(accelerator, count * (4 * ACTIVATION_BYTES + 1), 2);
    PassCost *pass = t->cost.pass;
    pass[PASS_FORWARD].attention_s += forward_s;
    pass[PASS_BACKWARD].attention_s +=
        2 * matmuls_s + elementwise_s(accelerator, count * (5 * ACTIVATION_BYTES + 1), 2);
    pass[PASS_FORWARD].kernels += 4;
    pass[PASS_BACKWARD].kernels += 6;
    save(t, MODULE_CORE_ATTN, SCORE_BYTES * cells);
    t->cost.working_bytes += 2 * ACTIVATION_BYTES * cells; /* their gradients */
    return forward_s;
}

static double add_scores(Tally *t, const Operator *op)
{
    const ParallelConfig *config = t->emitter->config;
    const Scores *scores = &op->scores;
    double sequence = t->job->training.sequence;
    bool by_heads = config->cp_mode == CP_ALL_TO_ALL;
    Attention attention = {
        .heads = config->micro_batch * scores->heads / (by_heads ? config->cp : 1),
        .queries = by_heads ? sequence : sequence / config->cp,
        .keys = sequence,
        .key_dim = scores->key_dim,
        .value_dim = scores->value_dim,
    };
    double outputs = op->tokens * scores->heads * scores->value_dim;
    save(t, MODULE_ATTN_OUTPUT, outputs * ACTIVATION_BYTES);
    save(t, MODULE_ATTN_CAST, t->input_bytes < ACTIVATION_BYTES ? outputs * t->input_bytes : 0);
    /* The gradients of q, k and v; and other devices' keys and values, with their gradients. */
    double visitors = config->cp == 1 ? 0 : config->cp_mode == CP_ALL_GATHER ? config->cp : 2;
    double width = scores->heads * scores->key_dim + (1 + 2 * visitors) * scores->kv_width;
    t->cost.working_bytes += op->tokens * width * ACTIVATION_BYTES;
    return t->job->software.flash_attention ? add_flash_attention(t, attention, scores->window)
                                            : add_plain_attention(t, attention);
}

/* A norm reads and writes its tensor, and the residual sum reads two and writes one; going back,
 * each reads two and writes one. Stacks without flash attention also save a dropout mask. */
static double add_norm(Tally *t, const Operator *op)
{
    const Software *software = &t->job->software;
    double tensor_bytes = op->tokens * op->inputs * ACTIVATION_BYTES;
    double norm_s = add_elementwise(t, 2 * tensor_bytes, 3 * tensor_bytes, 1);
    add_elementwise(t, 3 * tensor_bytes, 3 * tensor_bytes, 1);
    double gathered_tokens = t->emitter->tokens;
    double input_tokens = software->behaviour.regathers_inputs ? op->tokens : gathered_tokens;
    save(t, MODULE_NONE, tensor_bytes * (software->flash_attention ? 1 : 1.5));
    save(t, op->module, input_tokens * op->inputs * t->input_bytes);
    /* The gathered input and its gradient. */
    t->cost.working_bytes += 2 * gathered_tokens * op->inputs * ACTIVATION_BYTES;
    return norm_s;
}

/* A plain dispatcher sorts tokens twice, by rank and then by local expert, where the fused ones do
 * so once. Top-k, the balance loss, counts and index maps are a dozen small kernels. */
static double add_sort(Tally *t, const Operator *op)
{
    const Software *software = &t->job->software;
    const ParallelConfig *config = t->emitter->config;
    bool twice = config->dispatcher == DISPATCH_ALL_TO_ALL && config->ep * config->etp > 1 &&
                 t->job->model.moe.experts > config->ep;
    double token_bytes = op->inputs * ACTIVATION_BYTES;
    double gathered = config->dispatcher == DISPATCH_ALL_GATHER ? t->emitter->pooled_tokens : 0;
    t->cost.working_bytes += 2 * token_bytes * fmax(op->tokens, gathered);
    double bytes = 2 * token_bytes * (t->emitter->router_tokens + op->tokens * (twice ? 3 : 1));
    double passes = software->tuning.routing_passes *
                    software_ageing(software, software->tuning.yearly_routing);
    double kernels = 12 + (twice ? 4 : 2);
    add_bytes(t, PASS_BACKWARD, passes * bytes, kernels);
    return add_bytes(t, PASS_FORWARD, passes * bytes, kernels);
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

/* The loss reads the logits for their maximum, their sum and their gradient, and writes that. */
static double add_loss(Tally *t, const Operator *op)
{
    t->cost.logits = op->tokens * op->inputs;
    double bytes = t->cost.logits * t->job->software.behaviour.logit_bytes;
    save(t, MODULE_NONE, bytes);
    return add_elementwise(t, 2 * bytes, bytes, 4);
}

static double add_kernels(Tally *t, const Operator *op)
{
    double input_bytes = op->tokens * op->inputs * ACTIVATION_BYTES;
    double output_bytes = op->tokens * op->outputs * ACTIVATION_BYTES;
    switch (op->kind) {
    case OPERATOR_MATMUL:
        return add_matmul(t, op);
    case OPERATOR_SCORES:
        return add_scores(t, op);
    case OPERATOR_NORM:
        return add_norm(t, op);
    case OPERATOR_ROTARY:
        return add_elementwise(t, 2 * input_bytes, 2 * input_bytes, 2);
    case OPERATOR_ACTIVATION:
        t->cost.working_bytes += input_bytes;
        return add_elementwise(t, input_bytes + output_bytes, 2 * input_bytes + output_bytes, 1);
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

static void add_operator(Tally *t, const Operator *op)
{
    double forward_s = add_kernels(t, op);
    double saved_bytes = op->saved * ACTIVATION_BYTES + op->saved_for_matmul * t->input_bytes;
    double in_module = 1 - op->share_outside_module;
    save(t, MODULE_NONE, op->share_outside_module * saved_bytes);
    save(t, op->module, in_module * saved_bytes);
    t->cost.selective_s += mask_has(t->recomputed, (int)op->module) ? in_module * forward_s : 0;
    int rank = t->job->training.lora.rank;
    Parameters *parameters = op->routed ? &t->cost.routed : &t->cost.dense;
    parameters->held += op->weights;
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
        .resident_tokens = resident_tokens(job, config),
        .router_tokens = tokens / config->tp,
        .pooled_tokens = tokens / config->tp * config->ep * config->etp,
        .output_tokens = tokens,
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
    return (Tally){job, emitter, layer ? selective_modules(&job->software) : 0,
                   .input_bytes = precision_bytes(job->training.precision)};
}

BlockCost block_cost(const Job *job, const ParallelConfig *config, Block block)
{
    Emitter emitter = training_emitter(job, config);
    Operators list;
    Tally t = begin_tally(job, &emitter, block, &list);
    for (int i = 0; i < list.count; i++) {
        add_operator(&t, &list.of[i]);
    }
    double skipped_s = job->software.behaviour.recompute_stops_early ? t.last_matmul_s : 0;
    t.cost.replayed_share = 1 - skipped_s / pass_s(&t.cost.pass[PASS_FORWARD]);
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
    return both_passes_s(&t.cost) + passes * 2 * products / best_flops_per_s(job);
}
