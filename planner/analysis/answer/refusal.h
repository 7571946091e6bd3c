/* Says in words why a layout cannot be launched. */
#ifndef PLANNER_ANALYSIS_ANSWER_REFUSAL_H
#define PLANNER_ANALYSIS_ANSWER_REFUSAL_H

#include "costmodel/software/rules.h"
#include "inputs/syntax/notes.h"

/* Writes "what is wrong; what is expected" for a shape that was rejected. Returns the pinned key
 * to blame, or LAYOUT_KEY_COUNT if the job pins none. */
LayoutKey explain_rejection(const Job *job, Rejection reason, const ParallelConfig *config,
                            char text[MAX_MESSAGE]);

#endif
