/* Accelerators, and the levels of links that join them. */
#ifndef COSTMODEL_HARDWARE_CLUSTER_H
#define COSTMODEL_HARDWARE_CLUSTER_H

#include "costmodel/limits.h"
#include "costmodel/precision.h"

#include <stdbool.h>

typedef enum { SCAN_MAMBA2, SCAN_DELTA, SCAN_KDA, SCAN_KINDS } ScanKind;

typedef struct {
    double passes;  /* over its values, its output and its chunks' states */
    double cell_s;  /* that one core takes for a cell of state and a token */
    double chain_s; /* the least for each token of a sequence, however few the heads */
} ScanCurve;

/* mixers.c has the formulas. */
typedef struct {
    ScanCurve scans[SCAN_KINDS];
    double scan_start_s;
    double scan_backward; /* over the forward pass */
    double scan_cores;    /* a GPU's cores that the chip amounts to; 0 for its own */
    double convolution_passes;
    double gathered_forward; /* shares of the peak */
    double gathered_backward;
    double index_efficiency;
    double choice_start_s; /* of all that an indexer does besides its scores */
    double choice_query_s; /* that one core takes to choose for a query */
    double choice_passes;  /* over the scores, in fp32 */
} MixerCurves;

/* What kernels achieve on an accelerator; kernels.c has the formulas. */
typedef struct {
    double floor_s;                /* the shortest kernel */
    double memory_efficiency;      /* share of the HBM bandwidth that a large kernel reaches */
    double matmul_efficiency;      /* share of the peak that a large 16-bit matmul reaches */
    double matmul_efficiency_8bit; /* the same, of the 8-bit peak */
    double matmul_efficiency_4bit;
    double matmul_ramp_bytes; /* depth, in operand bytes, at which a tile is half as efficient */
    double wave_loss; /* share of the last wave's idle cores that no other tiling recovers */
    double grouped_efficiency;  /* a grouped matmul's arithmetic over that of a dense one */
    double attention_forward;   /* share of the 16-bit peak at long sequences */
    double attention_backward;  /* the same, counting 2.5 times the forward FLOPs */
    double attention_ramp_keys; /* keys per query at which attention is half as efficient */
    double sustained_clock;     /* speed in a long run over speed in a short benchmark */
    MixerCurves mixers;
} KernelCurves;

enum { MAX_XLA_FLAGS_BYTES = 1024 };

/* Tokens in a block of the attention kernel; 0 where the framework's own will do. */
typedef struct {
    int queries;
    int keys;
    int computed_keys; /* of those, in one matmul */
} AttentionBlocks;

/* What tuned MaxText runs set on a chip. Only exports need it. */
typedef struct {
    char flags[MAX_XLA_FLAGS_BYTES]; /* each followed by a space */
    AttentionBlocks forward, backward;
    bool fused_backward; /* one kernel gives all of attention's gradients */
    bool tokamax;        /* that library's kernel, in the place of JAX's */
} XlaSettings;

typedef struct {
    char name[MAX_NAME];
    int year;                                 /* when it reached users */
    double peak_flops_per_s[PRECISION_COUNT]; /* dense; 0 where unsupported */
    double memory_bytes;
    double memory_bytes_per_s;
    double runtime_bytes; /* the driver's context and the libraries' workspaces */
    double group_bytes;   /* the buffers of one communication group */
    double power_w;       /* rated; 0 where none is published */
    int cores;            /* SMs or the like: each works on one tile of a matmul */
    int devices_per_chip; /* as the framework counts them, which only exports need */
    int tile;             /* side of a matmul's output tile */
    int head_multiple;    /* attention pads the width of keys to this */
    int flash_version;    /* of flash attention that its curves need; 0 where any will do */
    bool measured;        /* the fit had training runs on it, or on a close relative */
    KernelCurves kernels;
    XlaSettings xla;
} Accelerator;

typedef enum { LEVEL_SWITCH, LEVEL_MESH, LEVEL_TORUS } LevelKind;
extern const char *const LEVEL_KIND_NAMES[];

enum { MAX_LISTED_SHAPES = 16 };

typedef struct {
    int side[MAX_TORUS_DIMS]; /* 1 beyond the torus's dimensions */
} SliceShape;

/* The slice shapes that a torus offers. */
typedef struct {
    int dimensions;
    SliceShape shape; /* the user's choice; side[0] is 0 when it is searched */
    SliceShape listed[MAX_LISTED_SHAPES];
    int listed_count;
    int block_side; /* any box of whole cubes of this side is a slice, and wraps; 0 for none */
    int max_chips;  /* the largest such box */
    int wrap_side;  /* otherwise only a dimension of this length wraps; 0 for none */
} Torus;

enum { MAX_CORRECTIONS = 32, CORRECTED_OPS = 5 /* the first five of Op */ };

/* Measured time over the formulas' time, at rising sizes of one collective. */
typedef struct {
    int count;
    float bytes[MAX_CORRECTIONS];
    float factor[MAX_CORRECTIONS];
} Correction;

/* What collectives achieve on a level; collective.c has the formulas. */
typedef struct {
    double efficiency;      /* share of the bandwidth that a large ring reaches */
    double send_efficiency; /* the same for one pair of devices */
    double all_to_all_efficiency;
    double tree_efficiency;      /* the same for all-reduces by tree or by stages */
    double in_switch_efficiency; /* 0 when the switches cannot reduce */
    double ramp_bytes;           /* bytes per device at which a transfer is half as efficient */
    double launch_s;             /* to start a collective that reaches this level */
    Correction corrections[CORRECTED_OPS]; /* for collectives that end on this level */
} LinkCurves;

typedef struct {
    char name[MAX_NAME];
    LevelKind kind;
    int size;                     /* children of one domain; 0 grows to hold the job */
    double bandwidth_bytes_per_s; /* one-way, per device, after oversubscription */
    double background_load;       /* share of it that other jobs take */
    double latency_s;             /* of one transfer across the level; per link on a torus */
    int hops;                     /* switches on the way */
    int nics;                     /* per domain of the level below; 0 for one per device */
    bool rails;
    bool follows;       /* its bandwidth is a share of that of the level below */
    bool gpu_initiated; /* a kernel can drive its links without the host, as DeepEP needs */
    LinkCurves links;
} Level;

/* A bit mask of the levels whose links a host, storage or management path also uses. */
typedef unsigned SharedLevels;

static inline bool shares_level(SharedLevels shared, int level)
{
    return (shared >> level & 1U) != 0;
}

typedef struct {
    int devices;
    int vm_devices;      /* of each VM of a slice that spans hosts; 0 where a VM is a whole host */
    SharedLevels shared; /* with its link, as when a NIC is on the same PCIe port */
    double memory_bytes;
    double link_bytes_per_s; /* one-way, per device */
    double power_w;          /* without its devices; 0 when not given */
} Host;

/* A storage or management network. Bandwidths are one-way, and 0 where they set no limit. */
typedef struct {
    bool described;
    SharedLevels shared;
    double host_bytes_per_s;    /* of each host's link to it */
    double total_bytes_per_s;   /* of all hosts together */
    double traffic_bytes_per_s; /* that each host sends all the time, such as logs and metrics */
} SideNetwork;

typedef struct {
    double device_mtbf_s; /* mean time between the interruptions that one device causes; 0: none */
    double restart_s;     /* from a failure until the checkpoint starts to load */
} Failures;

typedef enum { ALLOCATION_PACKED, ALLOCATION_SCATTERED } Allocation;
extern const char *const ALLOCATION_NAMES[];

/* Level 0 is the scale-up fabric, and the only one that can be a torus. Level 1 is the NIC, which
 * everything that goes further out passes through. */
typedef struct {
    char name[MAX_NAME];
    Accelerator accelerator;
    Level levels[MAX_LEVELS];
    int level_count;
    Torus torus; /* dimensions is 0 without one */
    Host host;
    SideNetwork storage;
    SideNetwork management;
    Failures failures;
    double pue; /* the facility's power over that of its devices and hosts; 0 counts as 1 */
    Allocation allocation;
    bool device_rdma; /* kernels can drive the NIC themselves, as DeepEP and HybridEP need */
    double price_per_device_hour;
} Cluster;

/* DeepEP's and HybridEP's kernels drive the scale-up links themselves, and the NIC if a job of so
 * many devices needs it. */
static inline bool cluster_drives_deepep(const Cluster *cluster, int devices)
{
    bool drives_nic =
        cluster->device_rdma && (cluster->level_count == 1 || cluster->levels[1].gpu_initiated);
    return cluster->levels[0].gpu_initiated && (drives_nic || devices <= cluster->levels[0].size);
}

/* A tier is a level, or one dimension of the torus. Placements have a factor on each tier, and
 * each tier is one class of links. The host link is the class after the last tier. */
static inline int cluster_inner_tiers(const Cluster *cluster)
{
    return cluster->torus.dimensions ? cluster->torus.dimensions : 1;
}

static inline int cluster_tiers(const Cluster *cluster)
{
    return cluster_inner_tiers(cluster) + cluster->level_count - 1;
}

static inline int tier_level(const Cluster *cluster, int tier)
{
    int inner = cluster_inner_tiers(cluster);
    return tier < inner ? 0 : tier - inner + 1;
}

/* The level's tier; for a torus, its last. */
static inline int level_tier(const Cluster *cluster, int level)
{
    return cluster_inner_tiers(cluster) - 1 + level;
}

enum { MAX_TIER_NAME = MAX_NAME + 2 };

/* The level's name, with .x, .y or .z on a torus. Returns `name`. */
const char *tier_name(const Cluster *cluster, int tier, char name[MAX_TIER_NAME]);

/* A device's share of the level once other jobs have taken theirs. */
static inline double level_usable_bytes_per_s(const Level *level)
{
    return level->bandwidth_bytes_per_s * (1 - level->background_load);
}

/* How many children of one domain a job can get, given its allocation; 0 for any number. */
int cluster_level_capacity(const Cluster *cluster, int level);

/* The most devices that a job can get, at most MAX_DEVICES. */
int cluster_capacity(const Cluster *cluster);

int slice_chips(SliceShape shape);

/* Whether the torus offers this shape, in any order of its sides. */
bool torus_offers(const Torus *torus, SliceShape shape);

bool torus_wraps(const Torus *torus, SliceShape shape, int dimension);

/* Writes up to `most` of the offered shapes that have `chips` chips, and returns their number. */
int torus_shapes(const Torus *torus, int chips, SliceShape *shapes, int most);

#endif
