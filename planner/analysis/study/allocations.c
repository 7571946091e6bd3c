#include "planner/analysis/study/allocations.h"

#include "costmodel/hardware/grid.h"
#include "costmodel/integers.h"

#include <math.h>

static int largest_slice(const Cluster *cluster)
{
    const Torus *torus = &cluster->torus;
    int chips = torus->block_side ? torus->max_chips : 1;
    for (int i = 0; i < torus->listed_count; i++) {
        chips = int_max(chips, slice_chips(torus->listed[i]));
    }
    return cluster->levels[0].size ? cluster->levels[0].size : chips;
}

/* Whole nodes or racks, or whole hosts within one. On a torus, one slice that is on offer, or
 * several that are each at least half the largest. */
bool is_real_allocation(const Job *job, int devices)
{
    const Cluster *cluster = &job->cluster;
    if (cluster->torus.dimensions == 0) {
        int domain = cluster->levels[0].size;
        int unit = domain > 0 && devices >= domain ? domain : int_max(1, cluster->host.devices);
        return devices % unit == 0 && devices <= cluster_capacity(cluster);
    }
    Grid grids[MAX_GRIDS];
    int slice = job_grids(job, devices, grids) ? grid_domain_devices(cluster, grids, 0) : 0;
    return slice == devices || 2 * slice >= largest_slice(cluster);
}

/* No real cluster has a wider gap between two allocations, so the search stops there. */
enum { WIDEST_GAP = 1 << 14 };

static int first_allocation(const Job *job, int from, int step)
{
    int capacity = cluster_capacity(&job->cluster);
    for (int devices = from, tries = 0; devices > 0 && devices <= capacity && tries < WIDEST_GAP;
         devices += step, tries++) {
        if (is_real_allocation(job, devices)) {
            return devices;
        }
    }
    return 0;
}

int allocation_below(const Job *job, double devices)
{
    return first_allocation(job, (int)fmin(devices, cluster_capacity(&job->cluster)), -1);
}

int allocation_above(const Job *job, double devices)
{
    return devices > MAX_DEVICES ? 0 : first_allocation(job, (int)fmax(1, ceil(devices)), 1);
}

int nearest_allocation(const Job *job, double devices)
{
    int below = allocation_below(job, devices);
    int above = allocation_above(job, devices);
    return above && (!below || above / devices < devices / below) ? above : below;
}
