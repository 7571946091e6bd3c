#include "costmodel/model/operator.h"

#include <math.h>

/* A query at position i of a run sees min(i, w) keys, which averages w - w^2 / (2 run). In chunks
 * it sees w / 2, or r / 2 among the r tokens after the last whole chunk. */
double window_mean_keys(AttentionWindow window, double run_tokens)
{
    double reach = window.tokens ? fmin(window.tokens, run_tokens) : run_tokens;
    double rest = window.chunked ? fmod(run_tokens, reach) : 0;
    return window.chunked ? (reach - rest * (reach - rest) / run_tokens) / 2
                          : reach - reach * reach / (2 * run_tokens);
}

double expert_imbalance(const Moe *moe, const ParallelConfig *config)
{
    return fmin(moe->imbalance, config->ep);
}

Collective dispatch_all_to_all(const Moe *moe, const ParallelConfig *config, double own_bytes,
                               bool merges)
{
    Collective exchange = {.bytes = own_bytes * moe->top_k * expert_imbalance(moe, config),
                           .op = OP_ALL_TO_ALL};
    if (merges) {
        exchange.copies = (short)moe->top_k;
        exchange.groups = (unsigned char)moe->groups;
        exchange.top_groups = (unsigned char)moe->top_groups;
    }
    return exchange;
}
