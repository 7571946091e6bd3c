/* Slurm's host lists, such as gpu[001-016,020],login1. */
#ifndef INPUTS_HOSTS_HOST_LIST_H
#define INPUTS_HOSTS_HOST_LIST_H

#include "inputs/hosts/name_set.h"
#include "inputs/syntax/text_file.h"

enum {
    MAX_HOST_NAME = 255,          /* bytes, as in DNS */
    MAX_LISTED_NAMES = 1 << 17,   /* distinct hosts, or switches, in one file or list */
    MAX_EXPANDED_NAMES = 1 << 20, /* with their repeats */
};

/* Where the names of a list go. */
typedef struct {
    Reader *reader;
    Origin origin;
    const char *key;
    NameSet *set;
    Numbers *numbers; /* receives each name's number in the set */
    int *expanded;    /* names so far, over all the lists of one file */
} NameSink;

/* Fails if the name is too long, or would not print on one line. */
void check_name(const NameSink *sink, const char *name);

/* Adds the name as it stands. */
void take_name(const NameSink *sink, const char *name);

/* Adds each name of the list, in its order. Commas and white space separate the items. */
void take_host_list(const NameSink *sink, const char *list);

#endif
