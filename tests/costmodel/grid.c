/* The grids that a job can choose from, and the slices of a torus. */
#include "costmodel/hardware/grid.h"
#include "tests/support/jobs.h"

#include <stdio.h>

static Job job_on(const char *cluster, const char *devices, const char *layout)
{
    return job_from("model: llama3-8b\ncluster: %s\ndevices: %s\nlayout: {%s}\n"
                    "training: {sequence: 1024, global_batch: 8}",
                    cluster, devices, layout);
}

/* Each grid is spelt as its extents, innermost first, with a star if it is ragged. */
static void assert_grids_of(const Job *job, int devices, const char *expected)
{
    Grid grids[MAX_GRIDS];
    int count = job_grids(job, devices, grids);
    char text[1024] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    cr_assert(stream);
    for (int i = 0; i < count; i++) {
        fprintf(stream, "%s%d", i ? " " : "", grids[i].extent[0]);
        for (int tier = 1; tier < cluster_tiers(&job->cluster); tier++) {
            fprintf(stream, "x%d", grids[i].extent[tier]);
        }
        fputs(grids[i].ragged ? "*" : "", stream);
    }
    fclose(stream);
    cr_assert_str_eq(text, expected, "the grids are %s, not %s", text, expected);
}

static void assert_grids(const char *cluster, const char *devices, const char *expected)
{
    Job job = job_on(cluster, devices, "");
    assert_grids_of(&job, job.devices.max, expected);
}

Test(grid, whole_nodes_fill_each_leaf_in_turn)
{
    assert_grids("dgx-h100", "4", "4x1x1");
    assert_grids("dgx-h100", "64", "8x8x1");
    assert_grids("dgx-h100", "1024", "8x32x4");
    assert_grids("h100-roce-24k", "6144", "8x2x192x2");
}

Test(grid, a_ragged_job_may_also_spread_evenly_if_its_nodes_divide)
{
    assert_grids("dgx-h100", "296", "8x32x2*");
    assert_grids("dgx-h100", "384", "8x32x2* 8x24x2");
}

Test(grid, a_scattered_job_has_one_node_under_each_leaf)
{
    assert_grids("{base: dgx-h100, allocation: scattered}", "64", "8x1x8");
}

Test(grid, a_rack_of_72_may_be_used_as_64)
{
    assert_grids("gb200-nvl72", "64", "64x1x1");
    assert_grids("gb200-nvl72", "128", "72x2x1* 64x2x1");
    assert_grids("gb200-nvl72", "288", "72x4x1");
    Job pinned = job_on("gb200-nvl72", "128", "per_domain: 32");
    assert_grids_of(&pinned, 128, "32x4x1");
}

Test(grid, leaving_devices_idle_never_takes_more_racks_than_the_user_has)
{
    Job job = job_on("gb200-nvl72", "{max: 576}", "");
    assert_grids_of(&job, 576, "72x8x1"); /* 9 racks of 64 would divide it too */
    assert_grids_of(&job, 512, "72x8x1* 64x8x1");
}

Test(grid, a_whole_placement_fixes_the_grid_if_the_cluster_has_room)
{
    Job spread = job_on("dgx-h100", "32", "placement: {tp: {node: 8}, dp: {leaf: 2, spine: 2}}");
    Job too_wide = job_on("dgx-h100", "32", "placement: {tp: {node: 16}, dp: {leaf: 2}}");
    assert_grids_of(&spread, 32, "8x2x2");
    assert_grids_of(&too_wide, 32, "");
}

Test(grid, slices_are_the_listed_ones_or_boxes_of_whole_cubes)
{
    assert_grids("tpu-v5p", "32", "2x4x4x1");
    assert_grids("tpu-v5p", "128", "4x4x8x1");
    assert_grids("tpu-v5p", "512", "8x8x8x1 4x8x16x1 4x4x32x1");
    assert_grids("tpu-v5e", "128", "8x16x1");
}

Test(grid, a_job_larger_than_a_slice_takes_several)
{
    assert_grids("tpu-v6e", "1024", "16x16x4");
    assert_grids("trn2", "64", "4x4x4");
    assert_grids("{base: tpu-v5p, levels: [{name: ici, shape: [4, 4, 8]}]}", "512", "4x4x8x4");
}

Test(grid, only_whole_cubes_and_sides_of_sixteen_wrap)
{
    Torus cubes = job_on("tpu-v5p", "64", "").cluster.torus;
    Torus flat = job_on("tpu-v5e", "64", "").cluster.torus;
    for (int d = 0; d < 3; d++) {
        cr_assert(torus_wraps(&cubes, (SliceShape){{4, 4, 8}}, d));
        cr_assert_not(torus_wraps(&cubes, (SliceShape){{2, 4, 4}}, d));
        cr_assert_eq(torus_wraps(&flat, (SliceShape){{8, 16, 1}}, d), d == 1);
    }
    cr_assert(torus_offers(&cubes, (SliceShape){{16, 16, 24}}));
    cr_assert_not(torus_offers(&cubes, (SliceShape){{16, 20, 28}})); /* more than a job can have */
    cr_assert_not(torus_offers(&cubes, (SliceShape){{2, 4, 8}}));
    cr_assert(torus_offers(&flat, (SliceShape){{16, 8, 1}}));
}

Test(grid, a_cluster_of_fixed_size_holds_no_more)
{
    Cluster cluster = job_on("{base: dgx-h100, levels: [{name: spine, size: 2}]}", "8", "").cluster;
    Grid grid;
    cr_assert_eq(cluster_capacity(&cluster), 8 * 32 * 2);
    cr_assert(grid_packed(&cluster, 512, 8, NULL, &grid));
    cr_assert_not(grid_packed(&cluster, 520, 8, NULL, &grid));
}
