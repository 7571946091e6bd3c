/* Each reads one section of a job from its flattened tree, and checks it. */
#ifndef INPUTS_JOB_SECTIONS_H
#define INPUTS_JOB_SECTIONS_H

#include "costmodel/job.h"
#include "inputs/syntax/fields.h"

enum { MAX_EXPERTS = 1 << 14, MAX_IMAGE_TOKENS = 1 << 20 };

#define LONGEST_S 1e15 /* of any time in a run */

void read_model(Reader *reader, const Node *map, Model *model);

/* model_pattern.c: expands a model that has a `pattern`, once its other keys are read. */
void read_pattern(Reader *reader, const Node *map, Model *model);

/* Fills in what attention leaves to its defaults, and checks it. */
void complete_attention(Reader *reader, const Node *map, int hidden, AttentionSpec *attention);

/* The keys of a block, within a BlockSpec. */
const Field *block_fields(KindId kind);

/* Gives the model its tower, if the section of the job has images among so many tokens. */
void add_images(Reader *reader, const Node *map, int tokens, Images *images, Model *model);

/* Has the job hold the weights as the checkpoint does, unless `given` is another precision. */
void follow_checkpoint(const Node *given, Precision *precision, Model *model);

void read_cluster(Reader *reader, Node *map, Cluster *cluster);

/* A saved copy of a preset takes the keys that came later from that preset. */
Node *upgrade_profile(Reader *reader, Node *profile);

/* These also read the parts of the job that come before them here. */
void read_software(Reader *reader, const Node *map, Job *job);
void read_training(Reader *reader, const Node *map, Job *job);
void read_layout(Reader *reader, const Node *map, Job *job);

/* Reads `objective`, and checks that the job says enough to price its checkpoints. */
void read_objective(Reader *reader, const Node *root, const Node *cluster, Job *job);

/* The same for a serving job. `layout` may be NULL. */
void read_engine(Reader *reader, const Node *map, Job *job);
void read_serving(Reader *reader, const Node *map, const Node *layout, Job *job);
void read_serving_layout(Reader *reader, const Node *map, Job *job);

/* The values that a checked mapping of single-valued layout keys allows. */
void read_choices(Reader *reader, const Node *map, const Model *model,
                  Choice choices[CHOICE_KEY_COUNT]);

/* levels.c: a cluster's `levels`, with their bandwidths as one-way per device. */
void read_levels(Reader *reader, const Node *list, Cluster *cluster);
void list_level_names(const Cluster *cluster, const char **names);

/* "900 GB/s bidirectional per node", or "2 TB/s aggregate" */
typedef struct {
    double bytes_per_s; /* one-way */
    const char *per;    /* NULL if it does not say */
    bool total;
} Bandwidth;

/* `expected` lists the words that may follow the number. */
Bandwidth read_bandwidth_words(Reader *reader, const Node *node, bool may_be_total,
                               const char *expected);

/* The devices that share a bandwidth which is per a level or per device. Returns 0 if some level up
 * to that has no size, and -1 for another word. */
double devices_per(const Cluster *cluster, const char *word);

/* level_links.c: a level's links, latency and hops, once its kind, size and bandwidth are read. */
void read_level_links(Reader *reader, const Node *map, Cluster *cluster, int index);

/* A YAML comment for each level of a cluster file whose links are left to the default. */
const char *describe_default_links(Reader *reader, const char *path);

/* Gives one of a cluster's outer levels the links of the one before it, a switch further away. */
void follow_level_below(Level *level);

/* Gives the job the rules of the `generic` profile, and leaves its speeds and switches. Returns
 * false if memory ran out. */
bool lift_framework_limits(Job *job);

/* The keys of a job, and of each of its mappings. */
extern const Field JOB_FIELDS[], MODEL_FIELDS[], MOE_FIELDS[], MLA_FIELDS[], WINDOW_FIELDS[],
    VISION_FIELDS[], QUANTIZATION_FIELDS[], CLUSTER_FIELDS[], ACCELERATOR_FIELDS[], LEVEL_FIELDS[],
    NETWORK_FIELDS[], SOFTWARE_FIELDS[], SERVING_SOFTWARE_FIELDS[], TRAINING_FIELDS[],
    SERVING_FIELDS[];

/* Those that hold constants fitted to measurements. ENGINE_FIELDS are within Software. */
extern const Field KERNEL_FIELDS[], LINK_FIELDS[], TUNING_FIELDS[], ENGINE_FIELDS[];

/* What one value of a layout key below CHOICE_KEY_COUNT may be. */
Field layout_field(LayoutKey key, const Model *model);

extern const char *const AXIS_NAMES[];
extern const char *const ZERO_NAMES[];

/* launch_section.c */
extern const Field LAUNCH_FIELDS[];
extern const Field FAMILY_FIELDS[];
extern const Field CP_LIMIT_FIELDS[];

/* Leaves a flattened profile only the launch rules of its own framework, and the user's. */
void settle_launch_rules(Reader *reader, Node *profile);
extern const char *const PREFILL_KEYS[];

/* An order of axes, as a list or as "tp-cp-dp-pp". Those left out follow in that order. */
RankOrder read_order(Reader *reader, const Node *node);

#endif
