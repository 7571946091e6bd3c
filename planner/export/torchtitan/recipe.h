#ifndef PLANNER_EXPORT_TORCHTITAN_RECIPE_H
#define PLANNER_EXPORT_TORCHTITAN_RECIPE_H

#include "planner/export/script.h"

/* Whether there is a recipe for the model. If so, it notes the settings that the recipe leaves out.
 */
bool prepare_torchtitan_recipe(Launch *launch);

/* A Python module with the functions `planned` and `timed`. */
void write_torchtitan_recipe(FILE *out, const Launch *launch);

bool torchtitan_chunks_loss(const Job *job);

#endif
