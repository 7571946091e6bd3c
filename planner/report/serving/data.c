
#include "planner/report/plan/json_plan.h"

static json_t *json_degrees(const ParallelConfig *config, int dp)
{
    json_t *layout = json_pack("{s:i, s:i, s:i, s:i, s:i}", "tp", config->tp, "pp", config->pp,
                               "dp", dp, "ep", config->ep, "etp", config->etp);
    if (config->shard > 1) {
        json_put(&layout, "moe_dispatcher", json_string(DISPATCHER_NAMES[config->dispatcher]));
    }
    return layout;
}

json_t *json_serving_degrees(const Job *job, const Plan *plan)
{
    json_t *layout = json_degrees(&plan->config, plan->config.dp);
    json_put(&layout, "cp", json_integer(1));
    if (job->serving.disaggregated) {
        const Pool *pool = &plan->serving.prefill_pool;
        json_t *prefill = json_degrees(&pool->config, pool->instances * pool->config.shard);
        json_put(&prefill, "micro_batch", json_integer(pool->config.micro_batch));
        json_put(&layout, "micro_batch", json_integer(plan->serving.requests));
        json_put(&layout, "prefill", prefill);
    }
    return layout;
}

static json_t *json_phase(const Phase *phase)
{
    json_t *object =
        json_pack("{s:f, s:s}", "time_s", phase->time_s, "limit", WAIT_NAMES[phase->limit]);
    for (Wait wait = 0; wait < WAIT_COUNT; wait++) {
        json_put(&object, phrase("%s_s", WAIT_NAMES[wait]).text, json_real(phase->wait_s[wait]));
    }
    return object;
}

static json_t *json_pool(const Pool *pool, const Memory *memory)
{
    return json_pack("{s:i, s:i, s:o}", "instances", pool->instances, "devices",
                     pool->instances * pool->config.devices, "peak_bytes",
                     json_count(memory->peak_bytes));
}

void put_json_serving_plan(json_t **object, const Job *job, const Plan *plan)
{
    const ServingEstimate *serving = &plan->serving;
    const KvTransfer *transfer = &serving->transfer;
    json_put(object, "concurrency", json_integer(serving->concurrency));
    json_put(object, "ttft_s", json_real(serving->ttft_s));
    json_put(object, "burst_ttft_s", json_real(serving->burst_ttft_s));
    json_put(object, "tpot_s", json_real(serving->tpot_s));
    json_put(object, "tokens_per_s_per_device", json_real(plan_device_tokens_per_s(plan)));
    json_put(object, "tokens_per_s_per_user", json_real(1 / serving->tpot_s));
    json_put(object, "meets_limits", json_boolean(serving->meets_limits));
    json_put(object, "replicas", json_integer(config_instances(&plan->config)));
    json_put(object, "attention_dp", json_integer(plan->config.shard));
    json_put(object, "requests_per_group", json_integer(serving->requests));
    json_put(object, "max_requests_per_group", json_integer(serving->most_requests));
    json_put(object, "experts_read", json_real(serving->experts_read));
    json_put(object, "phases",
             json_pack("{s:o, s:o}", "prefill", json_phase(&serving->prefill), "decode",
                       json_phase(&serving->decode)));
    if (job->serving.disaggregated) {
        json_put(object, "pools",
                 json_pack("{s:o, s:o, s:s}", "prefill",
                           json_pool(&serving->prefill_pool, &serving->prefill_memory), "decode",
                           json_pool(&serving->decode_pool, &plan->memory), "pace",
                           PACE_NAMES[serving->pace]));
        json_put(object, "kv_transfer",
                 json_pack("{s:s, s:f, s:f}", "level", job->cluster.levels[transfer->level].name,
                           "bytes", transfer->bytes, "time_s", transfer->time_s));
    }
}

static json_t *json_front(const Front *front)
{
    json_t *points = json_array();
    for (const FrontPoint *point = front->points; point < front->points + front->count; point++) {
        json_append(&points,
                    json_pack("{s:f, s:f, s:f, s:f, s:i, s:i, s:b, s:o}", "tokens_per_s_per_user",
                              1 / point->tpot_s, "tokens_per_s_per_device", 1 / point->device_s,
                              "ttft_s", point->ttft_s, "tpot_s", point->tpot_s, "concurrency",
                              point->config.global_batch, "devices", point->config.devices,
                              "meets_limits", point->meets_limits, "layout",
                              json_degrees(&point->config, point->config.dp)));
    }
    return points;
}

void put_json_serving_report(json_t **root, const Report *report)
{
    const Serving *serving = &report->job->serving;
    const ServingFindings *findings = &report->serving;
    json_put(root, "serving",
             json_pack("{s:i, s:i, s:s, s:s, s:f}", "input_tokens", serving->input_tokens,
                       "output_tokens", serving->output_tokens, "precision",
                       PRECISION_NAMES[serving->precision], "kv_precision",
                       PRECISION_NAMES[serving->kv_precision], "memory_fraction",
                       report->job->software.engine.memory_fraction));
    json_put(root, "front", json_front(&findings->front));
    if (findings->other_way.tried) {
        Job other = *report->job;
        other.serving.disaggregated = !serving->disaggregated;
        json_put(root, serving->disaggregated ? "together" : "disaggregated",
                 findings->other_way.found
                     ? json_plan(&other, &findings->other_way.plan, &findings->other_way_run, 1)
                     : json_null());
    }
}
