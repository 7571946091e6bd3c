/* YAML, and so JSON, into a tree. */
#ifndef INPUTS_SYNTAX_YAML_TREE_H
#define INPUTS_SYNTAX_YAML_TREE_H

#include "inputs/syntax/text_file.h"
#include "inputs/syntax/tree.h"

enum {
    MAX_KEYS = 500,           /* in one mapping of a job, as they are compared one by one */
    MAX_JSON_VALUES = 1000000 /* a report has about 300 for each plan */
};

/* Expands anchors and merge keys. Without `has_lines`, as for a flag's value, origins carry no
 * line. A text with no value gives NODE_EMPTY. */
Node *parse_yaml(Reader *reader, const TextFile *file, bool has_lines);

/* For files that programs write: a config.json, a saved report. These may be larger than a job,
 * and may hold NaN and Infinity. Returns NULL if the text is no JSON object. */
Node *parse_json(Reader *reader, const TextFile *file);

#endif
