/* YAML, and so JSON, into a tree. */
#ifndef INPUTS_SYNTAX_YAML_TREE_H
#define INPUTS_SYNTAX_YAML_TREE_H

#include "inputs/syntax/text_file.h"
#include "inputs/syntax/tree.h"

/* Expands anchors and merge keys. Without `has_lines`, as for a flag's value, origins carry no
 * line. A text with no value gives NODE_EMPTY. */
Node *parse_yaml(Reader *reader, const TextFile *file, bool has_lines);

#endif
