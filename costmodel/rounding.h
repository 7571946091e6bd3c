/* Rounds a computed amount, at least 0, to whole units. One that is whole in exact arithmetic can
 * come out a rounding error to either side, and must not gain or lose a unit by that. */
#ifndef COSTMODEL_ROUNDING_H
#define COSTMODEL_ROUNDING_H

#include <math.h>

#define ROUNDING_TOLERANCE 1e-11

static inline double units_to_hold(double units)
{
    return ceil(units * (1 - ROUNDING_TOLERANCE));
}

static inline double units_within(double units)
{
    return floor(units * (1 + ROUNDING_TOLERANCE));
}

#endif
