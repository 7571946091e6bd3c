/* MaxText's ici_* and dcn_* degrees as a layout, placed where JAX would lay them.
 * Source: maxtext 0.2.7 (configs/base.yml, maxtext_utils.py). */
#include "costmodel/hardware/mesh.h"
#include "inputs/launch/import.h"

#include <string.h>

/* MaxText has finer axes than a job. `sequence` is what older releases called context. */
static const struct {
    const char *name;
    MeshAxis axis;
} AXES[] = {
    {"diloco", MESH_DATA},
    {"data", MESH_DATA},
    {"pipeline", MESH_STAGE},
    {"fsdp", MESH_FSDP},
    {"fsdp_transpose", MESH_FSDP},
    {"sequence", MESH_CONTEXT},
    {"context", MESH_CONTEXT},
    {"context_usp_ulysses", MESH_CONTEXT},
    {"tensor", MESH_TENSOR},
    {"tensor_transpose", MESH_TENSOR},
    {"tensor_sequence", MESH_TENSOR},
    {"expert", MESH_EXPERT},
};

/* The degrees inside a slice, or across slices. One of them may be -1, to take what is left. */
typedef struct {
    int *sizes;       /* the mesh's */
    double product;   /* of the others */
    const char *open; /* that one's key, or NULL */
    MeshAxis open_axis;
} Degrees;

static Degrees read_degrees(Import *import, const char *prefix, const char *open_by_default,
                            int *sizes)
{
    Degrees degrees = {sizes, .product = 1};
    for (size_t i = 0; i < sizeof AXES / sizeof *AXES; i++) {
        const char *key = reader_format(import->reader, "%s_%s_parallelism", prefix, AXES[i].name);
        int size = option_whole(import, key, -1, MAX_DEVICES,
                                strcmp(AXES[i].name, open_by_default) == 0 ? -1 : 1);
        if (size == 0 || (size < 0 && degrees.open)) {
            option_fail(import, option_peek(import, key) ? key : degrees.open,
                        "cannot use %d; expected a count, or -1 for one %s axis only "
                        "(%s_%s_parallelism is -1 by default)",
                        size, prefix, prefix, open_by_default);
        }
        if (size < 0) {
            degrees.open = key;
            degrees.open_axis = AXES[i].axis;
        } else if ((degrees.product *= size) > MAX_DEVICES) {
            option_fail(import, key, "makes the mesh too large; expected at most %d devices",
                        MAX_DEVICES);
        } else {
            degrees.sizes[AXES[i].axis] *= size;
        }
    }
    return degrees;
}

/* The chips of one slice; 0 if they cannot be known. JAX takes each GPU node or rack for a slice.
 */
static int slice_devices(Import *import, const Degrees *ici, const Degrees *dcn)
{
    const Cluster *cluster = &import->known.cluster;
    int devices = import->config.devices;
    int slices =
        dcn->open ? option_whole(import, "num_slices", -1, MAX_DEVICES, -1) : (int)dcn->product;
    int domain = cluster->levels[0].size;
    if (!ici->open) {
        return ceil_div((int)ici->product, devices_per_chip(import));
    }
    if (slices > 0 && devices > 0) {
        return devices / slices;
    }
    return domain > 0 && (devices == 0 || devices > domain) ? domain : devices / (int)dcn->product;
}

/* Gives each -1 its value, and settles the devices. */
static void fill_degrees(Import *import, Degrees *ici, Degrees *dcn)
{
    ParallelConfig *config = &import->config;
    int slice = slice_devices(import, ici, dcn);
    const Cluster *cluster = &import->known.cluster;
    if (cluster->torus.dimensions && cluster->levels[0].size && slice > cluster->levels[0].size) {
        reader_fail(import->reader, import->origin, NULL,
                    "the mesh has slices of %d chips, and the cluster of %d; expected a cluster "
                    "with such slices",
                    slice, cluster->levels[0].size);
    }
    int cores = devices_per_chip(import);
    if (slice * cores % (int)ici->product != 0) {
        option_fail(import, ici->open ? ici->open : "ici_fsdp_parallelism",
                    "a slice of %d devices is no multiple of the other ici degrees, %.0f; expected "
                    "degrees that divide it",
                    slice * cores, ici->product);
    }
    ici->sizes[ici->open_axis] *= int_max(1, slice * cores / (int)ici->product);
    double least = (slice > 0 ? slice : ceil_div((int)ici->product, cores)) * dcn->product;
    bool one_slice = dcn->open && config->devices == 0 && slice > 0;
    if (one_slice) {
        remark(import, true,
               "The file leaves the number of slices open, and the job takes %.0f; --devices gives "
               "more.",
               dcn->product);
    }
    config->tp = config->cp = config->pp = 1;
    fit_devices(import, least, slice > 0 && (!dcn->open || one_slice));
    dcn->sizes[dcn->open_axis] *= int_max(1, (int)(config->devices / least));
}

/* Outermost first. Under a pipeline, MaxText swaps stage with data to put it outside. */
static void read_axis_order(Import *import, Mesh *mesh)
{
    const char *list = option_text(import, "mesh_axes", "");
    int count = 0;
    unsigned seen = 0;
    for (const char *c = list; *(c += strcspn(c, "abcdefghijklmnopqrstuvwxyz"));) {
        size_t length = strspn(c, "abcdefghijklmnopqrstuvwxyz_");
        for (MeshAxis axis = 0; axis < MESH_AXES; axis++) {
            if (strncmp(c, MESH_AXIS_NAMES[axis], length) == 0 && !MESH_AXIS_NAMES[axis][length] &&
                !mask_has(seen, (int)axis)) {
                mesh->order[count++] = axis;
                seen |= 1U << axis;
            }
        }
        c += length;
    }
    for (MeshAxis axis = 0; axis < MESH_AXES; axis++) {
        if (!mask_has(seen, (int)axis)) {
            mesh->order[count++] = axis;
        }
    }
    for (int i = 0, data = -1; i < MESH_AXES && mesh->ici[MESH_STAGE] * mesh->dcn[MESH_STAGE] > 1;
         i++) {
        data = mesh->order[i] == MESH_DATA ? i : data;
        if (mesh->order[i] == MESH_STAGE && data >= 0) {
            mesh->order[data] = MESH_STAGE;
            mesh->order[i] = MESH_DATA;
        }
    }
}

/* Whole domains, with slices of the shape nearest to a cube. */
static bool usual_grid(Import *import, int slice, bool says_so, Grid *grid)
{
    const Cluster *cluster = &import->known.cluster;
    SliceShape shapes[MAX_GRIDS];
    const SliceShape *best = NULL;
    int count =
        cluster->torus.dimensions ? torus_shapes(&cluster->torus, slice, shapes, MAX_GRIDS) : 0;
    if (cluster->torus.shape.side[0] && slice_chips(cluster->torus.shape) == slice) {
        shapes[0] = cluster->torus.shape;
        count = 1;
    }
    for (const SliceShape *shape = shapes; shape < shapes + count; shape++) {
        bool rounder = !best || shape->side[0] + shape->side[1] + shape->side[2] <
                                    best->side[0] + best->side[1] + best->side[2];
        best = rounder ? shape : best;
    }
    if (count > 1 && says_so) {
        remark(import, false,
               "The slice is taken to be %dx%dx%d; --set cluster.levels.ici.shape=AxBxC gives "
               "another.",
               best->side[0], best->side[1], best->side[2]);
    }
    bool whole = cluster->torus.dimensions ? best != NULL : slice <= cluster->levels[0].size;
    return whole && grid_packed(cluster, import->config.devices, slice, best, grid) &&
           !grid->ragged;
}

static bool find_grid(Import *import, int slice, Grid *grid)
{
    Grid grids[MAX_GRIDS];
    if (hints_match_degrees(import) && job_pins(&import->known, KEY_PLACEMENT) &&
        job_grids(&import->known, import->config.devices, grids) > 0 &&
        grid_domain_devices(&import->known.cluster, grids, 0) == slice) {
        *grid = grids[0];
        return true;
    }
    return usual_grid(import, slice, true, grid);
}

/* JAX sees each core of a chip as a device, and a job counts chips. This finds the mesh axis that
 * spans the cores, and divides its size by their number. */
static void fold_cores(Import *import, Mesh *mesh, int slices)
{
    static const MeshAxis axes[MESH_AXES] = {MESH_FSDP,   MESH_TENSOR,  MESH_DATA,
                                             MESH_EXPERT, MESH_CONTEXT, MESH_STAGE};
    const Mesh whole = *mesh;
    Grid grid;
    bool has_grid = import->config.devices > 0 &&
                    usual_grid(import, import->config.devices / slices, false, &grid);
    for (int i = 0; i < MESH_AXES; i++) {
        Mesh folded = whole;
        folded.cores = devices_per_chip(import);
        folded.core_axis = axes[i];
        folded.ici[axes[i]] /= folded.cores;
        if (whole.ici[axes[i]] % folded.cores != 0) {
            continue;
        }
        bool laid = has_grid && mesh_lay(&import->known.cluster, &grid, &folded);
        *mesh = laid || mesh->cores == 0 ? folded : *mesh;
        if (laid) {
            return;
        }
    }
}

/* Sets layout.KEY.GROUP to {tier: value, ...}, without the values of 1. */
static void pin_by_tier(Import *import, const char *key, Group group, const int *values, int tiers)
{
    Reader *reader = import->reader;
    Node *map = node_new(reader, NODE_MAP, import->job->origin);
    for (int tier = 0; tier < tiers; tier++) {
        if (values[tier] > 1) {
            node_append(map,
                        tier_name(&import->known.cluster, tier, reader_take(reader, MAX_TIER_NAME)),
                        node_whole(reader, values[tier], map->origin));
        }
    }
    apply_value(reader, import->job, reader_format(reader, "layout.%s.%s", key, GROUP_NAMES[group]),
                map);
}

static void pin_placement(Import *import, const Placement *placement)
{
    const Cluster *cluster = &import->known.cluster;
    for (Group group = 0; (int)group < NAMED_GROUPS; group++) {
        const LevelFactors *row = &placement->factors[group];
        if ((int)group >= DENSE_AXES &&
            (group == GROUP_SHARD ? import->config.zero == 0
                                  : !model_has_experts(&import->known.model))) {
            continue;
        }
        pin_by_tier(import, "placement", group, row->factor, cluster_tiers(cluster));
        if (cluster->torus.dimensions) {
            pin_by_tier(import, "strides", group, row->stride, cluster->torus.dimensions);
        }
    }
}

/* The dense axes from the innermost, where dp stands for fsdp or, without it, for data. */
static void pin_order(Import *import, const Mesh *mesh)
{
    static const char *const groups[MESH_AXES] = {"dp", "pp", "dp", "cp", "tp", NULL};
    MeshAxis unused =
        mesh->ici[MESH_FSDP] * mesh->dcn[MESH_FSDP] * import->config.ep > 1 ? MESH_DATA : MESH_FSDP;
    Words order = {0};
    for (int i = MESH_AXES - 1; i >= 0; i--) {
        if (groups[mesh->order[i]] && mesh->order[i] != unused) {
            words_add(import->reader, &order, groups[mesh->order[i]]);
        }
    }
    pin(import, "layout.order", "mesh_axes",
        reader_format(import->reader, "[%s]", list_words(import->reader, &order, DENSE_AXES)));
}

static void place_mesh(Import *import, Mesh *mesh, int slices)
{
    Job *job = &import->known;
    const ParallelConfig *config = &import->config;
    bool torus = job->cluster.torus.dimensions > 0;
    if (job->cluster.level_count == 0 || config->devices == 0 ||
        find_setting(import, "layout.placement")) {
        remark(import, slices > 1,
               "Without the cluster and the devices, the job cannot say where the mesh's axes lie, "
               "and `eval` will choose.");
        return;
    }
    Grid grid;
    Placement placement;
    if (torus && !job->cluster.levels[0].size && slices > 1) {
        pin_whole(
            import,
            reader_format(import->reader, "cluster.levels.%s.size", job->cluster.levels[0].name),
            NULL, config->devices / slices);
    }
    if (find_grid(import, config->devices / slices, &grid) &&
        mesh_lay(&job->cluster, &grid, mesh) &&
        mesh_placement(job, config, &grid, mesh, &placement)) {
        pin_placement(import, &placement);
    } else if (!torus) {
        pin_order(import, mesh);
    } else {
        remark(import, true,
               "The job cannot say where JAX lays this mesh on the slice, so `eval` will take the "
               "best placement.");
    }
}

void read_maxtext_mesh(Import *import)
{
    ParallelConfig *config = &import->config;
    Mesh mesh = {.ici = {1, 1, 1, 1, 1, 1}, .dcn = {1, 1, 1, 1, 1, 1}};
    Degrees ici = read_degrees(import, "ici", "fsdp", mesh.ici);
    Degrees dcn = read_degrees(import, "dcn", "data", mesh.dcn);
    fill_degrees(import, &ici, &dcn);
    int slices = 1;
    for (MeshAxis axis = 0; axis < MESH_AXES; axis++) {
        slices *= mesh.dcn[axis];
    }
    read_axis_order(import, &mesh);
    mesh.rings = strstr(option_word(import, "custom_mesh", ""), "ring") != NULL;
    option_find(import, "allow_split_physical_axes");
    if (devices_per_chip(import) > 1) {
        fold_cores(import, &mesh, slices);
    }
    int sizes[MESH_AXES];
    for (MeshAxis axis = 0; axis < MESH_AXES; axis++) {
        sizes[axis] = mesh.ici[axis] * mesh.dcn[axis];
    }
    bool routed = model_has_experts(&import->known.model) ||
                  (import->known.model.layers == 0 && sizes[MESH_EXPERT] > 1);
    config->tp = sizes[MESH_TENSOR];
    config->cp = sizes[MESH_CONTEXT];
    config->pp = sizes[MESH_STAGE];
    config->dp = config->devices / config->tp / config->cp / config->pp;
    config->ep = routed ? sizes[MESH_EXPERT] : 1;
    config->etp = routed ? config->tp : 1;
    for (LayoutKey key = KEY_TP; key <= (routed ? KEY_ETP : KEY_PP); key++) {
        if (key != KEY_DP) {
            pin_whole(import, reader_format(import->reader, "layout.%s", LAYOUT_KEY_NAMES[key]),
                      NULL, config_value(config, key));
        }
    }
    /* The weights are sharded over fsdp, context and expert. */
    bool sharded = sizes[MESH_FSDP] * sizes[MESH_CONTEXT] * sizes[MESH_EXPERT] > 1 ||
                   (config->devices == 0 && ici.open && ici.open_axis == MESH_FSDP);
    bool state = option_on(import, "shard_optimizer_over_data", false) &&
                 sizes[MESH_FSDP] * sizes[MESH_EXPERT] == 1;
    pin_sharding(import,
                 state     ? 1
                 : sharded ? 3
                           : 0,
                 state ? "shard_optimizer_over_data" : NULL, state ? 1 : sizes[MESH_DATA], NULL);
    pin_flag(import, "layout.sequence_parallel", NULL,
             option_whole(import, "ici_tensor_sequence_parallelism", -1, MAX_DEVICES, 1) != 1 ||
                 option_whole(import, "dcn_tensor_sequence_parallelism", -1, MAX_DEVICES, 1) != 1);
    place_mesh(import, &mesh, slices);
}
