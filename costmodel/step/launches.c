#include "costmodel/step/launches.h"

#include "costmodel/hardware/kernels.h"

#include <math.h>

static double collective_launches(const Graph *graph, int index)
{
    const OverlapWindow *window = &graph->windows[index];
    double launches = 0;
    for (int i = 0; i < window->term_count; i++) {
        const Term *term = &graph->terms[window->first_term + i];
        if (term->kind == TERM_FLOW) {
            launches += term->count;
        } else if (term->kind == TERM_WINDOW) {
            launches += term->count * collective_launches(graph, term->index);
        }
    }
    return launches;
}

/* Only the fused mxfp8 experts let a whole step be captured. Graphs of single modules keep their
 * own activations, so those can be neither recomputed nor offloaded. */
CudaGraphs config_cuda_graphs(const Job *job, const ParallelConfig *config)
{
    if (!job->software.cuda_graphs) {
        return GRAPHS_NONE;
    }
    if (model_has_experts(&job->model) && config->dispatcher == DISPATCH_HYBRIDEP &&
        job->training.precision == PRECISION_MXFP8 && config->offload == OFFLOAD_NONE) {
        return GRAPHS_OF_STEP;
    }
    bool barred =
        config->recompute == RECOMPUTE_FULL || config_offloads(config, OFFLOAD_ACTIVATIONS);
    return barred ? GRAPHS_NONE : GRAPHS_OF_MODULES;
}

double block_launch_s(const Job *job, const ParallelConfig *config, const Graph *graph, int window,
                      const PassCost *cost)
{
    const Software *software = &job->software;
    if (config_cuda_graphs(job, config) != GRAPHS_NONE || software->behaviour.compiled) {
        return 0;
    }
    const Tuning *tuning = &software->tuning;
    double launch_s = cost->kernels * tuning->kernel_launch_s +
                      collective_launches(graph, window) * tuning->collective_launch_s;
    return launch_s * software_ageing(software, tuning->yearly_fusion) +
           graph->windows[window].floor_s;
}

/* Only HybridEP keeps the counts on the device, which lets a graph capture the experts too. */
double expert_launch_s(const Job *job, const ParallelConfig *config, const PassCost *cost)
{
    const Software *software = &job->software;
    if (software->behaviour.compiled || (config->dispatcher == DISPATCH_HYBRIDEP &&
                                         config_cuda_graphs(job, config) != GRAPHS_NONE)) {
        return 0;
    }
    return cost->expert_kernels * software->tuning.expert_launch_s *
           software_ageing(software, software->tuning.yearly_routing);
}

double launch_gaps_s(double compute_s, double launch_s)
{
    return launch_s > 0 ? fmax(0, soft_max(compute_s, launch_s) - fmax(compute_s, launch_s)) : 0;
}
