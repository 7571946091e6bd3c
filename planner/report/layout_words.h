/* Layouts in words. */
#ifndef PLANNER_REPORT_LAYOUT_WORDS_H
#define PLANNER_REPORT_LAYOUT_WORDS_H

#include "planner/report/figures.h"
#include "solver/advice/advice.h"

Phrase show_degrees(const ParallelConfig *config); /* tp 8, pp 4, dp 32 */
Phrase show_order(RankOrder order);                /* tp-cp-dp-pp */

/* The degrees with `gap` after each name, and `separator` between them. */
Phrase show_degrees_as(const ParallelConfig *config, const char *gap, const char *separator);

/* Whether the key has any effect on this config, as cp_mode has none with cp 1. */
bool key_matters(const Job *job, const ParallelConfig *config, LayoutKey key);

/* Those of a mask of Module that a job can name. */
Phrase show_modules(unsigned modules, const char *separator);

/* Those of a mask of keys that matter, with `gap` before their values; none that places ranks. */
Phrase show_keys_as(const Job *job, const ParallelConfig *config, unsigned keys, const char *gap);
Phrase show_keys(const Job *job, const ParallelConfig *config, unsigned keys);

/* The keys that matter, other than the degrees: zero 1, shard 64, micro_batch 2. */
Phrase show_options(const Job *job, const ParallelConfig *config);

/* Each level's axes, innermost first: tp8 | dp32 | pp4. */
Phrase show_placement(const Cluster *cluster, const Plan *plan);

/* One group's factors: node 2 x leaf 32. */
Phrase show_factors(const Cluster *cluster, const LevelFactors *factors);

/* Runs of equal chunks: 3, 4 (18 times), 5. */
Phrase show_split(const Split *split);

/* What limits the plan: compute, bubble, or an axis and its level, as in dp@leaf. */
Phrase show_limit(const Cluster *cluster, const Plan *plan);

/* A level with what it is: leaf (NIC, 50 GB/s). */
Phrase show_level(const Cluster *cluster, int level);

/* Which of the engine's fraction and the margin limits the plan's memory. */
Phrase show_memory_rule(const Job *job, const Plan *plan);

/* The change, and the plan that it gives. */
Phrase show_change(const Change *change);

/* The value of a layout key below CONFIG_KEY_COUNT. */
Figure show_layout_value(const ParallelConfig *config, LayoutKey key);

/* A few words on each reason for ruling a candidate out. */
extern const char *const REJECTION_WORDS[REJECT_COUNT];

/* Each part of the step, as a sentence would name it. */
extern const char *const PART_WORDS[PART_COUNT];

/* Each kind of time and each item of memory, likewise. */
extern const char *const TIME_KIND_WORDS[TIME_KINDS];
extern const char *const MEMORY_WORDS[MEMORY_ITEMS];

#endif
