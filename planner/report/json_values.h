/* Builds JSON without a check at every step: once anything fails, the value being built is NULL,
 * and so is every value that it goes into. Each takes over the reference to `value`. */
#ifndef PLANNER_REPORT_JSON_VALUES_H
#define PLANNER_REPORT_JSON_VALUES_H

#include "costmodel/hardware/cluster.h"
#include "inputs/syntax/notes.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum { REPORT_DIGITS = 15 }; /* of a real number */

void json_put(json_t **object, const char *key, json_t *value);
void json_append(json_t **array, json_t *value);

/* A string, in which bytes that are not UTF-8 become question marks. */
json_t *json_text(const char *text);

/* Rounded to an integer, if one can hold it. */
json_t *json_count(double count);

/* Null unless it is positive: 0 or NAN stands for what the job does not say enough to know. */
json_t *json_known(double value);

/* A level's name; null for -1. */
json_t *json_level(const Cluster *cluster, int level);

json_t *json_warnings(const Notes *notes);

/* Returns false if the value is NULL. */
bool json_print(FILE *out, json_t *value);

#endif
