#ifndef PLANNER_EXPORT_DEEPSPEED_H
#define PLANNER_EXPORT_DEEPSPEED_H

#include "planner/export/script.h"
#include "planner/report/json_values.h"

#define DEEPSPEED_VERSION "0.20.4"

/* The batch, the precision and ZeRO. `*json` becomes NULL if memory runs out. */
void put_deepspeed_settings(json_t **json, const Launch *launch);

#endif
