/* The job keys that a study varies, by their full or short names. */
#ifndef PLANNER_ANALYSIS_STUDY_KEYS_H
#define PLANNER_ANALYSIS_STUDY_KEYS_H

#include "inputs/job/overlay.h"

#include <stdbool.h>

enum { MAX_KEY = 2 * MAX_NAME };

typedef struct {
    char name[MAX_KEY];      /* as the user wrote it */
    char path[MAX_KEY + 16]; /* as --set takes it */
} StudyKey;

/* Reads the key of KEY=VALUE. Returns the value, or NULL if the text is not one line of that form.
 */
const char *parse_study_key(const char *text, StudyKey *key);

/* The setting that gives the key a value, on behalf of a flag. */
Setting key_setting(const StudyKey *key, const char *value, const char *flag);

bool key_is(const StudyKey *key, const char *path);

/* Whether the path is of a key inside the section. */
bool key_is_under(const char *path, const char *section);

/* The path's last word: bandwidth, of cluster.levels.leaf.bandwidth. */
const char *key_leaf(const StudyKey *key);

/* The path, without the sections that go without saying: leaf.bandwidth, global_batch. */
const char *key_short_name(const StudyKey *key);

#endif
