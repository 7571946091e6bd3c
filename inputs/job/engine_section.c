/* The software of a serving job: an engine's profile. */
#include "costmodel/integers.h"
#include "inputs/job/sections.h"

#define WHOLE(member, largest)                                                                     \
    {                                                                                              \
#member, FIELD_WHOLE, offsetof(Software, engine.member), UNIT_COUNT, 1, largest, true,     \
            NULL                                                                                   \
    }
#define FLAG(key, member)                                                                          \
    {                                                                                              \
        key, FIELD_BOOLEAN, .offset = offsetof(Software, member), .required = true                 \
    }
#define TUNED(key, member, unit, least, most)                                                      \
    {                                                                                              \
        key, FIELD_QUANTITY, offsetof(Software, engine.member), unit, least, most, true, NULL      \
    }

const Field ENGINE_FIELDS[] = {
    {"fraction_of", FIELD_NAME, offsetof(Software, engine.fraction_of), .required = true,
     .names = FRACTION_NAMES},
    {.key = "order", .required = true},
    {"dispatchers", FIELD_NAMES, offsetof(Software, rules.dispatchers), .required = true,
     .names = DISPATCHER_NAMES},
    FLAG("any_placement", rules.any_placement),
    FLAG("mixed_experts", engine.mixed_experts),
    FLAG("tp_with_attention_dp", engine.tp_with_attention_dp),
    TUNED("small_kernel", small_kernel_s, UNIT_SECONDS, 0, 1),
    TUNED("routing_time", routing_s, UNIT_SECONDS, 0, 1),
    TUNED("kernel_launch", launch_s, UNIT_SECONDS, 0, 1),
    TUNED("request_time", request_s, UNIT_SECONDS, 0, 1),

    TUNED("popularity_variance", popularity_variance, UNIT_NONE, 1e-6, 100),
    TUNED("ep_overlap_cost", ep_overlap_cost, UNIT_SHARE, 0, 1),
    TUNED("spread", spread, UNIT_NONE, 1, 10),
    {0},
};

/* The last six are those of a profile that also trains. */
static const Field PROFILE_FIELDS[] = {
    {.key = "base"},
    {"name", FIELD_TEXT, .offset = offsetof(Software, name)},
    TUNED("memory_fraction", memory_fraction, UNIT_SHARE, 0.01, 1),
    WHOLE(prefill_tokens, MAX_SEQUENCE),
    WHOLE(max_requests, 1 << 16),
    {"cuda_graphs", FIELD_BOOLEAN, .offset = offsetof(Software, cuda_graphs)},
    {"ep_overlap", FIELD_BOOLEAN, .offset = offsetof(Software, ep_overlap)},
    {.key = "moe_dispatcher"},
    {.key = "engine", .required = true},
    {.key = "year"},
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
    read_fields(reader, map, PROFILE_FIELDS, software);
    const Node *engine = node_get(map, "engine");
    read_fields(reader, engine, ENGINE_FIELDS, software);
    software->rules.orders[0] = read_order(reader, node_get(engine, "order"));
    if (node_get(map, "year")) {
        software->year = read_whole(reader, node_get(map, "year"), UNIT_NONE, 2017, 2100);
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
