/* Degrees are bounded by the best of their micro-batches, so that one branch waits in the frontier
 * for them all. Only the blocks that use ep differ between the expert degrees under the same
 * dense ones, so the other blocks are worked out once for them all. */
#include "solver/bounds/degree_bounds.h"

#include "costmodel/training/step.h"
#include "solver/bounds/pipelines.h"
#include "solver/bounds/terms.h"
#include "solver/space/feasible.h"

#include <math.h>

/* One micro-batch of some dense degrees, with the blocks that use ep at their least. */
typedef struct {
    int micro_batch;
    int sequence_parallel;
    int micro_batches;
    double block_s[MAX_BLOCKS];
    double busy_s; /* of the mean stage, on its busiest links */
    double bound;
} Size;

typedef struct {
    const Pipelines *pipelines;
    double stragglers;
    Size *of; /* the least bound first */
    int count;
} Sizes;

/* Adds a block's traffic to the mean stage's, and returns its term with the stragglers. */
static BlockTerm add_block(Context *context, const ParallelConfig *config,
                           const PlacementSpaces *spaces, Block block, double stragglers,
                           FlowCost *stage)
{
    BlockTerm term =
        least_block(context, config, spaces, block, block_options(context->job, config, block));
    add_cost(stage, &term.both_passes, context_stack(context)->whole.blocks[block] / config->pp);
    term.both_passes.time_s += stragglers * term.compute_s;
    return term;
}

static double size_bound(const Sizes *sizes, const Size *size, int dp)
{
    double stage_s = rough_pipeline_s(sizes->pipelines, size->micro_batches, size->block_s);
    return larger(stage_s, size->busy_s) / ((double)dp * size->micro_batch);
}

typedef struct {
    Context *context;
    const PlacementSpaces *spaces;
    Sizes sizes;
} Lookahead;

static void note_size(void *visitor, const ParallelConfig *config, Depth depth)
{
    Lookahead *ahead = visitor;
    Context *context = ahead->context;
    Sizes *sizes = &ahead->sizes;
    if (!branch_has_configs(context, config, depth)) {
        return;
    }
    Size size = {.micro_batch = config->micro_batch,
                 .sequence_parallel = config->sequence_parallel,
                 .micro_batches = config_micro_batches(config)};
    FlowCost stage = {0};
    for (Block block = 0; block < context_stack(context)->block_count; block++) {
        size.block_s[block] =
            context_stack(context)->blocks[block].uses_ep
                ? (1 + sizes->stragglers) * least_compute_s(context, config, block)
                : add_block(context, config, ahead->spaces, block, sizes->stragglers, &stage)
                      .both_passes.time_s;
    }
    size.busy_s = busiest_s(&stage);
    size.bound = size_bound(sizes, &size, config->dp);
    sizes->of = buffer_reserve(&context->store, &context->found_sizes,
                               ((size_t)sizes->count + 1) * sizeof size);
    int at = sizes->count++;
    for (; at > 0 && sizes->of[at - 1].bound > size.bound; at--) {
        sizes->of[at] = sizes->of[at - 1];
    }
    sizes->of[at] = size;
}

/* Valid until the next call. */
static Sizes list_sizes(Context *context, const ParallelConfig *config,
                        const PlacementSpaces *spaces)
{
    Lookahead ahead = {context,
                       spaces,
                       {.pipelines = pipelines_of(context, config->pp),
                        .stragglers = straggler_share(context->job, config->devices)}};
    list_children(&(ConfigWalk){context, note_size, &ahead, true}, config, DEPTH_DEGREES);
    return ahead.sizes;
}

/* While ep and etp are open, placeholders stand in that rule out no placement of the dense groups.
 * If the framework fixes the rank order, etp = tp and ep = cp, which every order allows. If it
 * places ranks freely, the experts' nesting would then constrain tp and cp, so both are 1. Returns
 * NULL if there is no placement space. */
static const Sizes *placed_sizes(Context *context, ParallelConfig config)
{
    const int key[] = {config.tp, config.cp, config.pp, config.dp};
    bool added;
    Sizes *sizes =
        hash_find(&context->store, &context->sizes, key, sizeof key, sizeof *sizes, &added);
    if (added && model_has_experts(&context->job->model)) {
        bool ranks_decide = !context->job->software.rules.any_placement;
        config.etp = ranks_decide ? config.tp : 1;
        config.ep = ranks_decide ? config.cp : 1;
    }
    const PlacementSpaces *spaces;
    if (added && find_spaces(context, &config, &spaces)) {
        *sizes = list_sizes(context, &config, spaces);
        sizes->of = store_copy(&context->store, sizes->of, (size_t)sizes->count * sizeof(Size));
    }
    return sizes->pipelines ? sizes : NULL;
}

static void ignore_child(void *visitor, const ParallelConfig *config, Depth depth)
{
    (void)visitor;
    (void)config;
    (void)depth;
}

static double dense_bound(Context *context, const ParallelConfig *config, bool close)
{
    if (close) {
        const Sizes *sizes = placed_sizes(context, *config);
        return !sizes ? INFINITY : sizes->count ? sizes->of[0].bound : 0;
    }
    Sizes sizes = list_sizes(context, config, NULL);
    if (sizes.count == 0) { /* listing them again counts the reasons */
        list_children(&(ConfigWalk){context, ignore_child, NULL, false}, config, DEPTH_DEGREES);
    }
    return sizes.count ? sizes.of[0].bound : INFINITY;
}

static double bound_with_experts(Context *context, ParallelConfig config,
                                 const PlacementSpaces *spaces, const Sizes *sizes, Size size)
{
    config.micro_batch = size.micro_batch;
    config.sequence_parallel = size.sequence_parallel;
    FlowCost stage = {0};
    for (Block block = 0; block < context_stack(context)->block_count; block++) {
        if (context_stack(context)->blocks[block].uses_ep) {
            size.block_s[block] =
                spaces ? add_block(context, &config, spaces, block, sizes->stragglers, &stage)
                             .both_passes.time_s
                       : (1 + sizes->stragglers) * least_routed_s(context, &config, block);
        }
    }
    size.busy_s = larger(size.busy_s, busiest_s(&stage));
    return larger(size.bound, size_bound(sizes, &size, config.dp));
}

static double experts_bound(Context *context, const ParallelConfig *config, bool close)
{
    const Sizes *sizes = placed_sizes(context, *config);
    const PlacementSpaces *spaces = NULL;
    if (!sizes || (close && !find_spaces(context, config, &spaces))) {
        return INFINITY;
    }
    double least = sizes->count ? INFINITY : 0;
    for (int i = 0; i < sizes->count && sizes->of[i].bound < least; i++) {
        least = smaller(least, bound_with_experts(context, *config, spaces, sizes, sizes->of[i]));
    }
    return least;
}

static double rough_micro_batch_bound(Context *context, const ParallelConfig *config)
{
    const Sizes *sizes = placed_sizes(context, *config);
    for (int i = 0; sizes && i < sizes->count; i++) {
        const Size *size = &sizes->of[i];
        if (size->micro_batch == config->micro_batch &&
            size->sequence_parallel == config->sequence_parallel) {
            return model_has_experts(&context->job->model)
                       ? bound_with_experts(context, *config, spaces_for_bounds(context, config),
                                            sizes, *size)
                       : size->bound;
        }
    }
    return 0;
}

static double micro_batch_bound(Context *context, const ParallelConfig *config)
{
    const PlacementSpaces *spaces = spaces_for_bounds(context, config);
    double stragglers = straggler_share(context->job, config->devices);
    double block_s[MAX_BLOCKS];
    double launch_s[MAX_BLOCKS];
    FlowCost stage = {0};
    for (Block block = 0; block < context_stack(context)->block_count; block++) {
        BlockTerm term = add_block(context, config, spaces, block, stragglers, &stage);
        block_s[block] = term.both_passes.time_s;
        launch_s[block] = term.launch_s;
    }
    const double *slower_s =
        host_sets_pace(context_stack(context), block_s, launch_s) ? launch_s : block_s;
    double stage_s =
        least_pipeline(context, config, slower_s, (PipelineExtras){0}).each_micro_batch_s;
    return larger(stage_s, busiest_s(&stage)) / ((double)config->dp * config->micro_batch);
}

double degrees_bound(Context *context, const ParallelConfig *config, Depth depth, bool close)
{
    bool experts = model_has_experts(&context->job->model);
    if (depth == DEPTH_MICRO_BATCH) {
        return close ? micro_batch_bound(context, config)
                     : rough_micro_batch_bound(context, config);
    }
    if (depth == DEPTH_DENSE) { /* without experts it has one child, which is bounded instead */
        return experts ? dense_bound(context, config, close) : 0;
    }
    return experts ? experts_bound(context, config, close) : dense_bound(context, config, close);
}
