/* A software profile: what a framework can launch, how it behaves and how fast it runs. */
#ifndef COSTMODEL_SOFTWARE_SOFTWARE_H
#define COSTMODEL_SOFTWARE_SOFTWARE_H

#include "costmodel/model/module.h"
#include "costmodel/parallel_config.h"
#include "costmodel/precision.h"
#include "costmodel/software/launch_rules.h"

enum { MAX_ORDERS = 6 };

/* Which numbers of micro-batches m an interleaved pipeline of p ranks takes. */
typedef enum {
    INTERLEAVE_GROUPS,  /* m >= p, sent in groups of at least p */
    INTERLEAVE_ROUNDS,  /* max(1, m / p) rounds divide m */
    INTERLEAVE_CIRCULAR /* p divides m; every forward pass runs before the first backward */
} Interleaving;

typedef enum { EXPERT_TP_ANY, EXPERT_TP_NONE, EXPERT_TP_SAME } ExpertTp;

/* What `recompute: selective` runs again, besides the scores of plain attention. */
typedef enum {
    SELECTIVE_MODULES,     /* norms, the experts' activation and latent up-projections */
    SELECTIVE_ELEMENTWISE, /* everything but the matmuls with weights */
    SELECTIVE_ALTERNATE,   /* elementwise work and every other matmul, but not attention */
    SELECTIVE_CHEAP        /* as SELECTIVE_MODULES, and the dense MLP's activation too */
} Selective;

/* What one scale factor of an fp8 matmul covers. */
typedef enum { FP8_TENSORWISE, FP8_ROWWISE, FP8_BLOCKWISE } Fp8Scaling;

/* The format of the moments, beside master weights or beside weights that are updated in place. */
typedef enum {
    OPTIMIZER_STATE_FP32,
    OPTIMIZER_STATE_BF16,
    OPTIMIZER_STATE_IN_PLACE_FP32,
    OPTIMIZER_STATE_IN_PLACE_BF16
} OptimizerState;

/* The features that are on or off. Each is a member of Software. */
typedef enum {
    SWITCH_FLASH_ATTENTION,
    SWITCH_TP_OVERLAP,
    SWITCH_DP_OVERLAP,
    SWITCH_PARAM_OVERLAP,
    SWITCH_EP_OVERLAP,
    SWITCH_CUDA_GRAPHS,
    SWITCH_COMPILE,
    SWITCH_FUSED_NORM,
    SWITCH_CHUNKED_LOSS,
    SWITCH_GROUPED_GEMM,
    SWITCH_FUSED_PERMUTE,
    SWITCH_FUSED_OPTIMIZER,
    SWITCH_FP8_PARAM_GATHER,
    /* The rest change the numerics, so only the job turns them on, or the recipe that it names. */
    SWITCH_FP8_ATTENTION,
    SWITCH_FP8_DISPATCH,
    SWITCH_FP8_ACTIVATIONS,
    SWITCH_COUNT
} Switch;

enum { NEWEST_FLASH_VERSION = 4 };

extern const char *const INTERLEAVING_NAMES[];
extern const char *const EXPERT_TP_NAMES[];
extern const char *const SELECTIVE_NAMES[];
extern const char *const FP8_SCALING_NAMES[];
extern const char *const OPTIMIZER_STATE_NAMES[];
extern const char *const SWITCH_NAMES[];

/* What can be launched. Each `unsigned` is a mask of the values allowed. */
typedef struct {
    unsigned zero;
    unsigned zero_with_pipeline;
    unsigned zero_with_experts;
    unsigned zero_with_replicas; /* stages whose shard may be smaller than dp x cp */
    unsigned schedules;
    unsigned cp_modes;
    unsigned dispatchers;
    unsigned offloads;
    unsigned axes;     /* of Group: those that may have more than one member */
    unsigned features; /* of Switch: those from SWITCH_COMPILE on that can be turned on */
    unsigned fp8_scalings;
    unsigned optimizer_states;
    unsigned recompute_modules;   /* that a job may choose among */
    RankOrder orders[MAX_ORDERS]; /* the default first */
    int order_count;
    bool any_placement; /* even inside a host */
    Interleaving interleaving;
    ExpertTp expert_tp;
    bool tp_over_kv_heads;
    bool sequence_parallel;
    bool experts_need_sequence_parallel;
    bool ep_and_tp_with_others; /* pp, cp or offload beside both */
    bool ep_divides_dp;
    bool all_to_all_cp_needs_torus;
    bool uneven_stages;
    bool selective_recompute;
    bool partial_recompute;
    bool tied_embeddings_with_pipeline;
    bool mtp_with_pipeline_or_cp;
    bool short_1f1b;     /* fewer micro-batches than stages */
    bool shard_holds_cp; /* cp divides shard */
    bool partial_offload;
    bool pipeline_rounds;
    bool all_to_all_cp_over_kv_heads; /* by copying them */
    bool ring_needs_square;           /* ring attention needs cp^2 to divide the sequence */
} Rules;

/* How the framework stores and moves things. */
typedef struct {
    Precision weights;   /* as held between steps; fp32 weights are cast for each use */
    Precision gradients; /* as accumulated, unless the job says otherwise */
    Precision reduction; /* as sent, likewise */
    Selective selective;
    int vocab_multiple;           /* the vocabulary is padded to this times tp */
    double logit_bytes;           /* held per logit while the loss is computed */
    double eager_logit_bytes;     /* the same without fused kernels */
    int loss_chunks;              /* that a chunked loss cuts the tokens into */
    double cached_logit_bytes;    /* freed by the loss, but kept by the allocator while it can */
    bool recompute_stops_early;   /* at the last tensor that the backward pass needs */
    bool fused_accumulation;      /* weight gradients are added in place by their matmul */
    bool tp_backward_overlap;     /* backward TP traffic runs under the weight gradient */
    bool regathers_inputs;        /* with sequence parallelism, instead of keeping them whole */
    bool pipeline_send_overlap;   /* with more than one chunk, sends run under other chunks */
    bool pipeline_dp_overlap;     /* dp_overlap works under a pipeline too */
    bool pipeline_keeps_weights;  /* sharded weights stay gathered for the whole step */
    bool scatters_by_all_reduce;  /* under ZeRO-1 and 2, and then keeps its own part */
    bool reduce_each_micro_batch; /* without a pipeline, replicas reduce after every one */
    bool pytorch_fsdp;   /* gradients are freed after each update; weights move by copies */
    bool defers_scatter; /* with accumulation, FSDP keeps whole gradients until the last pass */
    bool upcasts_shards; /* FSDP holds trained weights in fp32, whatever they came in */
    bool autocasts;      /* unsharded, each projection saves a 16-bit copy of its fp32 operands */
    int chunked_head_gathers;     /* of the head's weights for a chunked loss, under pytorch_fsdp */
    bool pipeline_fp32_gradients; /* a bf16 pipeline sums them in fp32 beside the 16-bit ones */
    double bucket_bytes;          /* through which sharded gradients are copied */
    double pool_share;            /* of a GPU's memory that its allocator may use */
    bool compiles_loss;
    bool composite_norm;      /* without fused kernels, a norm is eight operators in fp32 */
    bool fp32_routing;        /* the router's input and the sum of the experts' outputs */
    bool loops_over_experts;  /* its grouped matmul launches a dense kernel for each */
    bool keeps_gathered_keys; /* all-gather cp saves them for the backward pass */
    bool rotary_tables;       /* each layer holds its own, for the whole sequence */
    bool compiled;            /* the step is one program, with its memory planned ahead */
} Behaviour;

/* The kinds of time that one team's cluster and stack run faster or slower than another's. */
typedef enum {
    TIME_MATMUL,
    TIME_ATTENTION,
    TIME_EXPERTS,
    TIME_MEMORY_BOUND,
    TIME_HOST,
    TIME_SCALE_UP,
    TIME_SCALE_OUT,
    TIME_BUBBLE,
    TIME_KINDS
} TimeKind;

extern const char *const TIME_KIND_NAMES[];

/* Fitted to measured runs, for an ordinary team; docs/accuracy.md has the method. */
typedef struct {
    double matmul_speed;        /* in a training step, over the same matmul in a benchmark */
    double quantised_speed;     /* over that, since 8 and 4 bits draw less power */
    double fine_scaled_speed;   /* of fp8 scaled by rows or blocks, over fp8 scaled by tensors */
    double unaligned_speed;     /* of a matmul whose rows are no multiple of 16 bytes, over that */
    double expert_speed;        /* of the experts' matmuls, over that */
    double scan_speed;          /* of recurrent mixers, over that of the Triton kernels */
    double attention_speed;     /* in a training step, over a benchmark of the best kernels */
    double flash_lag;           /* attention's time over that of the next flash version */
    double memory_passes;       /* bytes that elementwise work moves, over the least possible */
    double score_passes;        /* the same for the scores of plain attention */
    double cast_passes;         /* the same for casts to 8 or 4 bits */
    double routing_passes;      /* the same for sorting tokens by expert, in fused kernels */
    double routing_row_bytes;   /* what a scattered row costs beyond its own bytes */
    double unfused_routing;     /* bytes that sorting moves without those, over that */
    double optimizer_passes;    /* bytes that a fused update moves, over the least possible */
    double routing_draws;       /* independent choices of experts that a batch's tokens amount to */
    double kernel_launch_s;     /* host time per kernel */
    double collective_launch_s; /* per collective */
    double expert_launch_s;     /* per kernel that is launched for one expert */
    double routing_launch_s;    /* per pass through an expert layer: its router and dispatcher */

    double host_sync_s;         /* the device idles while the host reads the experts' counts */
    double chunk_s;             /* idle time per chunk and micro-batch in a pipeline */
    double step_s;              /* idle time per step: data, logging, the gradient norm */
    double overlap_cost;        /* compute lost per second of traffic hidden under it */
    double fsdp_overlap_cost;   /* the same for each layer's weights and gradients, which are also
                                   copied */
    double tp_overlap_cost;     /* the same for tp_overlap, which also splits the matmuls */
    double ep_overlap_cost;     /* the same for ep_overlap, with NCCL's all-to-all */
    double deepep_overlap_cost; /* and with DeepEP or HybridEP, which take few cores */
    double straggler_spread;    /* standard deviation of a device's speed, over the mean */
    double kernel_jitter;       /* the same for one block's time, from one pass to the next */
    double collective_gap_s;    /* the device idles around each collective of tp */
    double allocator_slack;     /* reserved but unused memory, over the tensors */
    /* Standard deviations between teams, of the log of each kind of time and of the whole step. */
    double spreads[TIME_KINDS];
    double step_spread;
    double range_below, range_above; /* deviations past which a tenth of unseen runs lie */
} Tuning;

/* What a serving engine's memory fraction is a share of. */
typedef enum {
    FRACTION_EVERYTHING, /* the device, for all that the engine holds */
    FRACTION_STATIC,     /* the device, for the weights and the KV cache */
    FRACTION_FREE        /* what the rest leaves free, for the KV cache */
} FractionOf;

extern const char *const FRACTION_NAMES[];

/* A serving engine. Its rank order and dispatchers are in Rules. */
typedef struct {
    double memory_fraction;
    FractionOf fraction_of;
    int prefill_tokens;         /* of prompts, in one pass */
    int max_requests;           /* that a search gives one attention group */
    int prefill_hold;           /* passes for which attention groups gather their prompts */
    bool mixed_experts;         /* ep and etp can both be above 1 */
    bool tp_with_attention_dp;  /* attention can be both tensor- and data-parallel */
    bool mixes_prompts;         /* they share a pass with the requests that decode */
    bool drafts_in_pipelines;   /* speculative decoding works with pp */
    bool pads_experts;          /* where etp would cut a checkpoint's blocks */
    bool profiles_at_start;     /* it sets aside what its worst pass could need */
    double graph_bytes;         /* in the CUDA graphs' pool, for each request of the largest */
    double small_kernel_s;      /* a norm, a cast or the like, inside a CUDA graph */
    double cast_s;              /* to scale a matmul's input to fp8, block by block */
    double routing_s;           /* to pick the experts and sort the tokens, in one layer */
    double launch_s;            /* host time per kernel outside a graph */
    double request_s;           /* host time per request and token */
    double network_call_s;      /* host time per collective that leaves the scale-up domain */
    double attention_speed;     /* of paged decode attention, over that of a plain kernel */
    double expert_speed;        /* of reading experts' weights, over that of a grouped matmul */
    double popularity_variance; /* of an expert's share of the tokens, over its mean squared */
    double load_variance;       /* the same, in a batch so large that all experts have tokens */
    double ep_overlap_cost;     /* compute lost per second of dispatch hidden under it */
    double admission_passes;    /* that go by between a request's arrival and its prefill */
    double handoff_passes;      /* and between its cache's transfer and its first token */
    /* The share of a closed loop's requests that wait ahead of one in a prefill pool. */
    double bunching;
    /* Factors on an estimate, past each of which lie a tenth of unseen runs: */
    double spread;       /* TPOT, below */
    double spread_above; /* TPOT, above */
    double pools_spread; /* the output of separate pools, below */
    double ttft_spread;  /* TTFT, above */
    double pools_ttft_spread;
} Engine;

typedef struct {
    char name[MAX_NAME];
    int year;
    int newest_year; /* the year that the tuning describes */
    bool flash_attention;
    bool tp_overlap;
    bool dp_overlap;
    bool param_overlap;
    bool ep_overlap;
    bool cuda_graphs;
    bool compile;
    bool fused_norm; /* and rotary embedding, the activation and the loss */
    bool chunked_loss;
    bool grouped_gemm;
    bool fused_permute;
    bool fused_optimizer;
    /* These four are off unless the job's matmuls are in 8 bits or fewer. */
    bool fp8_param_gather;
    bool fp8_attention;
    bool fp8_dispatch;
    bool fp8_activations; /* the activation's input is saved in 8 bits, attention's output in 12 */
    Fp8Scaling fp8_scaling;
    int flash_version;
    unsigned searched_dispatchers; /* tried when the layout names none */
    unsigned named_switches;       /* of Switch: those that the job sets, either way */
    Rules rules;
    LaunchRules launch;
    Behaviour behaviour;
    Tuning tuning;
    Engine engine; /* of a serving job, which has no behaviour or tuning */
} Software;

/* What the profile's `recompute: selective` runs again, as a mask of Module. */
unsigned selective_modules(const Software *software);

/* Whether chains of elementwise operators run as single kernels. */
static inline bool software_fuses(const Software *software)
{
    return software->fused_norm || software->compile || software->behaviour.compiled;
}

#endif
