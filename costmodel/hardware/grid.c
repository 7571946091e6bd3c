#include "costmodel/hardware/grid.h"

#include "costmodel/integers.h"

#include <string.h>

int grid_domain_devices(const Cluster *cluster, const Grid *grid, int level)
{
    long long devices = 1;
    for (int tier = 0; level >= 0 && tier <= level_tier(cluster, level); tier++) {
        devices *= grid->extent[tier];
    }
    return devices < grid->devices ? (int)devices : grid->devices;
}

SliceShape grid_slice(const Cluster *cluster, const Grid *grid)
{
    SliceShape shape = {{1, 1, 1}};
    for (int d = 0; d < MAX_TORUS_DIMS && d < cluster->torus.dimensions; d++) {
        shape.side[d] = grid->extent[d];
    }
    return shape;
}

/* How many of `children` one domain of the level can hold. A level without a size divides them
 * evenly among its domains, as when a job is spread over two buildings. */
static int domain_capacity(const Cluster *cluster, int level, int children)
{
    int capacity = cluster_level_capacity(cluster, level);
    if (capacity > 0) {
        return capacity;
    }
    for (int outer = level + 1; outer < cluster->level_count; outer++) {
        children = ceil_div(children, int_max(1, cluster_level_capacity(cluster, outer)));
    }
    return children;
}

/* The largest multiple of `step` in [least, most] that divides n, or 0. */
static int largest_divisor(int n, int least, int most, int step)
{
    for (int d = most - most % step; d >= int_max(least, 1); d -= step) {
        if (n % d == 0) {
            return d;
        }
    }
    return 0;
}

/* With `even`, each level uses a number of children that leaves no domain part empty, if that
 * keeps its domains at least half full. */
static bool fill_grid(const Cluster *cluster, int devices, int per_domain, const SliceShape *slice,
                      bool even, Grid *grid)
{
    *grid = (Grid){.devices = devices, .ragged = devices % per_domain != 0, .packed = !even};
    for (int tier = 0; tier < MAX_TIERS; tier++) {
        grid->extent[tier] = slice && tier < cluster->torus.dimensions ? slice->side[tier] : 1;
    }
    if (!slice) {
        grid->extent[0] = per_domain;
    }
    int children = ceil_div(devices, per_domain);
    for (int level = 1; level < cluster->level_count; level++) {
        int used = int_min(children, domain_capacity(cluster, level, children));
        int dividing = even ? largest_divisor(children, ceil_div(used, 2), used, 1) : 0;
        used = dividing ? dividing : used;
        grid->extent[level_tier(cluster, level)] = used;
        grid->ragged |= children % used != 0;
        children = ceil_div(children, used);
    }
    return children == 1;
}

bool grid_packed(const Cluster *cluster, int devices, int per_domain, const SliceShape *slice,
                 Grid *grid)
{
    return fill_grid(cluster, devices, per_domain, slice, false, grid);
}

typedef struct {
    const Job *job;
    int devices;
    Grid *grids;
    int count;
} GridList;

static void add_grids(GridList *list, int per_domain, const SliceShape *slice)
{
    const Cluster *cluster = &list->job->cluster;
    Grid packed;
    if (list->count + 2 > MAX_GRIDS ||
        !grid_packed(cluster, list->devices, per_domain, slice, &packed)) {
        return;
    }
    Grid even;
    bool has_even = packed.ragged &&
                    fill_grid(cluster, list->devices, per_domain, slice, true, &even) &&
                    !even.ragged;
    /* Placements on a torus are always by factors. */
    if (!slice || !packed.ragged) {
        list->grids[list->count++] = packed;
    }
    if (has_even) {
        list->grids[list->count++] = even;
    }
}

static void add_slices(GridList *list, int chips)
{
    const Torus *torus = &list->job->cluster.torus;
    SliceShape shapes[MAX_GRIDS] = {torus->shape};
    bool given = torus->shape.side[0] && slice_chips(torus->shape) == chips;
    int count = given ? 1 : torus_shapes(torus, chips, shapes, MAX_GRIDS);
    for (int i = 0; i < count; i++) {
        add_grids(list, chips, &shapes[i]);
    }
}

/* The slice is as given, or else the largest that divides the job. */
static void add_torus_grids(GridList *list)
{
    const Job *job = list->job;
    int given = job->cluster.levels[0].size;
    int sizes[MAX_DIVISORS];
    for (int i = list_divisors(list->devices, sizes) - 1; i >= 0 && list->count == 0; i--) {
        bool wanted = given == 0 || sizes[i] == int_min(given, list->devices) ||
                      (sizes[i] < given && job_pins(job, KEY_PER_DOMAIN));
        /* Slices smaller than a host are not joined into larger jobs. */
        bool whole_hosts = sizes[i] >= int_min(list->devices, job->cluster.host.devices);
        if (wanted && whole_hosts && job_allows(job, KEY_PER_DOMAIN, sizes[i])) {
            add_slices(list, sizes[i]);
        }
    }
}

/* Tries full domains, and also smaller counts per domain that divide the job. If full domains
 * divide it, those are whole numbers of hosts that leave at most a quarter idle, as 64 of an NVL72.
 * If not, the largest count that does is tried too. */
static void add_switched_grids(GridList *list)
{
    const Job *job = list->job;
    int devices = list->devices;
    int full = int_min(devices, domain_capacity(&job->cluster, 0, devices));
    const Choice *pinned = &job->pins.choices[KEY_PER_DOMAIN];
    for (int i = 0; i < pinned->count; i++) {
        if (int_min(pinned->values[i], devices) <= full) {
            add_grids(list, int_min(pinned->values[i], devices), NULL);
        }
    }
    if (pinned->count > 0) {
        return;
    }
    add_grids(list, full, NULL);
    int host = job->cluster.host.devices;
    int step = host < full && devices % host == 0 ? host : 1;
    /* `devices: {max}` is what the user has, so it also limits the domains. */
    bool up_to = job->devices.min < job->devices.max;
    int least = up_to ? ceil_div(devices, ceil_div(job->devices.max, full)) : ceil_div(full, 2);
    bool divided = devices % full == 0;
    for (int used = largest_divisor(devices, least, full - 1, step);
         used > 0 && full < devices && (!divided || (step > 1 && 4 * used >= 3 * full));
         used = largest_divisor(devices, least, used - 1, step)) {
        add_grids(list, used, NULL);
        divided = true;
    }
}

/* A placement of every dense axis fixes the grid. Returns false if it is not that complete. */
static bool add_pinned_grid(GridList *list)
{
    const Job *job = list->job;
    const Cluster *cluster = &job->cluster;
    Grid grid = {.devices = list->devices};
    double product = 1;
    for (int tier = 0; tier < MAX_TIERS; tier++) {
        double extent = 1;
        for (int axis = 0; axis < DENSE_AXES; axis++) {
            extent *= job->pins.placed[axis] ? job->pins.factors[axis].factor[tier] : 1;
        }
        product *= extent;
        grid.extent[tier] = product <= MAX_DEVICES ? (int)extent : 1;
    }
    if (product != list->devices || !job_pins(job, KEY_PLACEMENT)) {
        return false;
    }
    int per_domain = grid_domain_devices(cluster, &grid, 0);
    bool fits = job_allows(job, KEY_PER_DOMAIN, per_domain);
    for (int level = 0; level < cluster->level_count; level++) {
        int capacity = cluster_level_capacity(cluster, level);
        int used = level ? grid.extent[level_tier(cluster, level)] : per_domain;
        fits &= capacity == 0 || used <= capacity;
    }
    if (cluster->torus.dimensions) {
        const Torus *torus = &cluster->torus;
        SliceShape slice = grid_slice(cluster, &grid);
        bool given = torus->shape.side[0] && per_domain == slice_chips(torus->shape);
        fits &= given ? memcmp(slice.side, torus->shape.side, sizeof slice.side) == 0
                      : torus_offers(torus, slice);
    }
    if (fits) {
        list->grids[list->count++] = grid;
    }
    return true;
}

int job_grids(const Job *job, int devices, Grid grids[MAX_GRIDS])
{
    GridList list = {job, devices, grids, 0};
    if (add_pinned_grid(&list)) {
        return list.count;
    }
    if (job->cluster.torus.dimensions) {
        add_torus_grids(&list);
    } else {
        add_switched_grids(&list);
    }
    return list.count;
}

Job job_on_devices(const Job *job, int devices)
{
    Job fixed = *job;
    fixed.devices = (Range){devices, devices};
    if (job->devices.min == job->devices.max || job->cluster.torus.dimensions ||
        job_pins(job, KEY_PER_DOMAIN)) {
        return fixed;
    }
    Grid grids[MAX_GRIDS];
    Choice *choice = &fixed.pins.choices[KEY_PER_DOMAIN];
    for (int i = 0, count = job_grids(job, devices, grids); i < count; i++) {
        if (choice->count == 0 || !choice_allows(choice, grids[i].extent[0])) {
            choice->values[choice->count++] = grids[i].extent[0];
        }
    }
    return fixed;
}

Job job_at_size(const Job *job, const ParallelConfig *config)
{
    Job sized = job_on_devices(job, config->devices);
    sized.training.global_batch = (Range){config->global_batch, config->global_batch};
    return sized;
}
