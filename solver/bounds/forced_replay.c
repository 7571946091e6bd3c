#include "solver/bounds/forced_replay.h"

/* A stage that cannot fit may be given any bound. A large finite one puts its branch last, so that
 * the search opens it only if it finds no plan, and then learns how far it is from fitting. */
#define NEVER_FITS_S 1e9

static double resident_bytes(const Workload *work, const BlockCounts *counts)
{
    StateMemory state = state_memory(work, counts);
    double bytes = state.frees_gradients ? -state.resident.bytes[MEMORY_GRADIENTS] : 0;
    for (MemoryItem item = 0; item <= MEMORY_RUNTIME; item++) {
        bytes += state.resident.bytes[item];
    }
    return bytes;
}

/* Uneven routing evens out over the layers, so a block saves the least among all of its kind. */
void weigh_blocks(const Workload *work, ForcedReplay *forced)
{
    const Job *job = work->job;
    const Stack *stack = forced->stack = workload_stack(work);
    ParallelConfig config = *work->config;
    Workload trial = {job, &config, work->costs, .groups = work->groups};
    double fixed_bytes = resident_bytes(work, &(BlockCounts){0});
    double staying =
        (1 - job_offload_share(job, &config)) * (1 + job->software.tuning.allocator_slack);
    forced->fixed_bytes = fixed_bytes;
    for (Block block = 0; block < stack->block_count; block++) {
        BlockCounts all = {0};
        double count = all.blocks[block] = larger(1, stack->whole.blocks[block]);
        forced->state_bytes[block] = (resident_bytes(work, &all) - fixed_bytes) / count;
        config.recompute = RECOMPUTE_NONE;
        forced->saved_bytes[block] = staying * saved_activation_bytes(&trial, &all) / count;
        config.recompute = RECOMPUTE_SELECTIVE;
        forced->selective_bytes[block] = staying * saved_activation_bytes(&trial, &all) / count;
        forced->selective_s[block] = work->costs->of[block].selective_s;
    }
    forced->most_layer_bytes = greatest_layer_sum(stack, forced->saved_bytes);
    /* The head's stage may share the embedding's table, or hold it for its prediction layers. */
    BlockCounts ends = {0};
    ends.blocks[stack->embedding] = ends.blocks[stack->head] = 1;
    forced->state_bytes[stack->embedding] =
        smaller(forced->state_bytes[stack->embedding],
                resident_bytes(work, &ends) - fixed_bytes - forced->state_bytes[stack->head]);
    /* The loss is taken while every activation is held, unless a compiler lends it room. */
    forced->state_bytes[stack->head] +=
        job->software.behaviour.compiled ? 0 : work->costs->of[stack->head].kept_bytes;
}

void time_replays(const BlockTerm terms[MAX_BLOCKS], ForcedReplay *forced)
{
    const double *bytes = forced->saved_bytes;
    forced->thrifty_count = 0;
    for (Block block = 0; block < forced->stack->block_count; block++) {
        forced->unhidden_s[block] = terms[block].unpaired_s - terms[block].both_passes.time_s;
        forced->replay_s[block] = terms[block].replay_s;
        if (!block_is_in_layers(forced->stack, block) || bytes[block] <= 0) {
            continue;
        }
        int at = forced->thrifty_count++;
        for (; at > 0 && terms[forced->thrifty[at - 1]].replay_s * bytes[block] >
                             terms[block].replay_s * bytes[forced->thrifty[at - 1]];
             at--) {
            forced->thrifty[at] = forced->thrifty[at - 1];
        }
        forced->thrifty[at] = block;
    }
}

/* A lower bound: it may recompute fractions of single blocks, those that free the most bytes per
 * second first, where the real policy takes whole layers. */
Replay forced_replay(const ForcedReplay *forced, const BlockCounts *counts, double in_flight)
{
    const Stack *stack = forced->stack;
    const double *blocks = counts->blocks;
    double room_bytes = (forced->limit_bytes - forced->fixed_bytes -
                         counts_dot(stack, blocks, forced->state_bytes)) /
                        in_flight;
    double excess_bytes = counts_dot(stack, blocks, forced->saved_bytes) - room_bytes;
    if (excess_bytes <= 0) {
        return (Replay){0, 0};
    }
    double layers = excess_bytes / larger(1, forced->most_layer_bytes);
    double full_s = counts_dot(stack, blocks, forced->unhidden_s);
    for (int i = 0; i < forced->thrifty_count && excess_bytes > 0; i++) {
        Block block = forced->thrifty[i];
        double replayed = smaller(blocks[block], excess_bytes / forced->saved_bytes[block]);
        full_s += replayed * forced->replay_s[block];
        excess_bytes -= replayed * forced->saved_bytes[block];
    }
    full_s = excess_bytes > 1 ? NEVER_FITS_S : full_s;
    return counts_dot(stack, blocks, forced->selective_bytes) <= room_bytes
               ? (Replay){smaller(full_s, counts_dot(stack, blocks, forced->selective_s)), 0}
               : (Replay){full_s, layers};
}
