#include "planner/report/html/hardware.h"

#include "costmodel/integers.h"

#include <string.h>

static Traffic traffic_on(const Plan *plan, Part axis, int level)
{
    Traffic sum = {.axis = axis, .level = level};
    for (const Traffic *line = plan->traffic; line < plan->traffic + plan->traffic_count; line++) {
        if (line->axis == axis && line->level == level) {
            sum.bytes += line->bytes;
            sum.exposed_s += line->exposed_s;
            sum.hops = int_max(sum.hops, line->hops);
        }
    }
    return sum;
}

int level_lanes(const Cluster *cluster, const Plan *plan, int level, Lane lanes[MAX_LANES])
{
    static const Lane ALL[MAX_LANES] = {
        {.group = GROUP_TP, .axis = PART_TP}, {.group = GROUP_ETP, .axis = PART_TP},
        {.group = GROUP_CP, .axis = PART_CP}, {.group = GROUP_EP, .axis = PART_EP},
        {.group = GROUP_PP, .axis = PART_PP}, {.group = GROUP_DP, .axis = PART_DP}};
    int count = 0;
    for (int i = 0; i < MAX_LANES; i++) {
        Lane lane = ALL[i];
        const Span *span = &plan->spans.of[lane.group];
        lane.members = level <= span->top ? int_max(1, span->level[level].fan) : 1;
        lane.rises = span->top > level;
        if (lane.group != GROUP_ETP) {
            lane.sent = traffic_on(plan, lane.axis, level);
            for (int outer = level + 1; outer < cluster->level_count; outer++) {
                lane.rises |= traffic_on(plan, lane.axis, outer).bytes > 0;
            }
        }
        if (lane.members > 1 || lane.sent.bytes > 0 || lane.rises) {
            lanes[count++] = lane;
        }
    }
    return count;
}

/* A member's position as a mixed-radix number: its digits are the axes in rank order, and their
 * radices `sizes`. The expert groups number the positions of one pipeline stage, etp before ep. */
static long long member_place(const int sizes[GROUP_COUNT], RankOrder order, Group group,
                              int member)
{
    bool dense = (int)group < DENSE_AXES;
    long long stride = 1;
    for (int i = 0; i < DENSE_AXES && order.axis[i] != (dense ? group : GROUP_PP); i++) {
        stride *= sizes[order.axis[i]];
    }
    long long in_stage = (long long)member * (group == GROUP_EP ? sizes[GROUP_ETP] : 1);
    return dense ? member * stride
                 : in_stage % stride + in_stage / stride * stride * sizes[GROUP_PP];
}

bool mark_members(const Cluster *cluster, const Plan *plan, Group group, int level, bool *holds,
                  int count)
{
    /* With factors, a place is a child of this level. Without, it is a rank. */
    const Placement *placement = &plan->placement;
    int tier = level_tier(cluster, level);
    int sizes[GROUP_COUNT];
    for (Group g = 0; g < GROUP_COUNT; g++) {
        sizes[g] = int_max(1, placement->factored ? placement->factors[g].factor[tier]
                                                  : plan->spans.of[g].members);
    }
    int per_child =
        placement->factored ? 1 : grid_domain_devices(cluster, &placement->grid, level - 1);
    memset(holds, 0, (size_t)count * sizeof *holds);
    for (int member = 0; member < sizes[group]; member++) {
        long long child = member_place(sizes, placement->order, group, member) / per_child;
        if (child >= count) {
            return child < placement->grid.extent[tier];
        }
        holds[child] = true;
    }
    return false;
}

Phrase show_lane(const Lane *lane)
{
    const Traffic *sent = &lane->sent;
    Phrase words = phrase("%s", GROUP_NAMES[lane->group]);
    if (lane->members > 1) {
        phrase_add(&words, " ×%s", show_count(lane->members).text);
    } else if (lane->rises) {
        phrase_add(&words, " crosses");
    }
    if (sent->bytes > 0) {
        phrase_add(&words, ": %s per device", show_bytes(sent->bytes).text);
    } else if (lane->group != GROUP_ETP) {
        phrase_add(&words, ": sends nothing here");
    }
    if (sent->hops > 0) {
        phrase_add(&words, ", %d hop%s", sent->hops, plural(sent->hops));
    }
    if (sent->exposed_s > 1e-7) {
        phrase_add(&words, ", %s exposed", show_seconds(sent->exposed_s).text);
    }
    return words;
}
