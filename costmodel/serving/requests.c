#include "costmodel/serving/requests.h"

#include "costmodel/rounding.h"

#include <math.h>

/* The fewest deviations of a random load that there is room for. */
#define LEAST_HEADROOM 2.0

double prefilled_tokens(const Serving *serving)
{
    return fmax(1, serving->input_tokens * (1 - serving->cached_share));
}

double prompt_pieces(const Job *job)
{
    return units_to_hold(prefilled_tokens(&job->serving) / job->software.engine.prefill_tokens);
}

double prompt_piece_tokens(const Job *job)
{
    return prefilled_tokens(&job->serving) / prompt_pieces(job);
}

double pieces_per_pass(const Job *job)
{
    return units_within(job->software.engine.prefill_tokens / prompt_piece_tokens(job));
}

/* 1 + a + a^2 + ... + a^k, unless the answer ends first. */
double tokens_per_pass(const Serving *serving)
{
    double tokens = 1;
    for (int guess = 0; guess < serving->draft.tokens; guess++) {
        tokens = 1 + serving->draft.acceptance * tokens;
    }
    return fmin(tokens, fmax(1, serving->output_tokens - 1));
}

double decode_passes(const Serving *serving)
{
    return (serving->output_tokens - 1) / tokens_per_pass(serving);
}

/* Long answers stay longer, so those in flight are 1 + spread^2 times as long as the mean. */
double mean_context_tokens(const Serving *serving)
{
    double spread = serving->length_spread;
    return serving->input_tokens + serving->output_tokens * (1 + spread * spread) / 2;
}

/* Their number is Poisson's, so the variance of their lengths' sum is requests x (1 + spread^2). */
double peak_requests(const Serving *serving, double requests)
{
    if (!arrives_at_random(serving)) {
        return requests;
    }
    double deviations = fmax(LEAST_HEADROOM, normal_quantile(serving->percentile));
    return fmax(1, requests + deviations * sqrt(requests) * hypot(1, serving->length_spread));
}

double normal_quantile(double share)
{
    return 4.91 * (pow(share, 0.14) - pow(1 - share, 0.14));
}

double length_quantile(const Serving *serving, double share)
{
    double log_variance = log1p(serving->length_spread * serving->length_spread);
    return exp(normal_quantile(share) * sqrt(log_variance) - log_variance / 2);
}
