/* Routing in training: the busiest expert rank's share of the tokens, and the cost of sorting
 * them. */
#include "costmodel/step/tally.h"

#include <math.h>

/* Tokens on one subject pick the same experts, so a batch's routing amounts to only `routing_draws`
 * independent draws of k experts among E. Chance among a rank's own N picks comes on top. The
 * busiest of ep ranks lies sqrt(2 ln ep) deviations above the mean:
 *
 *     load = 1 + sqrt(2 ln ep x (1 - 1/ep) x (ep x (1/k - 1/E) / routing_draws + 1 / N)) */
double expert_load(const Job *job, const ParallelConfig *config)
{
    const Moe *moe = &job->model.moe;
    if (moe->capacity_factor > 0) {
        return moe->capacity_factor;
    }
    if (moe->imbalance > 0 || config->ep == 1 || moe->experts == 0) {
        return expert_imbalance(moe, config);
    }
    double ep = config->ep;
    double tokens = device_tokens(job, config) / config->tp * config->etp * moe->top_k;
    double variance =
        ep * (1.0 / moe->top_k - 1.0 / moe->experts) / job->software.tuning.routing_draws +
        1 / tokens;
    double most = fmin(ep, (double)moe->experts / moe->top_k); /* every token picks every expert */
    return fmin(most, 1 + sqrt(2 * log(ep) * (1 - 1 / ep) * variance));
}

/* A fifth over the load that chance alone gives. */
double imbalance_to_spare(double least, double load)
{
    return fmax(least, 1.2 * load);
}

/* A compiled program has fixed shapes. Unless experts are padded, its tensors have room for the
 * worst case, in which every token of the group picks as many of this rank's experts as it can. */
double routed_rows(const Job *job, const Emitter *emitter)
{
    const Moe *moe = &job->model.moe;
    if (moe->experts == 0 || moe->capacity_factor > 0) {
        return 1;
    }
    double worst = fmin(emitter->config->ep, (double)moe->experts / moe->top_k);
    if (!job->software.behaviour.compiled) {
        worst = job->spare_imbalance > 0
                    ? fmin(worst, imbalance_to_spare(job->spare_imbalance, emitter->expert_load))
                    : 0;
    }
    return fmax(1, worst / emitter->expert_load);
}

/* A compiled program fills padded experts by a matmul with a one-hot mask, which has a column for
 * each of a sequence's places in the experts, and empties them by another. Going back, only the
 * second needs its mask's gradient. */
static double add_masked_routing(Tally *t, const Operator *op)
{
    const Job *job = t->job;
    const Moe *moe = &job->model.moe;
    double tokens = t->emitter->router_tokens;
    double places = (double)job->training.sequence * moe->top_k * moe->capacity_factor;
    Matmul matmul = {tokens, op->inputs, places, 1, PRECISION_BF16, ACTIVATION_BYTES};
    double matmul_s = training_matmul_s(job, matmul, false);
    double mask_bytes = 2 * tokens * places * ACTIVATION_BYTES;
    t->cost.pass[PASS_FORWARD].other_s += 2 * matmul_s;
    t->cost.pass[PASS_BACKWARD].other_s += 3 * matmul_s;
    t->last_matmul.other_s += matmul_s;
    save(t, op->modules, mask_bytes);
    return 2 * matmul_s + add_elementwise(t, mask_bytes, mask_bytes, 4);
}

/* Those that a device picks its rows from, and sums its results into. */
static double unsorted_tokens(const Tally *t)
{
    bool gathers = t->emitter->config->dispatcher == DISPATCH_ALL_GATHER;
    return gathers ? t->emitter->pooled_tokens : t->emitter->router_tokens;
}

/* Fused kernels weigh an expert's activation by its router's score. Plain operators weigh its
 * output, and so save that: in fp32 where the framework sums in fp32. */
static void save_routed_tensors(Tally *t, const Operator *op, double rows)
{
    const Software *software = &t->job->software;
    double row_bytes = op->inputs * ACTIVATION_BYTES;
    bool wide = software->behaviour.fp32_routing && !software->compile;
    double outputs = software->fused_permute ? 0 : wide ? 2 : 1;
    save(t, op->modules, outputs * rows * row_bytes);
    /* The router's fp32 copy of its input replaces the norm's output, and is twice as large. */
    save(t, MODULE_BIT(MOE) | MODULE_BIT(ROUTED),
         software->behaviour.fp32_routing ? t->emitter->router_tokens * row_bytes : 0);
    t->cost.working_bytes += (wide ? 6 : 2) * row_bytes * fmax(rows, unsorted_tokens(t));
}

/* A plain dispatcher sorts tokens twice, by rank and then by local expert, where DeepEP and
 * HybridEP do so once, in fused kernels. Rows come from scattered places, which costs as much as
 * `routing_row` more bytes each. Top-k, the balance loss, counts and index maps are a dozen small
 * kernels. Unless the experts are padded, the host then waits to read the counts. */
double add_sort(Tally *t, const Operator *op)
{
    const Software *software = &t->job->software;
    const Tuning *tuning = &software->tuning;
    const ParallelConfig *config = t->emitter->config;
    const Moe *moe = &t->job->model.moe;
    double rows = op->tokens * t->routed_rows;
    save_routed_tensors(t, op, rows);
    if (software->behaviour.compiled && moe->capacity_factor > 0) {
        return add_masked_routing(t, op);
    }
    bool plain = config->dispatcher == DISPATCH_ALL_TO_ALL;
    bool twice = plain && config->ep * config->etp > 1 && moe->experts > config->ep;
    bool fused = software->fused_permute || software->compile || software->behaviour.compiled ||
                 config->dispatcher >= DISPATCH_DEEPEP;
    double passes = tuning->routing_passes * (fused ? 1 : tuning->unfused_routing);
    double row_bytes = passes * op->inputs * ACTIVATION_BYTES;
    double bytes = 2 * row_bytes * (unsorted_tokens(t) + rows * (twice ? 3 : 1)) +
                   tuning->routing_row_bytes * op->tokens;
    double kernels = 12 + (twice ? 4 : 2);
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        t->cost.pass[pass].routings += 1;
        t->cost.pass[pass].kernels -= kernels; /* `routing_launch` covers them */
    }
    t->cost.pass[PASS_FORWARD].host_syncs +=
        !software->behaviour.compiled && !(plain && moe->capacity_factor > 0);
    add_bytes(t, PASS_BACKWARD, bytes, kernels);
    return add_bytes(t, PASS_FORWARD, bytes, kernels);
}
