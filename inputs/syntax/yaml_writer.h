/* A tree back into YAML that means the same in any folder. */
#ifndef INPUTS_SYNTAX_YAML_WRITER_H
#define INPUTS_SYNTAX_YAML_WRITER_H

#include "inputs/syntax/tree.h"

/* The text as a YAML scalar: as it is where that is safe, and otherwise in double quotes. */
const char *yaml_scalar(Reader *reader, const char *text);

/* One line in flow style, with the paths of files made absolute. */
const char *yaml_line(Reader *reader, const Node *node);

#endif
