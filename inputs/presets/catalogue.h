/* Built-in data that no job can name, such as other programs' models: the YAML files in this
 * folder. */
#ifndef INPUTS_PRESETS_CATALOGUE_H
#define INPUTS_PRESETS_CATALOGUE_H

#include "costmodel/model/model.h"
#include "inputs/syntax/tree.h"

/* The file NAME.yaml, or the value of `key` in it. Both must exist. */
const Node *read_whole_catalogue(Reader *reader, const char *name);
const Node *read_catalogue(Reader *reader, const char *name, const char *key);

/* By the name that torchtitan or MaxText gives it. */
bool find_known_model(Reader *reader, const char *name, Model *model);

/* Both leave the vocabulary and the minor keys aside. */
bool same_model_shape(const Model *a, const Model *b);
bool find_preset_like(Reader *reader, const Model *model, Model *preset);

/* The vocabulary of the tokenizer that a name or a path suggests, or 0. */
int tokenizer_vocabulary(Reader *reader, const char *name);

#endif
