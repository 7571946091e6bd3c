/* The cost model as a shared library for fit.py, which changes constants in place and prices the
 * same measurements thousands of times. pricer.py declares these functions to Python. */
#include "costmodel/hardware/kernels.h"
#include "costmodel/run/reprice.h"
#include "costmodel/training/step.h"
#include "inputs/job/job_file.h"
#include "inputs/job/sections.h"
#include "inputs/syntax/names.h"
#include "solver/nearest.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A job, and the layout that `eval` last chose for it. */
typedef struct {
    Job job;
    Plan plan;
    Stages stages;
    bool chosen;
} Case;

/* Returns NULL, and says why, if the job is refused. The case lasts until the process ends. */
Case *pricer_open(const char *text, bool hardware_only)
{
    Case *c = calloc(1, sizeof *c);
    Notes notes = {0};
    if (c &&
        !(hardware_only ? read_hardware : read_job)(&(JobSource){.text = text}, &c->job, &notes)) {
        fprintf(stderr, "%s\n", notes.error);
        free(c);
        return NULL;
    }
    return c;
}

/* The constant under `key` of "tuning", "engine" or "kernels", or of a level's "links". */
double *pricer_constant(Case *c, const char *section, int level, const char *key)
{
    static const char *const sections[] = {"tuning", "engine", "kernels", "links", NULL};
    const Field *const tables[] = {TUNING_FIELDS, ENGINE_FIELDS, KERNEL_FIELDS, LINK_FIELDS};
    void *const owners[] = {&c->job.software.tuning, &c->job.software,
                            &c->job.cluster.accelerator.kernels, &c->job.cluster.levels[level]};
    int which = name_index(sections, section);
    void *owner = owners[which];
    for (const Field *field = tables[which]; field->key; field++) {
        if (strcmp(field->key, key) == 0) {
            return (double *)(void *)((char *)owner + field->offset);
        }
    }
    return NULL;
}

/* Adds to each, since an outer level's latency follows the one below by a fixed step. */
void pricer_shift(double *const *constants, int count, double change)
{
    for (int i = 0; i < count; i++) {
        *constants[i] += change;
    }
}

/* Fills what the job leaves open, as `eval` does. Writes the step, whether it fits, and the bytes
 * of tensors, of reserved memory and at the peak; or NaNs. */
void pricer_choose(Case *c, double figures[5])
{
    SearchResult result;
    c->chosen =
        search_nearest_fit(&c->job, &(SearchOptions){.framework_defaults = true}, &result) &&
        result.plan_count > 0;
    if (c->chosen) {
        c->plan = result.plans[0];
    }
    if (c->chosen && !job_serves(&c->job)) {
        BlockWeights weights = block_weights(&c->job);
        stages_of(&c->job, &weights, &c->plan.config, &c->stages);
    }
    const Memory *memory = &c->plan.memory;
    const double values[] = {c->plan.step_s, c->plan.fits, memory->tensors_bytes,
                             memory->reserved_bytes, memory->peak_bytes};
    for (int i = 0; i < 5; i++) {
        figures[i] = c->chosen ? values[i] : NAN;
    }
    search_result_free(&result);
}

/* The step of each case's chosen layout, under the constants as they are now. */
void pricer_steps(Case *const *cases, int count, double *step_s)
{
    for (int i = 0; i < count; i++) {
        const Case *c = cases[i];
        step_s[i] = NAN;
        if (c->chosen && job_serves(&c->job)) {
            step_s[i] = repriced_step_s(&c->job, &c->plan);
        } else if (c->chosen) {
            BlockCosts costs = block_costs(&c->job, &c->plan.config);
            Workload work = {&c->job, &c->plan.config, &costs, &c->stages,
                             config_groups(&c->plan.config, &c->job.model)};
            Graph graph;
            FlowCost flows[MAX_FLOWS];
            WindowTime times[MAX_WINDOWS];
            describe_step(&work, &graph);
            price_flows(&c->job.cluster, &graph, &c->plan.spans, flows);
            step_s[i] = graph_evaluate(&graph, flows, times);
        }
    }
}

double pricer_matmul_s(const Case *c, double m, double n, double k, const char *precision)
{
    Matmul matmul = {
        m, n, k, 1, (Precision)name_index(PRECISION_NAMES, precision), ACTIVATION_BYTES};
    return matmul_s(&c->job.cluster.accelerator, matmul);
}

double pricer_attention_s(const Case *c, double heads, double queries, double keys, double head_dim,
                          bool backward)
{
    Attention attention = {heads, queries, keys, head_dim, head_dim};
    return (backward ? attention_backward_s : attention_forward_s)(&c->job.cluster.accelerator,
                                                                   attention);
}

double pricer_elementwise_s(const Case *c, double bytes)
{
    return elementwise_s(&c->job.cluster.accelerator, bytes, 0);
}

/* Over all the case's devices. `copies` is as in Collective. */
double pricer_collective_s(const Case *c, const char *op, double bytes, int copies)
{
    const Cluster *cluster = &c->job.cluster;
    Grid grids[MAX_GRIDS];
    job_grids(&c->job, c->job.devices.max, grids);
    Span span = span_of_ranks(cluster, &grids[0], (Run){1, c->job.devices.max}, (Run){1, 1});
    Collective collective = {
        .bytes = bytes, .op = (Op)name_index(OP_NAMES, op), .copies = (short)copies};
    return collective_cost(cluster, &span, collective).time_s;
}
