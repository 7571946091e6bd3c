/* Which slots the ranks of each group pass through. */
#include "costmodel/hardware/host_map.h"

#include "costmodel/integers.h"

int cluster_first_host_level(const Cluster *cluster)
{
    int level = 0;
    for (long long devices = cluster->levels[0].size;
         devices > 0 && devices <= cluster->host.devices && level < cluster->level_count - 1;) {
        devices *= cluster->levels[++level].size;
    }
    return level;
}

RankMap rank_map(const Job *job, const ParallelConfig *config, const Placement *placement)
{
    const Cluster *cluster = &job->cluster;
    RankMap map = {.sizes = config_groups(config, &job->model),
                   .order = placement->order,
                   .devices = config->devices,
                   .first_level = cluster_first_host_level(cluster)};
    int used = 1;
    int inner_domains = cluster->host.devices;
    for (int level = 0; level < map.first_level; level++) {
        used *= level == 0 ? placement->grid.extent[0] : cluster->levels[level].size;
        map.per_domain[level] = used;
        inner_domains /= cluster->levels[level].size;
    }
    map.per_host = used * inner_domains;
    map.slots = ceil_div(map.devices, map.per_host);
    return map;
}

/* A rank's index in the numbering that leaves out the gap's axes. */
static int index_of_rank(Run gap, int rank)
{
    return rank % gap.stride + rank / (gap.stride * gap.count) * gap.stride;
}

static int offset_of_index(Run gap, int index)
{
    return index % gap.stride + index / gap.stride * gap.stride * gap.count;
}

/* One group's progress through the children of a level that lie inside hosts. */
typedef struct {
    int child;
    int members;  /* in that child */
    int fan;      /* children so far in its domain */
    int children; /* and in all */
} Progress;

/* Counts the rank on each level whose children lie inside hosts. Returns whether it opens a new
 * child of first_level. */
static bool count_rank(const RankMap *map, int rank, Progress progress[MAX_LEVELS], Span *span)
{
    bool opens = false;
    for (int level = 0; level <= map->first_level; level++) {
        Progress *here = &progress[level];
        LevelSpan *figures = &span->level[level];
        int child = level == 0 ? rank : rank / map->per_domain[level - 1];
        opens = here->children == 0 || child != here->child;
        if (opens && here->children > 0) {
            figures->inside = int_min(figures->inside, here->members);
        }
        if (opens && level < map->first_level) {
            bool same_domain = rank / map->per_domain[level] == progress[level + 1].child;
            here->fan = same_domain ? here->fan + 1 : 1;
            figures->fan = int_max(figures->fan, here->fan);
        }
        here->child = child;
        here->members = opens ? 1 : here->members + 1;
        here->children += opens;
        figures->children = int_max(figures->children, here->children);
    }
    return opens;
}

/* Writes the visits of the group that starts at `first`, and returns their number. */
static int walk_group(const RankMap *map, GroupRanks ranks, int first, Visit *visits, Span *span)
{
    Progress progress[MAX_LEVELS] = {0};
    int index = index_of_rank(ranks.gap, first);
    int base = first - offset_of_index(ranks.gap, index);
    int count = 0;
    for (int member = 0; member < ranks.run.count; member++) {
        int rank = base + offset_of_index(ranks.gap, index + member * ranks.run.stride);
        if (count == 0 || visits[count - 1].slot != rank / map->per_host) {
            visits[count++] = (Visit){.slot = rank / map->per_host};
        }
        visits[count - 1].members++;
        visits[count - 1].children += count_rank(map, rank, progress, span);
        visits[count - 1].last = member == ranks.run.count - 1;
    }
    for (int level = 0; level <= map->first_level; level++) {
        span->level[level].inside = int_min(span->level[level].inside, progress[level].members);
    }
    return count;
}

/* For a group within one host, the slot makes no difference. */
static bool same_visits(const Visit *a, const Visit *b, int count)
{
    bool alike = true;
    for (int i = 0; i < count && alike; i++) {
        alike = (a[i].slot == b[i].slot || count == 1) && a[i].members == b[i].members &&
                a[i].children == b[i].children;
    }
    return alike;
}

Route route_of(const RankMap *map, Group group, Visit *visits)
{
    GroupRanks ranks = group_ranks(&map->sizes, map->order, group);
    Route route = {
        .in_host.members = ranks.run.count, .in_rank_order = group == GROUP_PP, .visits = visits};
    if (ranks.run.count == 1) {
        return route;
    }
    for (int level = 0; level <= map->first_level; level++) {
        route.in_host.level[level] = (LevelSpan){ranks.run.count, 1, 1, 1};
    }
    for (int rank = 0, previous = 0; rank < map->devices; rank++) {
        if (index_of_rank(ranks.gap, rank) / ranks.run.stride % ranks.run.count == 0) {
            Visit *next = visits + route.visit_count;
            int count = walk_group(map, ranks, rank, next, &route.in_host);
            route.visit_count +=
                count == previous && same_visits(next, next - count, count) ? 0 : count;
            previous = count;
        }
    }
    return route;
}
