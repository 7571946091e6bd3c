/* Modules: the parts of a layer that selective recomputation can run again instead of saving their
 * results. A policy is a mask of them. The names are Megatron's, where it has one. */
#ifndef COSTMODEL_MODEL_MODULE_H
#define COSTMODEL_MODEL_MODULE_H

typedef enum {
    MODULE_NONE,
    MODULE_LAYERNORM,
    MODULE_MLA_UP_PROJ, /* with the rotation */
    MODULE_CORE_ATTN,   /* its time, and the scores that plain attention saves */
    MODULE_ATTN_OUTPUT, /* its result, which needs MODULE_CORE_ATTN too */
    MODULE_ATTN_CAST,   /* the quantised copy of that */
    MODULE_ATTN_PROJ,
    MODULE_MLP_GATE,
    MODULE_MLP_ACT,
    MODULE_MOE_ACT,
} Module;

#endif
