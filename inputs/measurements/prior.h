/* What is believed of a team before its runs are seen. */
#ifndef INPUTS_MEASUREMENTS_PRIOR_H
#define INPUTS_MEASUREMENTS_PRIOR_H

#include "costmodel/training/prior.h"
#include "inputs/syntax/tree.h"

/* The built-in one, with the keys of `changes`, which may be NULL. */
Prior read_prior(Reader *reader, const Node *changes);

#endif
