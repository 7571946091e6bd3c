/* Input comes in layers: presets, files that name them as a `base`, the job, and its flags. This
 * flattens them into one tree. */
#ifndef INPUTS_JOB_OVERLAY_H
#define INPUTS_JOB_OVERLAY_H

#include "inputs/presets/presets.h"
#include "inputs/syntax/tree.h"

/* A flag, or one --set. */
typedef struct {
    const char *key;   /* dotted; a level is addressed by its name */
    const char *value; /* YAML */
    const char *flag;  /* for messages */
} Setting;

/* Turns a preset's name, a path, or a mapping with or without a `base`, into a mapping without
 * one, whose paths are named from `path`. It uses up the node. */
Node *resolve(Reader *reader, Node *node, PresetKind kind, const char *path);

/* Resolves `base`, and lays a resolved mapping over it. */
Node *resolve_over(Reader *reader, Node *base, Node *map, PresetKind kind);

/* Lays one mapping over another, and uses it up. */
void add_layer(Reader *reader, Node *under, Node *over);

bool is_from_preset(const Node *node);

void apply_setting(Reader *reader, Node *job, const Setting *setting);

/* The same for a value that is already a tree, which this uses up. */
void apply_value(Reader *reader, Node *job, const char *dotted_key, Node *value);

void free_streams(KeptStream *streams);

/* Puts the contents of each file that the job names in the place of its name, so that the job means
 * the same when it is written out and read anywhere. Presets keep their names. */
void make_self_contained(Reader *reader, Node *job);

#endif
