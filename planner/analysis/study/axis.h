/* One key of a sweep, and the values that it takes. */
#ifndef PLANNER_ANALYSIS_STUDY_AXIS_H
#define PLANNER_ANALYSIS_STUDY_AXIS_H

#include "inputs/syntax/units.h"
#include "planner/analysis/call.h"
#include "planner/analysis/study/keys.h"

enum { MAX_POINTS = 1024, MAX_AXES = 2, MAX_VALUE_WORDS = 64 };

/* A value read as a quantity, such as "3200 Gb/s per node". */
typedef struct {
    double number; /* in SI units; NAN if the value is no quantity */
    Unit kind;
    double scale;                /* the SI value of one of its unit */
    bool plain;                  /* a number or a count such as 8K, and nothing else */
    char unit[MAX_VALUE_WORDS];  /* as written, with any space before it */
    char words[MAX_VALUE_WORDS]; /* after the unit, likewise */
} Quantity;

typedef struct {
    const char *text;
    Quantity quantity;
} AxisValue;

typedef struct {
    const char *text; /* KEY=VALUES, as the user wrote it */
    StudyKey key;
    AxisValue values[MAX_POINTS]; /* in the order given */
    int count;
    bool ordered; /* all are quantities of one kind */
} Axis;

/* Reads KEY=ITEM,ITEM,... where an item is a value, or a range: A..B doubles, A..BxF multiplies by
 * F and A..B+D adds D. */
void parse_axis(Call *call, const char *text, Axis *axis);

Quantity read_as_quantity(const StudyKey *key, const char *text);

typedef struct {
    char text[3 * MAX_VALUE_WORDS];
} QuantityText;

/* Enough to write any count in full, and few enough to hide the rounding of a step. */
enum { FULL_DIGITS = 12 };

/* Writes an SI number in the unit and words of `like`, to so many significant digits. */
QuantityText quantity_like(const Quantity *like, double number, int digits);

/* Writes the values' places, by rising number if the axis is ordered. */
void axis_order(const Axis *axis, int order[MAX_POINTS]);

#endif
