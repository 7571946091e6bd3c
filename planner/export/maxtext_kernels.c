/* MaxText's choice of kernels, and the compiler's flags. */
#include "costmodel/integers.h"
#include "planner/export/maxtext.h"

/* Without these, XLA overlaps none of FSDP's traffic between the layers of its loop. */
static const char GPU_FLAGS[] =
    "--xla_gpu_enable_latency_hiding_scheduler=true --xla_gpu_enable_triton_gemm=false "
    "--xla_gpu_enable_highest_priority_async_stream=true --xla_gpu_pipeline_all_gather=on "
    "--xla_gpu_pipeline_reduce_scatter=on --xla_gpu_pipeline_all_reduce=on "
    "--xla_gpu_enable_while_loop_double_buffering=true "
    "--xla_gpu_all_reduce_combine_threshold_bytes=1073741824 "
    "--xla_gpu_all_gather_combine_threshold_bytes=134217728 "
    "--xla_gpu_reduce_scatter_combine_threshold_bytes=134217728 "
    "--xla_gpu_enable_all_gather_combine_by_dim=false "
    "--xla_gpu_enable_reduce_scatter_combine_by_dim=false";

/* JAX takes three quarters of a GPU unless told otherwise. A profile that gives it the whole must
 * still leave room for the runtime. */
static double pool_share(const Job *job)
{
    const Accelerator *accelerator = &job->cluster.accelerator;
    double usable_bytes = job_memory_limit_bytes(job) - accelerator->runtime_bytes;
    double share = job->software.behaviour.pool_share;
    return share < 1 ? share : usable_bytes / accelerator->memory_bytes;
}

/* The reader lets only plain words into a chip's flags. */
static void write_flag_lines(FILE *out, const char *flags)
{
    for (const char *flag = flags; *(flag += strspn(flag, " ")); flag += strcspn(flag, " ")) {
        write_option(out, "%.*s", (int)strcspn(flag, " "), flag);
    }
}

void write_maxtext_environment(FILE *out, const Job *job)
{
    const char *variable = on_tpu(job) ? "LIBTPU_INIT_ARGS" : "XLA_FLAGS";
    const char *own = job->cluster.accelerator.xla.flags;
    if (*own || !on_tpu(job)) {
        fputs("# The last value of a flag holds, so those of your environment win.\nFLAGS=(\n",
              out);
        write_flag_lines(out, on_tpu(job) ? "" : GPU_FLAGS);
        write_flag_lines(out, own);
        fprintf(out, ")\nexport %s=\"${FLAGS[*]} ${%s:-}\"\n", variable, variable);
    }
    if (!on_tpu(job)) {
        fprintf(out,
                "export XLA_PYTHON_CLIENT_MEM_FRACTION=${XLA_PYTHON_CLIENT_MEM_FRACTION:-%.2f}\n"
                "export NVTE_FUSED_ATTN=${NVTE_FUSED_ATTN:-1}\n",
                pool_share(job));
    }
    fputc('\n', out);
}

/* MaxText's own block. The tuned runs keep to it for the keys of wider heads, which would otherwise
 * outgrow the kernel's memory. */
enum { USUAL_BLOCK = 512, USUAL_HEAD = 128 };

static bool has_wide_heads(const Stack *stack)
{
    bool found = false;
    for (const BlockSpec *spec = stack->blocks; spec < stack->blocks + stack->embedding; spec++) {
        const AttentionSpec *heads = &spec->attention;
        found |= (spec->kind == KIND_ATTENTION || spec->kind == KIND_SPARSE_ATTENTION) &&
                 (heads->mla.kv_rank ? heads->mla.nope_dim + heads->mla.rope_dim
                                     : heads->head_dim) > USUAL_HEAD;
    }
    return found;
}

/* A block must divide the tokens that the kernel sees, and a block of compute its own block. */
static void write_attention_blocks(FILE *out, const Job *job, const ParallelConfig *config)
{
    const XlaSettings *xla = &job->cluster.accelerator.xla;
    int tokens = job->training.sequence / (config->cp_mode == CP_ALL_TO_ALL ? 1 : config->cp);
    bool wide = has_wide_heads(&job->model.stack);
    const struct {
        const char *suffix;
        AttentionBlocks blocks;
    } passes[] = {{"", xla->forward}, {"_dkv", xla->backward}, {"_dq", xla->backward}};
    for (int i = 0; i < (xla->fused_backward ? 2 : 3); i++) {
        AttentionBlocks blocks = passes[i].blocks;
        int queries = int_gcd(blocks.queries ? blocks.queries : USUAL_BLOCK, tokens);
        int keys = int_gcd(blocks.keys && !wide ? blocks.keys : USUAL_BLOCK, tokens);
        write_option(out, "sa_block_q%s=%d", passes[i].suffix, queries);
        write_option(out, "sa_block_kv%s=%d", passes[i].suffix, keys);
        write_option_if(out, i < 2, "sa_block_kv%s_compute=%d", passes[i].suffix,
                        int_gcd(blocks.computed_keys, keys));
    }
    write_option_if(out, xla->fused_backward, "sa_use_fused_bwd_kernel=true");
}

static void write_tpu_attention(FILE *out, const Job *job, const ParallelConfig *config)
{
    bool needs_tokamax = (config->cp > 1 && config->cp_mode != CP_ALL_GATHER) ||
                         model_block_of(&job->model, KIND_SPARSE_ATTENTION);
    write_option(out, "attention=flash");
    write_option_if(out, needs_tokamax || job->cluster.accelerator.xla.tokamax,
                    "use_tokamax_splash=true");
    write_attention_blocks(out, job, config);
}

/* Balancing reorders a sequence's tokens, which a scan and a shift by one token cannot follow. */
static bool balances_context(const Job *job, const ParallelConfig *config)
{
    return config->cp_mode != CP_ALL_TO_ALL && !job->model.mtp_layers &&
           !model_block_of(&job->model, KIND_GATED_DELTANET) &&
           !(on_tpu(job) && config->cp_mode == CP_RING && config->cp % 2);
}

/* Plain attention on a TPU can then reorder the tokens for itself. */
static bool balances_in_attention(const Job *job, const ParallelConfig *config)
{
    return !balances_context(job, config) && config->cp_mode != CP_ALL_TO_ALL && on_tpu(job) &&
           config->cp % 2 == 0 && !mask_has(model_traits(&job->model), TRAIT_LATENT_ATTENTION);
}

static void write_expert_kernels(FILE *out, const Job *job, const ParallelConfig *config)
{
    double capacity = job->model.moe.capacity_factor;
    bool sparse = capacity == 0; /* which would ignore a capacity */
    write_option(out, "sparse_matmul=%s", show_boolean(sparse));
    write_option(out, "megablox=%s", show_boolean(sparse && on_tpu(job)));
    write_option_if(out, !sparse, "capacity_factor=%.15g", capacity);
    write_option_if(out, config->ep > 1 && config->dispatcher == DISPATCH_ALL_GATHER,
                    "use_ring_of_experts=true");
}

void write_maxtext_kernels(FILE *out, const Job *job, const ParallelConfig *config)
{
    static const char *const strategies[] = {"ring", "all_gather", "ulysses"};
    write_option(out, "# Kernels");
    if (job->software.flash_attention && on_tpu(job)) {
        write_tpu_attention(out, job, config);
    } else {
        write_option(out, "attention=%s",
                     job->software.flash_attention ? "cudnn_flash_te" : "dot_product");
    }
    write_option(out, "enable_dropout=%s", show_boolean(job->training.dropout));
    write_option_if(out, job->training.dropout, "dropout_rate=0.1");
    write_option(out, "num_vocab_tiling=%d",
                 job->software.chunked_loss ? job->software.behaviour.loss_chunks : 1);
    write_option(out, "packing=%s", show_boolean(job->training.mean_document_tokens > 0));
    if (job->training.mean_document_tokens && !on_tpu(job)) { /* with room for short documents */
        write_option(out, "max_segments_per_seq=%d",
                     4 * ceil_div(job->training.sequence, job->training.mean_document_tokens));
    }
    if (config->cp > 1) {
        write_option(out, "context_parallel_strategy=%s", strategies[config->cp_mode]);
        write_option_if(out, !balances_context(job, config), "context_parallel_load_balance=false");
        write_option_if(out, balances_in_attention(job, config),
                        "context_parallel_attention_load_balance=true");
    }
    if (model_has_experts(&job->model)) {
        write_expert_kernels(out, job, config);
    }
}

void note_maxtext_kernels(Launch *launch)
{
    const Job *job = launch->job;
    const ParallelConfig *config = &launch->plan.config;
    if (config->cp > 1 && config->cp_mode != CP_ALL_TO_ALL && !balances_context(job, config) &&
        !balances_in_attention(job, config)) {
        notes_warn(&launch->caveats, "MaxText does not balance this attention over cp, so its last "
                                     "rank may take up to twice the mean");
    }
    if (model_block_of(&job->model, KIND_SPARSE_ATTENTION)) {
        notes_warn(&launch->caveats,
                   "MaxText masks the keys that the indexer leaves out, so attention may take as "
                   "long as without one; indexer_loss_scaling_factor trains the indexer");
    }
    if (job->training.precision == PRECISION_FP16) {
        notes_warn(&launch->caveats, "MaxText does not scale the loss in fp16");
    }
}
