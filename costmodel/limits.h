/* Sizes that no input may pass. They lie well above real use, and are small enough that the
 * product of any two counts fits in 64 bits. */
#ifndef COSTMODEL_LIMITS_H
#define COSTMODEL_LIMITS_H

enum {
    MAX_NAME = 96, /* bytes, with the terminator */
    MAX_LEVELS = 8,
    MAX_TORUS_DIMS = 3,
    MAX_TIERS = MAX_LEVELS + MAX_TORUS_DIMS - 1, /* a torus gives one tier per dimension */
    MAX_LINKS = MAX_TIERS + 1,                   /* and the host link */
    MAX_LAYERS = 1024,
    MAX_PREDICTION_LAYERS = 8,
    MAX_CHUNKS = 512,     /* pp x chunks */
    MAX_BOTTLENECKS = 16, /* pipeline stages that a step prices one by one */
    MAX_DEVICES = 1 << 22,
    MAX_WIDTH = 1 << 24,    /* any width of a model, and its vocabulary */
    MAX_SEQUENCE = 1 << 27, /* tokens */
    MAX_BATCH = 1 << 26,    /* sequences */
    MAX_DIVISORS = 1600,    /* no int has more */
};

#endif
