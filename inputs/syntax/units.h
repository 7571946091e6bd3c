/* Numbers and quantities as people write them. Each parser returns NULL, or else what is wrong and
 * what was expected, as a constant string. */
#ifndef INPUTS_SYNTAX_UNITS_H
#define INPUTS_SYNTAX_UNITS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    UNIT_NONE,     /* 8192, 8192.0, 1_024, 1e6 */
    UNIT_SHARE,    /* 0.05 or 5% */
    UNIT_RATIO,    /* 4, 4:1 or 1:4, all 4 */
    UNIT_COUNT,    /* 8K and 4M count in 1024s */
    UNIT_TOTAL,    /* 15T counts in 1000s */
    UNIT_BYTES,    /* 80 GB, 80 GiB */
    UNIT_MESSAGE,  /* the same, or as nccl-tests has it: a bare number, or 8M in 1024s */
    UNIT_RATE,     /* to bytes per second: 50 GB/s, 400 Gb/s */
    UNIT_SECONDS,  /* 5 us */
    UNIT_METRES,   /* 2 km */
    UNIT_FLOP_RATE /* 989 TFLOP/s */
} Unit;

/* The whole text must be the quantity. */
const char *parse_quantity(const char *text, Unit unit, double *value);

/* Words may follow; `rest` is set to the first. */
const char *parse_leading_quantity(const char *text, Unit unit, double *value, const char **rest);

/* Bytes up to the end of the number that the text starts with; 0 if it starts with none. */
size_t number_length(const char *text);

#endif
