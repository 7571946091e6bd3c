/* A tree back into YAML that means the same in any folder. */
#ifndef INPUTS_SYNTAX_YAML_WRITER_H
#define INPUTS_SYNTAX_YAML_WRITER_H

#include "inputs/syntax/tree.h"

/* The text as a YAML scalar: as it is where that is safe, and otherwise in double quotes. */
const char *yaml_scalar(Reader *reader, const char *text);

/* Flow style, with the paths of files made absolute. With `in_place`, each key and value goes on
 * the line where it was read, so that an error in the result points into the user's file. */
const char *yaml_of_tree(Reader *reader, const Node *node, bool in_place);

#endif
