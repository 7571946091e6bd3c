/* An instance in a steady state, under continuous batching: each request that ends is replaced by
 * a new one, whose prompt joins the passes that decode the others. */
#ifndef COSTMODEL_SERVING_BATCHING_H
#define COSTMODEL_SERVING_BATCHING_H

#include "costmodel/serving/pass.h"

/* The windows of an instance's graph, and what went into them. */
typedef struct {
    int ttft;
    int tpot;
    int request;        /* from its arrival to its last token, on this instance; the graph's end */
    Batch batch;        /* of a decode pass; on a prefill instance, of its own */
    double mixed_share; /* of the iterations, which also carry prompts */
} Steady;

/* For `in_flight` requests on the instance. Where it plays both roles, the job's limits become the
 * graph's ceilings. */
Steady describe_steady_state(const Instance *instance, int in_flight, Graph *graph);

/* One prompt on an otherwise idle instance: its batch, and the iterations that it takes. */
Batch lone_prompt(const Instance *instance);
double prompt_iterations(const Instance *instance);

/* The prompts that one attention group of a prefill instance can work on at once. */
int most_prompts(const Instance *instance);

/* The greater of ttft and tpot, each over its limit; 0 without limits. */
double latency_overrun(const Serving *serving, double ttft_s, double tpot_s);

bool within_limits(const Serving *serving, double ttft_s, double tpot_s);

#endif
