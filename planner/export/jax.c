/* A mesh in which each axis is a list of steps through the grid of devices. */
#include "costmodel/integers.h"
#include "planner/export/script.h"

#include <string.h>

enum { MOST_AXES = 6 };

typedef struct {
    const char *name;
    LevelFactors factors;
    int size;
} Axis;

/* Outermost first. */
typedef struct {
    Axis axes[MOST_AXES];
    int count;
} Axes;

static void add_group(Axes *axes, const char *name, const Launch *launch, Group group)
{
    GroupSizes sizes = config_groups(&launch->plan.config, &launch->job->model);
    axes->axes[axes->count++] =
        (Axis){name, launch->plan.placement.factors[group], sizes.size[group]};
}

/* Takes `part` out of `whole`. On a torus, it must lie at one end. */
static bool cut_out(Axis *whole, const Axis *part, int dimensions)
{
    LevelFactors *factors = &whole->factors;
    for (int tier = 0; tier < MAX_TIERS; tier++) {
        int factor = part->factors.factor[tier];
        if (factors->factor[tier] % factor != 0) {
            return false;
        }
        factors->factor[tier] /= factor;
        if (tier >= int_min(dimensions, MAX_TORUS_DIMS) || factor == 1) {
            continue;
        }
        if (part->factors.stride[tier] == factors->stride[tier]) {
            factors->stride[tier] *= factor;
        } else if (part->factors.stride[tier] != factors->stride[tier] * factors->factor[tier]) {
            return false;
        }
        factors->stride[tier] = factors->factor[tier] > 1 ? factors->stride[tier] : 1;
    }
    whole->size /= part->size;
    return true;
}

/* MaxText's six axes, if the groups nest so that one mesh holds them all. */
static bool single_mesh(const Launch *launch, Axes *axes)
{
    const ParallelConfig *config = &launch->plan.config;
    int dimensions = launch->job->cluster.torus.dimensions;
    bool shards = config->zero > 0;
    bool experts = model_has_experts(&launch->job->model);
    add_group(axes, "data", launch, shards ? GROUP_REPLICA : GROUP_DP);
    add_group(axes, "stage", launch, GROUP_PP);
    add_group(axes, "fsdp", launch, GROUP_SHARD);
    add_group(axes, "context", launch, GROUP_CP);
    add_group(axes, "tensor", launch, GROUP_TP);
    add_group(axes, "expert", launch, GROUP_EP);
    Axis *rest = &axes->axes[shards ? MESH_FSDP : MESH_DATA];
    const LevelFactors *factors = launch->plan.placement.factors;
    return launch->plan.placement.factored &&
           (!experts || memcmp(&factors[GROUP_TP], &factors[GROUP_ETP], sizeof *factors) == 0) &&
           (!shards || cut_out(rest, &axes->axes[MESH_CONTEXT], dimensions)) &&
           cut_out(rest, &axes->axes[MESH_EXPERT], dimensions);
}

/* A placement without level factors has a flat list of devices, which the axes split in rank order.
 */
static void write_axes(FILE *out, const Launch *launch, const char *title, const Axes *axes)
{
    const Cluster *cluster = &launch->job->cluster;
    bool factored = launch->plan.placement.factored;
    int tiers = factored ? cluster_tiers(cluster) : 1;
    int inner = factored ? cluster_inner_tiers(cluster) : 1;
    fprintf(out, "%s = {\n", title);
    for (int i = 0; i < axes->count; i++) {
        fprintf(out, "    \"%s\": [", axes->axes[i].name);
        for (int place = 0, written = 0; place < tiers; place++) {
            int tier = place < tiers - inner ? tiers - 1 - place : place - (tiers - inner);
            int factor = factored ? axes->axes[i].factors.factor[tier] : axes->axes[i].size;
            int stride = 1;
            for (int j = i + 1; j < axes->count; j++) {
                stride *= factored ? axes->axes[j].factors.factor[tier] : axes->axes[j].size;
            }
            if (tier < int_min(cluster->torus.dimensions, MAX_TORUS_DIMS)) {
                stride = axes->axes[i].factors.stride[tier];
            }
            if (factor > 1) {
                fprintf(out, "%s(%d, %d, %d)", written++ ? ", " : "", place, factor, stride);
            }
        }
        fputs("],\n", out);
    }
    fputs("}\n", out);
}

/* A mesh of three groups, outermost first, with the pipeline's axis where the rank order has it. */
static void write_split(FILE *out, const Launch *launch, const char *title, const Group groups[3],
                        const char *const names[3])
{
    GroupSizes sizes = config_groups(&launch->plan.config, &launch->job->model);
    RankOrder order = launch->plan.placement.order;
    int outside = 1;
    for (int i = DENSE_AXES - 1; order.axis[i] != GROUP_PP; i--) {
        outside *= sizes.size[order.axis[i]];
    }
    Axes axes = {0};
    for (int i = 0, passed = 1; i <= 3; i++) {
        if (axes.count == i && (passed >= outside || i == 3)) {
            add_group(&axes, "stage", launch, GROUP_PP);
        }
        if (i < 3) {
            add_group(&axes, names[i], launch, groups[i]);
            passed *= sizes.size[groups[i]];
        }
    }
    write_axes(out, launch, title, &axes);
}

static void write_several_meshes(FILE *out, const Launch *launch)
{
    static const char *const dense[] = {"tensor", "context", "data", "stage"};
    const ParallelConfig *config = &launch->plan.config;
    Axes axes = {0};
    for (int i = DENSE_AXES - 1; i >= 0; i--) {
        Group group = launch->plan.placement.order.axis[i];
        add_group(&axes, dense[group], launch, group);
    }
    write_axes(out, launch, "AXES", &axes);
    if (config->zero > 0 && config->shard < config->dp * config->cp) {
        fputs("# The same devices, as the weights and the optimizer's state are sharded.\n", out);
        write_split(out, launch, "STATE_AXES", (Group[]){GROUP_REPLICA, GROUP_SHARD, GROUP_TP},
                    (const char *[]){"replica", "fsdp", "tensor"});
    }
    if (model_has_experts(&launch->job->model)) {
        fputs("# The same devices, as the layers with experts split them.\n", out);
        write_split(out, launch, "EXPERT_AXES", (Group[]){GROUP_EDP, GROUP_EP, GROUP_ETP},
                    (const char *[]){"data", "expert", "tensor"});
    }
}

static void write_grid(FILE *out, const Launch *launch)
{
    const Cluster *cluster = &launch->job->cluster;
    const Placement *placement = &launch->plan.placement;
    if (!placement->factored) {
        fprintf(out, "# The devices in a row.\nGRID = (%d,)\n", placement->grid.devices);
        return;
    }
    int tiers = cluster_tiers(cluster);
    int outer = tiers - cluster_inner_tiers(cluster);
    Phrase names = {""};
    Phrase extents = {""};
    for (int place = 0; place < tiers; place++) {
        char name[MAX_TIER_NAME];
        int tier = place < outer ? tiers - 1 - place : place - outer;
        phrase_add(&names, "%s%s", place ? ", " : "", tier_name(cluster, tier, name));
        phrase_add(&extents, "%s%d", place ? ", " : "", placement->grid.extent[tier]);
    }
    write_comment(out, phrase("The devices as an array, by %s.", names.text));
    fprintf(out, "GRID = (%s%s)\n", extents.text, tiers == 1 ? "," : "");
}

static const char FUNCTIONS[] =
    "\n\ndef device_grid(devices):\n"
    "    \"\"\"The devices in the shape of GRID, and then by core if a chip is several "
    "devices.\"\"\"\n"
    "    if not (TORUS_DIMENSIONS and hasattr(devices[0], \"coords\")):\n"
    "        ordered = sorted(devices, key=lambda d: (d.process_index, d.id))\n"
    "        return np.array(ordered, dtype=object).reshape(*GRID, 1)\n"
    "    wanted = GRID[-TORUS_DIMENSIONS:]\n"
    "    sides = [len({d.coords[i] for d in devices}) for i in range(TORUS_DIMENSIONS)]\n"
    "    if sorted(sides) != sorted(wanted):\n"
    "        raise ValueError(f\"the plan is for slices of {wanted}, not {tuple(sides)}\")\n"
    "    turned = []  # the slice's sides may come in another order\n"
    "    for side in wanted:\n"
    "        turned.append(next(i for i, s in enumerate(sides) if s == side and i not in turned))\n"
    "    ordered = sorted(devices, key=lambda d: (\n"
    "        getattr(d, \"slice_index\", 0), [d.coords[i] for i in turned], d.core_on_chip))\n"
    "    cores = len({d.core_on_chip for d in devices})\n"
    "    return np.array(ordered, dtype=object).reshape(*GRID, cores)\n"
    "\n\ndef make_mesh(axes=AXES, devices=None):\n"
    "    \"\"\"The planned mesh. Where a chip is several devices, they are a last axis, "
    "\"core\".\"\"\"\n"
    "    grid = device_grid(jax.devices() if devices is None else devices)\n"
    "    steps = [step for axis in axes.values() for step in axis]\n"
    "    counts = np.indices([count for _, count, _ in steps])\n"
    "    position = np.zeros((len(GRID), *counts.shape[1:]), dtype=int)\n"
    "    for (dimension, _, stride), count in zip(steps, counts):\n"
    "        position[dimension] += stride * count\n"
    "    sizes = {name: math.prod(count for _, count, _ in axis) for name, axis in axes.items()}\n"
    "    if grid.shape[-1] > 1:\n"
    "        sizes[\"core\"] = grid.shape[-1]\n"
    "    return Mesh(grid[tuple(position)].reshape(tuple(sizes.values())), tuple(sizes))\n"
    "\n\nif __name__ == \"__main__\":\n"
    "    print(make_mesh())\n";

static bool write_jax(FILE *out, const Launch *launch)
{
    const ParallelConfig *config = &launch->plan.config;
    /* Python takes a comment on its first two lines for the file's encoding. */
    fputs("\"\"\"The device mesh of a plan. Import make_mesh(), and call it once JAX has "
          "started.\n\"\"\"\n",
          out);
    write_header(out, launch, NULL);
    fputs("import math\n\nimport jax\nimport numpy as np\nfrom jax.sharding import Mesh\n\n", out);
    fprintf(out,
            "SEQUENCE = %d\nGLOBAL_BATCH = %d\nMICRO_BATCH = %d  # sequences in each of %d "
            "replicas\n\n",
            launch->job->training.sequence, config->global_batch, config->micro_batch, config->dp);
    write_grid(out, launch);
    fprintf(out, "TORUS_DIMENSIONS = %d  # the last of them\n\n",
            launch->job->cluster.torus.dimensions);
    fputs("# Each axis is a list of steps: (dimension of GRID, members, distance between them).\n",
          out);
    Axes axes = {0};
    if (single_mesh(launch, &axes)) {
        fprintf(out, "# Shard the batch over data, fsdp and expert.%s\n",
                config->zero == 0 ? ""
                : config->zero == 3
                    ? " Shard the weights over fsdp, context and expert."
                    : " Shard the optimizer's state over fsdp, context and expert.");
        write_axes(out, launch, "AXES", &axes);
    } else {
        write_several_meshes(out, launch);
    }
    fputs(FUNCTIONS, out);
    return true;
}

const Exporter JAX_EXPORTER = {
    .name = "jax",
    .builds_mesh = true,
    .title = "JAX 0.12.1",
    .write = write_jax,
};
