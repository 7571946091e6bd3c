/* One team's cluster and stack, as factors on the kinds of time of an ordinary team's. */
#ifndef COSTMODEL_TRAINING_TEAM_H
#define COSTMODEL_TRAINING_TEAM_H

#include "costmodel/estimate.h"

/* The first effects are the kinds of time before the bubble. Each level beyond the NIC then has one
 * of its own, on top of TIME_SCALE_OUT's. */
enum { FIRST_OUTER_LEVEL = 2, EFFECT_COUNT = TIME_BUBBLE + MAX_LEVELS - FIRST_OUTER_LEVEL };

/* -1 for a kind of time. */
static inline int effect_level(int effect)
{
    return effect < TIME_BUBBLE ? -1 : effect - TIME_BUBBLE + FIRST_OUTER_LEVEL;
}

typedef struct {
    double of[EFFECT_COUNT];
} Effects;

/* Makes each kind of time exp(effect) times longer, by changing the constants behind it. So
 * overlap, the bounds and the integer program all follow, and nothing beats the hardware's peak. */
void apply_effects(Job *job, const Effects *effects);

/* The share of the plan's step that each effect bears on. */
Effects effect_shares(const Plan *plan);

#endif
