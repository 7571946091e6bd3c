/* The hosts that a job was given, and where they hang among the cluster's levels. This header is
 * the interface of inputs/hosts/. */
#ifndef INPUTS_HOSTS_ALLOCATION_H
#define INPUTS_HOSTS_ALLOCATION_H

#include "costmodel/hardware/host_map.h"
#include "inputs/syntax/reader.h"

enum { MAX_ALLOCATED_HOSTS = 1 << 16 };

typedef struct {
    const char *topology_path; /* "-" for standard input */
    const char *topology_text; /* if not NULL, stands in for that file's contents */
    const char *topology_name; /* which of a topology.yaml's; may be NULL */
    const char *nodes_path;    /* a file of hosts; if NULL, `nodes_text` holds them */
    const char *nodes_text;
    const char *nodes_from; /* the flag or variable that gave them */
} HostSource;

/* One domain of the innermost level that joins hosts. */
typedef struct {
    int room; /* for more hosts than were given, as far as the file or the cluster tells */
    const char *free_host; /* one that the file lists there, and that was not given; may be NULL */
} Vacancy;

/* Hosts are numbered in the order given. */
typedef struct {
    HostTree tree;
    const char **host_names;
    char **domain_names[MAX_LEVELS]; /* a domain that the file does not name has "" */
    Vacancy *vacancies;
    int own_levels; /* the cluster's, before any were added */
    Taken *memory;  /* owns all of the above */
} HostSet;

/* Returns false, with notes->error set, on bad input. Where the file has more tiers than the
 * cluster has levels, it adds levels as fast as the outermost. The hosts must be freed either way.
 */
bool read_hosts(const HostSource *source, Cluster *cluster, HostSet *hosts, Notes *notes);

void host_set_free(HostSet *hosts);

#endif
