#include "costmodel/serving/estimate.h"

#include "costmodel/integers.h"
#include "costmodel/serving/pools.h"
#include "costmodel/step/ledger.h"

#include <math.h>
#include <stddef.h>

const char *const WAIT_NAMES[] = {"compute",      "hbm",      "link_bandwidth",
                                  "link_latency", "overhead", NULL};

static Phase price_phase(const Instance *instance, const Spans *spans, Batch batch,
                         double iterations)
{
    const Cluster *cluster = &instance->job->cluster;
    Graph graph;
    DeviceTime device;
    graph_init(&graph, cluster);
    int iteration = describe_iteration(instance, batch, &graph, &device);
    graph.ends[graph.end_count++] = (End){0, iteration, iteration};
    FlowCost costs[MAX_FLOWS];
    WindowTime times[MAX_WINDOWS];
    price_flows(cluster, &graph, spans, costs);
    Phase phase = {.time_s = iterations * graph_evaluate(&graph, costs, times),
                   .wait_s = {[WAIT_COMPUTE] = iterations * device.wait_s[WAIT_COMPUTE],
                              [WAIT_HBM] = iterations * device.wait_s[WAIT_HBM]}};
    for (const Term *term = graph.terms; term < graph.terms + graph.term_count; term++) {
        if (term->kind == TERM_FLOW) {
            const Flow *flow = &graph.flows[term->index];
            CollectiveCost cost =
                collective_cost(cluster, &spans->of[flow->group], flow->collective);
            double calls = iterations * term->count * term->exposed;
            double latency_s = fmin(cost.latency_s, cost.time_s);
            phase.wait_s[WAIT_LINK_LATENCY] += calls * latency_s;
            phase.wait_s[WAIT_LINK_BANDWIDTH] += calls * (cost.time_s - latency_s);
        }
    }
    if (times[iteration].duration_s >
        fmax(times[iteration].sum_s, graph.windows[iteration].floor_s)) {
        phase.wait_s[WAIT_LINK_BANDWIDTH] +=
            iterations * (times[iteration].duration_s - times[iteration].sum_s);
    }
    double rest_s = phase.time_s;
    for (Wait wait = 0; wait < WAIT_OVERHEAD; wait++) {
        phase.limit = phase.wait_s[wait] > phase.wait_s[phase.limit] ? wait : phase.limit;
        rest_s -= phase.wait_s[wait];
    }
    phase.wait_s[WAIT_OVERHEAD] = fmax(0, rest_s);
    return phase;
}

/* Everything about the instance that decodes. In an iteration, each of its devices sees every
 * micro-batch, but only its own 1/pp of their layers. */
static void record_instance(const Instance *instance, const Placement *placement, int in_flight,
                            Plan *plan)
{
    const Job *job = instance->job;
    const ParallelConfig *config = &instance->config;
    ServingEstimate *serving = &plan->serving;
    begin_plan(job, config, placement, plan);
    Graph graph;
    Steady steady = describe_steady_state(instance, in_flight, &graph);
    graph.ends[0] = (End){0, steady.tpot, steady.tpot};
    record_step(&job->cluster, &graph, plan);
    for (Traffic *line = plan->traffic; line < plan->traffic + plan->traffic_count; line++) {
        double seen = steady.batch.micro_batches_in_flight /
                      (line->axis == PART_PP ? iteration_sends(config, steady.batch) : config->pp);
        line->bytes *= seen;
        line->calls *= seen;
    }
    record_cuts(&job->cluster, plan);
    serving->requests = ceil_div(in_flight, config->shard);
    Footprint footprint = instance_footprint(instance, serving->requests);
    plan->split = instance->split;
    plan->overlaps.ep = overlaps_dispatch(job, config);
    plan->memory = footprint.memory;
    plan->fits = footprint_fits(&footprint);
    plan->step_range_s[0] = plan->step_s / job->software.engine.spread;
    plan->step_range_s[1] = plan->step_s * job->software.engine.spread;
    serving->tpot_s = plan->step_s;
    serving->memory_limit_bytes = footprint.limit_bytes;
    serving->most_requests = instance_max_requests(instance, MAX_BATCH);
    serving->mixed_share = steady.mixed_share;
    serving->decode = price_phase(instance, &plan->spans, steady.batch, 1);
    if (model_has_experts(&job->model)) {
        serving->experts_read = experts_read(job, config->ep, steady.batch.shared_tokens);
    }
}

/* MFU counts the forward FLOPs of prompts and outputs alike; a prompt needs logits only once. */
static void record_throughput(const Job *job, double tokens_per_s, Plan *plan)
{
    const Serving *serving = &job->serving;
    Model model = job->model;
    model.mtp_layers = 0;
    double tokens = serving->input_tokens + (serving->output_tokens - 1.0);
    double request_flops = tokens * total_flops(model_forward_flops(&model, tokens)) -
                           (serving->input_tokens - 1) * 2.0 * model.hidden * model.vocab;
    double peak = job->cluster.accelerator.peak_flops_per_s[serving_matmul_precision(job)];
    plan->tokens_per_s = tokens_per_s;
    plan->mfu =
        tokens_per_s / serving->output_tokens * request_flops / (plan->config.devices * peak);
    plan->serving.concurrency = plan->config.global_batch;
    plan->serving.meets_limits = within_limits(serving, plan->serving.ttft_s, plan->serving.tpot_s);
}

void estimate_serving_plan(const Job *job, const ParallelConfig *config, const Placement *placement,
                           Plan *plan)
{
    Instance instance = instance_new(job, config, ROLE_BOTH);
    int in_flight = ceil_div(config->global_batch, config_instances(config));
    record_instance(&instance, placement, in_flight, plan);
    Latencies latencies = instance_latencies(&instance, &plan->spans, in_flight);
    plan->serving.ttft_s = latencies.ttft_s;
    Instance swamped = instance;
    swamped.role = ROLE_PREFILL;
    plan->serving.burst_ttft_s =
        fmax(latencies.ttft_s, instance_latencies(&swamped, &plan->spans, in_flight).request_s);
    plan->serving.prefill =
        price_phase(&instance, &plan->spans, lone_prompt(&instance), prompt_iterations(&instance));
    record_throughput(
        job, (double)config->global_batch * job->serving.output_tokens / latencies.request_s, plan);
}

void estimate_disaggregated_plan(const Job *job, const Pool *prefill, const Pool *decode,
                                 Plan *plan)
{
    ServingEstimate *serving = &plan->serving;
    Instance decoder = instance_new(job, &decode->config, ROLE_DECODE);
    Instance prefiller = instance_new(job, &prefill->config, ROLE_PREFILL);
    GroupSizes groups = config_groups(&prefill->config, &job->model);
    Spans spans = placement_spans(&job->cluster, &groups, &prefill->placement);
    int prefilling = prefill->config.micro_batch * prefill->config.shard;
    int decoding = decode->config.micro_batch * decode->config.shard;
    record_instance(&decoder, &decode->placement, decoding, plan);
    serving->transfer = kv_transfer(job, prefill, decode);
    Service service =
        pools_service(job, prefill, instance_latencies(&prefiller, &spans, prefilling), decode,
                      instance_latencies(&decoder, &plan->spans, decoding), &serving->transfer);
    Footprint footprint = instance_footprint(&prefiller, prefill->config.micro_batch);
    plan->config = pools_config(job, prefill, decode, service.concurrency);
    plan->idle_devices = plan->config.devices - pool_devices(prefill) - pool_devices(decode);
    plan->fits &= footprint_fits(&footprint);
    serving->ttft_s = service.ttft_s;
    Latencies burst =
        instance_latencies(&prefiller, &spans, ceil_div(service.concurrency, prefill->instances));
    serving->burst_ttft_s = fmax(service.ttft_s, burst.request_s + serving->transfer.time_s);
    Graph graph;
    Batch prompts = describe_steady_state(&prefiller, prefilling, &graph).batch;
    serving->prefill = price_phase(&prefiller, &spans, prompts, prompt_iterations(&prefiller));
    serving->prefill_pool = *prefill;
    serving->decode_pool = *decode;
    serving->prefill_memory = footprint.memory;
    serving->transfer_load =
        service.tokens_per_s / job->serving.output_tokens / service.transfers_per_s;
    serving->pace = service.pace;
    record_throughput(job, service.tokens_per_s, plan);
}
