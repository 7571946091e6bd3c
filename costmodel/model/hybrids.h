/* What a framework that builds a model from options asks of its blocks, beyond its traits. */
#ifndef COSTMODEL_MODEL_HYBRIDS_H
#define COSTMODEL_MODEL_HYBRIDS_H

#include "costmodel/model/model.h"

/* Whether only a list of single blocks describes the model. Any other is a transformer, whose
 * layers each have a mixer and then an MLP or experts. */
bool model_is_hybrid(const Model *model);

typedef struct {
    int min;
    int max;
} LayerSizes;

LayerSizes model_blocks_in_a_layer(const Model *model);

/* Words for what sets the blocks apart from those that were published, or NULL. */
const char *model_unusual_blocks(const Model *model, Precision precision);

#endif
