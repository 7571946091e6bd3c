/* The MaxText mesh that gives a plan's placement. */
#include "costmodel/integers.h"
#include "planner/export/script.h"

#include <string.h>

/* Mirror images of a placement differ only by rounding. */
#define SAME_TIME 1e-6

enum { REMEMBERED = 32 };

/* A walk over the meshes of one config: each division between ici and dcn, in each order. */
typedef struct {
    const Launch *launch;
    const Grid *grid;
    int sizes[MESH_AXES];
    Mesh mesh;
    bool prices; /* if not, only the plan's own placement is wanted */
    bool found;
    Mesh best_mesh;
    Plan best;
    LevelFactors priced[REMEMBERED][MESH_AXES]; /* most orders repeat another's factors */
    int priced_count;
} MeshWalk;

static bool was_priced(MeshWalk *walk)
{
    for (int i = 0; i < int_min(walk->priced_count, REMEMBERED); i++) {
        if (memcmp(walk->priced[i], walk->mesh.factors, sizeof walk->mesh.factors) == 0) {
            return true;
        }
    }
    memcpy(walk->priced[walk->priced_count++ % REMEMBERED], walk->mesh.factors,
           sizeof walk->mesh.factors);
    return false;
}

static void visit_mesh(MeshWalk *walk)
{
    const Job *job = walk->launch->job;
    const Plan *wanted = &walk->launch->plan;
    Placement placement;
    if (!mesh_lay(&job->cluster, walk->grid, &walk->mesh) ||
        !mesh_placement(job, &wanted->config, walk->grid, &walk->mesh, &placement)) {
        return;
    }
    if (!walk->prices) {
        if (memcmp(placement.factors, wanted->placement.factors, sizeof placement.factors) == 0) {
            walk->found = true;
            walk->best_mesh = walk->mesh;
        }
        return;
    }
    /* The estimate assumes tp_overlap, which needs one domain. */
    if (was_priced(walk) || (wanted->overlaps.tp && walk->mesh.dcn[MESH_TENSOR] > 1)) {
        return;
    }
    Plan plan;
    estimate_plan(job, &wanted->config, &placement, &plan);
    if (!walk->found || plan.step_s < walk->best.step_s * (1 - SAME_TIME)) {
        walk->found = true;
        walk->best_mesh = walk->mesh;
        walk->best = plan;
    }
}

/* Under a pipeline, MaxText puts stage outside data whatever it is told. */
static bool may_come_next(const MeshWalk *walk, unsigned placed, MeshAxis axis)
{
    bool waits = axis == MESH_DATA && walk->sizes[MESH_STAGE] > 1 && !mask_has(placed, MESH_STAGE);
    return !mask_has(placed, (int)axis) && !waits;
}

/* The default order comes first. An axis of size 1 is tried in only one place. */
static void walk_orders(MeshWalk *walk, int position, unsigned placed)
{
    if (position == MESH_AXES) {
        visit_mesh(walk);
        return;
    }
    for (MeshAxis axis = 0; axis < MESH_AXES && (walk->prices || !walk->found); axis++) {
        if (may_come_next(walk, placed, axis)) {
            walk->mesh.order[position] = axis;
            walk_orders(walk, position + 1, placed | 1U << axis);
            if (walk->sizes[axis] == 1 && (axis != walk->mesh.core_axis || walk->mesh.cores < 2)) {
                break;
            }
        }
    }
}

static void walk_slices(MeshWalk *walk, MeshAxis axis, int slices)
{
    if (axis == MESH_AXES) {
        if (slices == 1) {
            walk_orders(walk, 0, 0);
        }
        return;
    }
    bool ulysses = axis == MESH_CONTEXT && walk->launch->plan.config.cp_mode == CP_ALL_TO_ALL;
    int common = ulysses ? 1 : int_gcd(slices, walk->sizes[axis]); /* it stays in a slice */
    for (int dcn = common; dcn >= 1; dcn--) {
        if (common % dcn == 0) {
            walk->mesh.dcn[axis] = dcn;
            walk->mesh.ici[axis] = walk->sizes[axis] / dcn;
            walk_slices(walk, axis + 1, slices / dcn);
        }
    }
}

/* A chip's two cores halve its sequences if they can, and otherwise its heads. */
static void walk_grid(MeshWalk *walk, const Grid *grid)
{
    const Job *job = walk->launch->job;
    const ParallelConfig *config = &walk->launch->plan.config;
    int cores = walk->mesh.cores = job->cluster.accelerator.devices_per_chip;
    int slices = grid->devices / grid_domain_devices(&job->cluster, grid, 0);
    walk->grid = grid;
    walk->priced_count = 0;
    if (config->micro_batch % cores == 0) {
        walk->mesh.core_axis = MESH_FSDP;
        walk_slices(walk, 0, slices);
    }
    if (cores > 1 && check_tp(job, config->tp * cores) == REJECT_NONE) {
        walk->mesh.core_axis = MESH_TENSOR;
        walk_slices(walk, 0, slices);
    }
    if (job->cluster.torus.dimensions == 2) {
        walk->mesh.rings = true;
        walk_slices(walk, 0, slices);
        walk->mesh.rings = false;
    }
}

/* Where groups straddle domains, one slice of all the devices is reshaped in rank order. */
static bool settle_flat_mesh(Launch *launch, const int sizes[MESH_AXES])
{
    static const MeshAxis single[] = {
        [GROUP_TP] = MESH_TENSOR, [GROUP_CP] = MESH_CONTEXT, [GROUP_PP] = MESH_STAGE};
    const Plan *plan = &launch->plan;
    Mesh *mesh = &launch->mesh;
    int position = MESH_AXES;
    int inside_dp = 1;
    int stage_outside_data = 1;
    for (int i = 0; i < DENSE_AXES; i++) {
        Group group = plan->placement.order.axis[i];
        if (group == GROUP_DP) {
            for (int j = position; j < MESH_AXES; j++) {
                inside_dp *= mesh->order[j] == MESH_STAGE ? 1 : sizes[mesh->order[j]];
                stage_outside_data &= mesh->order[j] != MESH_STAGE;
            }
            mesh->order[--position] = MESH_EXPERT;
            mesh->order[--position] = MESH_FSDP;
        }
        mesh->order[--position] = group == GROUP_DP ? MESH_DATA : single[group];
    }
    for (MeshAxis axis = 0; axis < MESH_AXES; axis++) {
        mesh->ici[axis] = sizes[axis];
        mesh->dcn[axis] = 1;
    }
    if (!stage_outside_data && plan->config.pp > 1) {
        return obstructed(launch, "it puts the pipeline's stages outside the data axis");
    }
    return plan->config.ep == 1 || inside_dp == plan->config.tp ||
           obstructed(launch, "its expert axis cannot share devices with the context axis");
}

static bool take_nearest(Launch *launch, const MeshWalk *walk)
{
    const Job *job = launch->job;
    double loss = walk->best.step_s / launch->plan.step_s - 1;
    Phrase planned = show_where(job, &launch->plan);
    if (loss > SAME_TIME && (job_pins(job, KEY_PLACEMENT) || job_pins(job, KEY_ORDER))) {
        return obstructed(launch,
                          "no order of its mesh axes gives the placement %s, which --to jax can",
                          planned.text);
    }
    if (loss > SAME_TIME) {
        notes_warn(&launch->caveats,
                   "no order of MaxText's mesh axes gives the planned placement, %s. This is the "
                   "fastest that one gives, at %s a step for %s; `--to jax` gives the planned one",
                   planned.text, show_seconds(walk->best.step_s).text,
                   show_seconds(launch->plan.step_s).text);
    } else {
        notes_warn(&launch->caveats,
                   "MaxText's mesh differs from the planned placement, %s, but is no slower",
                   planned.text);
    }
    launch->plan = walk->best;
    launch->mesh = walk->best_mesh;
    return true;
}

bool settle_mesh(Launch *launch)
{
    const Plan *plan = &launch->plan;
    MeshWalk walk = {.launch = launch};
    if (!mesh_sizes(&plan->config, walk.sizes)) {
        return obstructed(launch,
                          "its context and expert axes shard the weights, so shard %d must "
                          "be a multiple of cp x ep",
                          plan->config.shard);
    }
    if (!plan->placement.factored) {
        return settle_flat_mesh(launch, walk.sizes);
    }
    walk_grid(&walk, &plan->placement.grid);
    if (walk.found) {
        launch->mesh = walk.best_mesh;
        return true;
    }
    walk.prices = true;
    walk_grid(&walk, &plan->placement.grid);
    return walk.found ? take_nearest(launch, &walk)
                      : obstructed(launch, "no mesh of its axes fits these devices");
}
