/* Each block lists its operators in order, and with each what it saves for the backward pass.
 * Without flash attention the sums are those of Korthikanti et al., arXiv 2205.05198. */
#include "costmodel/model/blocks.h"

#include "costmodel/integers.h"
#include "costmodel/step/operators.h"

#include <math.h>

/* Plain attention saves, per score, the softmax's output, the dropout mask and its output. */
#define SCORE_BYTES (2 * ACTIVATION_BYTES + 1)

double device_tokens(const Job *job, const ParallelConfig *config)
{
    return (double)config->micro_batch * job->training.sequence / config->cp;
}

double resident_tokens(const Job *job, const ParallelConfig *config)
{
    return device_tokens(job, config) / (config->sequence_parallel ? config->tp : 1);
}

double device_key_value_width(const Model *model, const ParallelConfig *config)
{
    int heads = model->mla.kv_rank ? model->heads : model->kv_heads;
    return fmax(1, (double)heads / config->tp) * (model_key_dim(model) + model_value_dim(model));
}

double expert_imbalance(const Model *model, const ParallelConfig *config)
{
    return fmin(model->moe.imbalance, config->ep);
}

typedef struct {
    const Job *job;
    const ParallelConfig *config;
    Tally tally;
    double tokens;
    double resident;
    double input_bytes; /* per element of a matmul's saved input */
} Builder;

/* The kinds of selective recomputation that rebuild a tensor instead of saving it. */
enum {
    BY_NONE = 0,
    BY_MODULES = 1 << SELECTIVE_MODULES,
    BY_ELEMENTWISE = 1 << SELECTIVE_ELEMENTWISE,
    BY_ALTERNATE = 1 << SELECTIVE_ALTERNATE,
    BY_ALL = BY_MODULES | BY_ELEMENTWISE | BY_ALTERNATE,
    BY_OPERATOR = BY_ELEMENTWISE | BY_ALTERNATE,
};

/* Saves `bytes`, unless selective recomputation rebuilds them in `forward_s`. */
static void save(const Builder *b, double bytes, double forward_s, unsigned rebuilt_by)
{
    BlockCost *cost = b->tally.cost;
    cost->kept_bytes += bytes;
    if (mask_has(rebuilt_by, (int)b->job->software.behaviour.selective)) {
        cost->selective_s += forward_s;
    } else {
        cost->selective_bytes += bytes;
    }
}

static double project(const Builder *b, Linear linear)
{
    double tp = b->config->tp;
    Projection projection = {
        .tokens = linear.cut == CUT_NONE ? b->resident : b->tokens,
        .inputs = linear.inputs / (linear.cut == CUT_INPUTS ? tp : 1),
        .outputs = linear.outputs / (linear.cut == CUT_OUTPUTS ? tp : 1),
        .count = 1,
        .precision = b->job->training.precision,
        .cut_by_tp = linear.cut != CUT_NONE,
    };
    b->tally.cost->dense.held += projection.inputs * projection.outputs;
    return add_projection(b->tally, projection);
}

/* The norm before a block and the residual sum after it. A norm reads and writes its tensor, and
 * a sum reads two and writes one; going back, each reads two and writes one. Stacks without flash
 * attention also apply dropout, and save its mask. */
static void add_norm_and_residual(const Builder *b)
{
    const Software *software = &b->job->software;
    double hidden = b->job->model.hidden;
    double tensor_bytes = b->resident * hidden * ACTIVATION_BYTES;
    double norm_s = add_elementwise(b->tally, 2 * tensor_bytes, 3 * tensor_bytes, 1);
    add_elementwise(b->tally, 3 * tensor_bytes, 3 * tensor_bytes, 1);
    double input_tokens = software->behaviour.regathers_inputs ? b->resident : b->tokens;
    save(b, tensor_bytes * (software->flash_attention ? 1 : 1.5), 0, BY_NONE);
    save(b, input_tokens * hidden * b->input_bytes, norm_s,
         software->flash_attention ? BY_ALL : BY_OPERATOR);
    b->tally.cost->dense.held += hidden;
    /* The gathered input and its gradient. */
    b->tally.cost->working_bytes += 2 * b->tokens * hidden * ACTIVATION_BYTES;
}

/* Returns the forward time. Under a ring, each device meets the keys in cp pieces. */
static double add_scores(const Builder *b, double *saved_bytes)
{
    const Model *model = &b->job->model;
    const ParallelConfig *config = b->config;
    double sequence = b->job->training.sequence;
    bool by_heads = config->cp_mode == CP_ALL_TO_ALL;
    Attention attention = {
        .heads =
            (double)config->micro_batch * model->heads / config->tp / (by_heads ? config->cp : 1),
        .queries = by_heads ? sequence : sequence / config->cp,
        .keys = sequence,
        .key_dim = model_key_dim(model),
        .value_dim = model_value_dim(model),
    };
    if (!b->job->software.flash_attention) {
        *saved_bytes = SCORE_BYTES * attention.heads * attention.queries * attention.keys;
        return add_plain_attention(b->tally, attention);
    }
    double pieces = config->cp_mode == CP_RING ? config->cp : 1;
    attention.keys = model_mean_keys(model, job_attention_run(b->job)) / pieces;
    if (pieces > 1) { /* each piece's output is merged into the running sum */
        double bytes = pieces * attention.heads * attention.queries * attention.value_dim;
        add_elementwise(b->tally, 3 * ACTIVATION_BYTES * bytes, 3 * ACTIVATION_BYTES * bytes,
                        pieces);
    }
    *saved_bytes = 0;
    return add_flash_attention(b->tally, attention, pieces);
}

static void build_attention(const Builder *b)
{
    const Model *model = &b->job->model;
    const ParallelConfig *config = b->config;
    BlockCost *cost = b->tally.cost;
    Linear linears[MAX_LINEARS];
    int last = attention_linears(model, linears) - 1;
    add_norm_and_residual(b);

    double up_s = 0;
    for (int i = 0; i < last; i++) {
        double forward_s = project(b, linears[i]);
        if (linears[i].cut == CUT_NONE) { /* a latent and its norm's output */
            save(b, b->resident * linears[i].outputs * (ACTIVATION_BYTES + b->input_bytes), 0,
                 BY_NONE);
        } else {
            up_s += forward_s;
        }
    }
    double heads = (double)model->heads / config->tp;
    double key_value_bytes = b->tokens * device_key_value_width(model, config) * ACTIVATION_BYTES;
    double qkv_bytes =
        b->tokens * heads * model_key_dim(model) * ACTIVATION_BYTES + key_value_bytes;
    double rotary_s = add_elementwise(b->tally, 2 * qkv_bytes, 2 * qkv_bytes, 2);
    save(b, qkv_bytes, up_s + rotary_s, model->mla.kv_rank ? BY_MODULES : BY_NONE);

    double score_bytes;
    double scores_s = add_scores(b, &score_bytes);
    double output_elements = b->tokens * heads * model_value_dim(model);
    bool flash = b->job->software.flash_attention;
    save(b, score_bytes, flash ? 0 : scores_s, BY_ALL);
    save(b, output_elements * ACTIVATION_BYTES, flash ? scores_s : 0, BY_ELEMENTWISE);
    if (b->input_bytes < ACTIVATION_BYTES) {
        save(b, output_elements * b->input_bytes, 0, BY_OPERATOR);
    }
    save(b, 0, project(b, linears[last]), BY_ALTERNATE);

    /* Gradients of the scores and of q, k and v; and other devices' keys and values with theirs. */
    double visitors = config->cp_mode == CP_ALL_GATHER ? config->cp : 2;
    cost->working_bytes += score_bytes * 2 * ACTIVATION_BYTES / SCORE_BYTES + qkv_bytes +
                           (config->cp > 1 ? 2 * visitors * key_value_bytes : 0);
    const Lora *lora = &b->job->training.lora;
    cost->dense.trained =
        attention_adapter_parameters(model, lora->rank, lora->targets) / config->tp;
}

/* The activation between an MLP's two matmuls, over `elements` outputs. */
static void add_activation(const Builder *b, double elements, double first_matmul_s,
                           unsigned rebuilt_by)
{
    bool gated = b->job->model.gated;
    double output_bytes = elements * ACTIVATION_BYTES;
    double input_bytes = (gated ? 2 : 1) * output_bytes;
    double activation_s =
        add_elementwise(b->tally, input_bytes + output_bytes, 2 * input_bytes + output_bytes, 1);
    save(b, output_bytes, 0, BY_NONE);
    if (gated) {
        save(b, output_bytes, first_matmul_s / 2, BY_ALTERNATE);
    }
    save(b, elements * b->input_bytes, activation_s, rebuilt_by);
    b->tally.cost->working_bytes += input_bytes;
}

/* Returns the forward time of the last matmul. */
static double add_mlp(const Builder *b, double width)
{
    const Model *model = &b->job->model;
    const Lora *lora = &b->job->training.lora;
    Linear linears[MAX_LINEARS];
    mlp_linears(model, width, linears);
    add_activation(b, b->tokens * width / b->config->tp, project(b, linears[0]), BY_OPERATOR);
    b->tally.cost->dense.trained +=
        mlp_adapter_parameters(model, width, lora->rank, lora->targets) / b->config->tp;
    return project(b, linears[1]);
}

/* Tokens are copied top_k times into expert order, and summed back. A plain dispatcher sorts them
 * twice, by rank and then by local expert, where the fused ones do so once. */
static void add_routing(const Builder *b, double own_tokens, double routed_tokens)
{
    const Model *model = &b->job->model;
    const ParallelConfig *config = b->config;
    Projection router = {own_tokens, model->hidden, model->moe.experts, 1, PRECISION_BF16,
                         false,      false};
    add_projection(b->tally, router);
    b->tally.cost->dense.held += (double)model->hidden * model->moe.experts;
    bool sorts_twice = config->dispatcher == DISPATCH_ALL_TO_ALL && config->ep * config->etp > 1 &&
                       model->moe.experts > config->ep;
    double token_bytes = model->hidden * ACTIVATION_BYTES;
    double bytes = 2 * token_bytes * (own_tokens + routed_tokens * (sorts_twice ? 3 : 1));
    /* Top-k, the balance loss, counts and index maps are a dozen small kernels. */
    add_routing_passes(b->tally, bytes, 12 + (sorts_twice ? 4 : 2));
    double gathered =
        config->dispatcher == DISPATCH_ALL_GATHER ? own_tokens * config->ep * config->etp : 0;
    b->tally.cost->working_bytes += 2 * token_bytes * fmax(routed_tokens, gathered);
}

/* All that comes before the routed experts. Returns the tokens that reach them. */
static double add_before_experts(const Builder *b)
{
    const Model *model = &b->job->model;
    const Moe *moe = &model->moe;
    const ParallelConfig *config = b->config;
    add_norm_and_residual(b);
    if (moe->shared_experts) {
        add_mlp(b, (double)moe->shared_experts * moe->expert_ffn);
    }
    double own_tokens = b->tokens / config->tp;
    double routed_tokens = own_tokens * moe->top_k * config->etp * expert_imbalance(model, config);
    add_routing(b, own_tokens, routed_tokens);
    save(b, routed_tokens * model->hidden * b->input_bytes, 0, BY_NONE);
    return routed_tokens;
}

static void build_experts(const Builder *b)
{
    const Model *model = &b->job->model;
    const Moe *moe = &model->moe;
    const ParallelConfig *config = b->config;
    const Lora *lora = &b->job->training.lora;
    BlockCost *cost = b->tally.cost;
    double routed_tokens = add_before_experts(b);
    double experts = (double)moe->experts / config->ep;
    double width = (double)moe->expert_ffn / config->etp;
    Linear linears[MAX_LINEARS];
    mlp_linears(model, width, linears);
    double forward_s[2];
    for (int i = 0; i < 2; i++) {
        Projection grouped = {routed_tokens / experts,
                              linears[i].inputs,
                              linears[i].outputs,
                              experts,
                              b->job->training.precision,
                              false,
                              true};
        forward_s[i] = add_projection(b->tally, grouped);
    }
    add_activation(b, routed_tokens * width, forward_s[0], BY_ALL);
    cost->routed.held = experts * mlp_parameters(model, width);
    cost->routed.trained =
        experts * mlp_adapter_parameters(model, width, lora->rank, lora->targets);
}

static double device_vocab(const Builder *b)
{
    double multiple = b->job->software.behaviour.vocab_multiple;
    return ceil(b->job->model.vocab / (multiple * b->config->tp)) * multiple;
}

/* A look-up forward; backward, a table of gradients is cleared, filled and added to the sum. */
static void build_embedding(const Builder *b)
{
    const Model *model = &b->job->model;
    double rows = device_vocab(b) + model->positions;
    double tensor_bytes = b->tokens * model->hidden * ACTIVATION_BYTES;
    double table_bytes =
        rows * model->hidden * 2 * (ACTIVATION_BYTES + precision_bytes(b->job->training.gradients));
    add_elementwise(b->tally, 2 * tensor_bytes, 2 * tensor_bytes, 2);
    if (!b->job->training.lora.rank) {
        b->tally.cost->pass[PASS_BACKWARD].other_s +=
            elementwise_s(&b->job->cluster.accelerator, table_bytes, 2);
    }
    b->tally.cost->dense.held = rows * model->hidden;
}

/* The head stays in 16 bits. The loss reads the logits for their maximum, their sum and their
 * gradient, and writes that. Each prediction layer merges two states and uses the head again. */
static void build_head(const Builder *b)
{
    const Model *model = &b->job->model;
    BlockCost *cost = b->tally.cost;
    double logits = b->tokens * device_vocab(b);
    double logit_bytes = logits * b->job->software.behaviour.logit_bytes;
    for (int use = 0; use <= model->mtp_layers; use++) {
        add_norm_and_residual(b);
        add_projection(b->tally, (Projection){b->tokens, model->hidden, device_vocab(b), 1,
                                              PRECISION_BF16, true, false});
        add_elementwise(b->tally, 2 * logit_bytes, logit_bytes, 4);
        save(b, logit_bytes, 0, BY_NONE);
        if (use > 0) {
            project(b, (Linear){2.0 * model->hidden, model->hidden, CUT_OUTPUTS});
        }
    }
    cost->logits = logits;
    cost->selective_s = 0;
    cost->selective_bytes = cost->kept_bytes;
    cost->dense.held += device_vocab(b) * model->hidden;
}

static Builder builder_for(const Job *job, const ParallelConfig *config, BlockCost *cost)
{
    return (Builder){
        .job = job,
        .config = config,
        .tally = {job, cost},
        .tokens = device_tokens(job, config),
        .resident = resident_tokens(job, config),
        .input_bytes = precision_bytes(job->training.precision),
    };
}

/* Routing is at its least with nothing to exchange. The routed matmuls run at the best rate. */
double least_experts_s(const Job *job, const ParallelConfig *config)
{
    ParallelConfig local = *config;
    local.ep = local.etp = 1;
    BlockCost cost = {0};
    Builder builder = builder_for(job, &local, &cost);
    double routed_tokens = add_before_experts(&builder);
    double passes = job->training.lora.rank ? 2 : 3;
    double flops =
        passes * 2 * routed_tokens * mlp_parameters(&job->model, job->model.moe.expert_ffn);
    return pass_s(&cost.pass[PASS_FORWARD]) + pass_s(&cost.pass[PASS_BACKWARD]) +
           flops / best_flops_per_s(job);
}

BlockCost block_cost(const Job *job, const ParallelConfig *config, Block block)
{
    BlockCost cost = {.replayed_share = 1};
    Builder builder = builder_for(job, config, &cost);
    if (block == BLOCK_ATTENTION) {
        build_attention(&builder);
    } else if (block == BLOCK_MLP) {
        add_norm_and_residual(&builder);
        double last_s = add_mlp(&builder, job->model.ffn); /* whose output nothing needs again */
        cost.replayed_share -= job->software.behaviour.recompute_stops_early
                                   ? last_s / pass_s(&cost.pass[PASS_FORWARD])
                                   : 0;
    } else if (block == BLOCK_EMBEDDING) {
        build_embedding(&builder);
    } else if (block == BLOCK_HEAD) {
        build_head(&builder);
    } else if (model_has_experts(&job->model)) {
        build_experts(&builder);
    }
    if (!job->training.lora.rank) {
        cost.dense.trained = cost.dense.held;
        cost.routed.trained = cost.routed.held;
    }
    return cost;
}

BlockCosts block_costs(const Job *job, const ParallelConfig *config)
{
    BlockCosts costs;
    for (Block block = 0; block < BLOCK_COUNT; block++) {
        costs.of[block] = block_cost(job, config, block);
    }
    return costs;
}
