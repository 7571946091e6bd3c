/* Reads a Hugging Face config.json as the keys of a model file. */
#ifndef INPUTS_HUGGINGFACE_CONFIG_H
#define INPUTS_HUGGINGFACE_CONFIG_H

#include "inputs/syntax/text_file.h"
#include "inputs/syntax/tree.h"

/* Returns NULL if the file is not one, but could be a model file of meshplan's own. */
Node *parse_hugging_face(Reader *reader, const TextFile *file);

#endif
