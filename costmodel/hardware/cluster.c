#include "costmodel/hardware/cluster.h"

#include "costmodel/integers.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>

const char *const LEVEL_KIND_NAMES[] = {"switch", "mesh", "torus", NULL};
const char *const ALLOCATION_NAMES[] = {"packed", "scattered", NULL};

const char *tier_name(const Cluster *cluster, int tier, char name[MAX_TIER_NAME])
{
    static const char *const suffixes[] = {".x", ".y", ".z"};
    snprintf(name, MAX_TIER_NAME, "%s%s", cluster->levels[tier_level(cluster, tier)].name,
             tier < cluster->torus.dimensions ? suffixes[tier] : "");
    return name;
}

int cluster_level_capacity(const Cluster *cluster, int level)
{
    bool one_to_a_leaf =
        cluster->allocation == ALLOCATION_SCATTERED && level == 1 && cluster->level_count > 2;
    return one_to_a_leaf ? 1 : cluster->levels[level].size;
}

int slice_chips(SliceShape shape)
{
    return shape.side[0] * shape.side[1] * shape.side[2];
}

static int largest_slice(const Torus *torus)
{
    int chips = torus->max_chips;
    for (int i = 0; i < torus->listed_count; i++) {
        chips = int_max(chips, slice_chips(torus->listed[i]));
    }
    return chips;
}

int cluster_capacity(const Cluster *cluster)
{
    long long devices = 1;
    for (int level = 0; level < cluster->level_count; level++) {
        int children = cluster_level_capacity(cluster, level);
        if (children == 0 && cluster->levels[level].kind == LEVEL_TORUS) {
            children = largest_slice(&cluster->torus);
        }
        devices *= children;
        if (children == 0 || devices > MAX_DEVICES) {
            return MAX_DEVICES;
        }
    }
    return (int)devices;
}

static SliceShape sorted(SliceShape shape)
{
    for (int pass = 0; pass < MAX_TORUS_DIMS; pass++) {
        int at = pass % 2;
        int low = int_min(shape.side[at], shape.side[at + 1]);
        shape.side[at + 1] = int_max(shape.side[at], shape.side[at + 1]);
        shape.side[at] = low;
    }
    return shape;
}

static bool is_whole_blocks(const Torus *torus, SliceShape shape)
{
    bool whole = torus->block_side > 0;
    for (int d = 0; whole && d < torus->dimensions; d++) {
        whole = shape.side[d] % torus->block_side == 0;
    }
    return whole;
}

bool torus_offers(const Torus *torus, SliceShape shape)
{
    SliceShape wanted = sorted(shape);
    for (int i = 0; i < torus->listed_count; i++) {
        SliceShape listed = sorted(torus->listed[i]);
        if (memcmp(listed.side, wanted.side, sizeof wanted.side) == 0) {
            return true;
        }
    }
    return is_whole_blocks(torus, shape) && slice_chips(shape) <= torus->max_chips;
}

bool torus_wraps(const Torus *torus, SliceShape shape, int dimension)
{
    return is_whole_blocks(torus, shape) || shape.side[dimension] == torus->wrap_side;
}

int torus_shapes(const Torus *torus, int chips, SliceShape *shapes, int most)
{
    int count = 0;
    for (int i = 0; i < torus->listed_count && count < most; i++) {
        if (slice_chips(torus->listed[i]) == chips) {
            shapes[count++] = torus->listed[i];
        }
    }
    if (count > 0 || torus->block_side == 0) {
        return count;
    }
    /* Boxes with rising sides, the most cubic first. */
    int sides[MAX_DIVISORS];
    int side_count = list_divisors(chips, sides);
    for (int i = side_count - 1; i >= 0; i--) {
        for (int j = side_count - 1; j >= 0 && count < most; j--) {
            int rest = chips / sides[i];
            if (rest % sides[j] != 0) {
                continue;
            }
            SliceShape shape = {{sides[i], sides[j], rest / sides[j]}};
            bool rising = true;
            for (int d = 1; d < MAX_TORUS_DIMS; d++) {
                rising &=
                    d < torus->dimensions ? shape.side[d - 1] <= shape.side[d] : shape.side[d] == 1;
            }
            if (rising && torus_offers(torus, shape)) {
                shapes[count++] = shape;
            }
        }
    }
    return count;
}
