/* The software of a serving job: an engine's profile. */
#include "costmodel/integers.h"
#include "inputs/job/key_rows.h"

#define ENGINE(member) #member, IN(Software, engine.member)

const Field ENGINE_FIELDS[] = {
    {ENGINE(fraction_of), ONE_OF(FRACTION_NAMES), REQUIRED},
    {"order", FORM("order"), REQUIRED},
    {"dispatchers", IN(Software, rules.dispatchers), SOME_OF(DISPATCHER_NAMES), REQUIRED},
    {"any_placement", IN(Software, rules.any_placement), BOOLEAN, REQUIRED},
    {ENGINE(mixed_experts), BOOLEAN, REQUIRED},
    {ENGINE(tp_with_attention_dp), BOOLEAN, REQUIRED},
    {"small_kernel", IN(Software, engine.small_kernel_s), SECONDS(0, 1), REQUIRED},
    {"routing_time", IN(Software, engine.routing_s), SECONDS(0, 1), REQUIRED},
    {"kernel_launch", IN(Software, engine.launch_s), SECONDS(0, 1), REQUIRED},
    {"request_time", IN(Software, engine.request_s), SECONDS(0, 1), REQUIRED},
    {ENGINE(popularity_variance), NUMBER(1e-6, 100), REQUIRED},
    {ENGINE(ep_overlap_cost), SHARE(0, 1), REQUIRED},
    {ENGINE(spread), NUMBER(1, 10), REQUIRED},
    {0},
};

/* A key that stands alone is described in SOFTWARE_FIELDS. */
const Field SERVING_SOFTWARE_FIELDS[] = {
    {.key = "base"},
    {KEY(Software, name), TEXT},
    {ENGINE(memory_fraction), SHARE(0.01, 1), REQUIRED, .about = "Serving: the engine's share."},
    {ENGINE(prefill_tokens), COUNT(MAX_SEQUENCE), REQUIRED},
    {ENGINE(max_requests), COUNT(1 << 16), REQUIRED},
    {KEY(Software, cuda_graphs), BOOLEAN},
    {KEY(Software, ep_overlap), BOOLEAN},
    {.key = "moe_dispatcher"},
    {"engine", IN_WHOLE_STRUCT, MAPPING(ENGINE_FIELDS), REQUIRED},
    {KEY(Software, year), WHOLE(2017, 2100)},
    {.key = "newest_year"},
    {.key = "since"},
    {.key = "rules"},
    {.key = "behaviour"},
    {.key = "tuning"},
    {0},
};

void read_engine(Reader *reader, const Node *map, Job *job)
{
    Software *software = &job->software;
    *software = (Software){.flash_attention = true,
                           .cuda_graphs = true,
                           .rules = {.tp_over_kv_heads = true, .order_count = 1}};
    read_fields(reader, map, SERVING_SOFTWARE_FIELDS, software);
    software->rules.orders[0] = read_order(reader, node_get(node_get(map, "engine"), "order"));
    if (node_get(map, "year")) {
        reader_warn(reader, node_get(map, "year")->origin, "software.year",
                    "has no effect on a serving engine");
    }
    /* DeepEP and its kin drive the NIC from their kernels. */
    const Node *named = node_get(map, "moe_dispatcher");
    unsigned runs_here = job->cluster.device_rdma ? ~0U : (1U << DISPATCH_DEEPEP) - 1;
    software->searched_dispatchers =
        named ? 1U << read_name(reader, named, DISPATCHER_NAMES, software->rules.dispatchers)
              : software->rules.dispatchers & runs_here;
}
