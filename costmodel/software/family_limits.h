/* Whether a framework's model definition can take a model's layers, beyond their traits. */
#ifndef COSTMODEL_SOFTWARE_FAMILY_LIMITS_H
#define COSTMODEL_SOFTWARE_FAMILY_LIMITS_H

#include "costmodel/job.h"

/* The n such that every nth layer has one block, and all the others another: of the blocks that mix
 * tokens, or with `mixes` false of the others. 1 if the layers are alike, and 0 if there is none.
 */
int model_block_step(const Model *model, bool mixes);

/* The model must have the family's traits. */
bool family_takes_layers(const Job *job, const ModelFamily *family);

#endif
