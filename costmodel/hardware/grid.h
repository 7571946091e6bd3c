/* A grid: how many devices a job uses in each domain of each tier. */
#ifndef COSTMODEL_HARDWARE_GRID_H
#define COSTMODEL_HARDWARE_GRID_H

#include "costmodel/job.h"

typedef struct {
    int devices;
    int extent[MAX_TIERS]; /* children in use in one domain, or a side of the slice */
    /* The extents multiply to more than `devices`: the last domain of some level is part
     * empty, so no placement by factors exists. */
    bool ragged;
    bool packed; /* above the innermost level, each domain is filled before the next */
} Grid;

enum { MAX_GRIDS = 32 };

/* Devices in use in one full domain of the level. */
int grid_domain_devices(const Cluster *cluster, const Grid *grid, int level);

SliceShape grid_slice(const Cluster *cluster, const Grid *grid);

/* Fills each domain before the next, with `per_domain` devices in the innermost. On a torus that
 * is the slice, and `slice` its shape. Returns false if the cluster cannot hold the devices. */
bool grid_packed(const Cluster *cluster, int devices, int per_domain, const SliceShape *slice,
                 Grid *grid);

/* Writes the grids that the job can choose from, and returns their number. */
int job_grids(const Job *job, int devices, Grid grids[MAX_GRIDS]);

/* The job fixed to one device count of its range, within the domains that the range offers. */
Job job_on_devices(const Job *job, int devices);

/* The same on the config's devices, and with its batch. */
Job job_at_size(const Job *job, const ParallelConfig *config);

#endif
