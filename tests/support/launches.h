/* Exported scripts, run with stand-ins for the programs that they start. */
#ifndef TESTS_SUPPORT_LAUNCHES_H
#define TESTS_SUPPORT_LAUNCHES_H

#include "tests/support/command.h"

/* Writes torchrun and python3 into ./bin. Each prints its arguments, one to a line, and then the
 * variables that matter to CUDA. */
void write_stand_ins(void);

/* Runs a script with them. */
#define LAUNCH                                                                                     \
    "env PATH=\"$PWD/bin:$PATH\" TMPDIR=\"$PWD\" NODE_RANK=0 MASTER_ADDR=first GPUS_PER_NODE=1 "   \
    "bash "

/* In such output: whether a word is there, and the value after `--option` or `key=`, or NULL. */
bool has_word(const char *words, const char *word);
const char *value_of(const char *words, const char *option);
int number_of(const char *words, const char *option, int absent);

/* Fails the test unless the name is a line of that file in the shared reference/flags. */
void assert_known(const char *file, const char *name, size_t length);

/* Where a device is: its position on each tier, innermost first. */
enum { MOST_TIERS = 10, MOST_DEVICES = 512 };

typedef struct {
    int on[MOST_TIERS];
} Spot;

typedef struct {
    int count;
    char names[MOST_TIERS][128];
    int extent[MOST_TIERS];
} Tiers;

/* Those of a plan in a JSON report, with the extents that `placement` multiplies to. */
Tiers tiers_of(const json_t *plan, const json_t *placement, int torus_dimensions);

int factor_at(const json_t *placement, const char *group, const char *tier);

/* Fails the test unless each set of devices with the same label has the group's factors, and its
 * strides if those are given. */
void assert_groups(const Tiers *tiers, const Spot *spots, const int *labels, int devices,
                   const json_t *layout, const char *group, const char *context);

#endif
