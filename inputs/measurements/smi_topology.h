/* The matrix that `nvidia-smi topo -m` prints, and what kind of node it shows. */
#ifndef INPUTS_MEASUREMENTS_SMI_TOPOLOGY_H
#define INPUTS_MEASUREMENTS_SMI_TOPOLOGY_H

#include "inputs/syntax/log_text.h"

typedef enum {
    FABRIC_PCIE,        /* no NVLink */
    FABRIC_SWITCH,      /* every pair has all of a GPU's links */
    FABRIC_FULL_MESH,   /* every pair has its own links, and equally many */
    FABRIC_PARTIAL_MESH /* some pairs have fewer, or none, as in a cube mesh */
} Fabric;

typedef struct {
    Origin origin;
    Fabric fabric; /* within an island */
    int gpus;
    int island;          /* GPUs that NVLink joins; all of them for FABRIC_PCIE */
    int links;           /* NVLinks of the GPU that has the fewest */
    bool uneven_islands; /* they differ in size, so NVLink was left out */
    bool crosses_cpu;    /* some pair's path runs through a CPU */
    int nics;
    int near_nics; /* that share a PCIe switch with a GPU */
} NodeTopology;

/* Reads the next matrix after `line`, which must start zeroed. Returns false if there is none. */
bool read_smi_topology(Reader *reader, const LogText *log, LogLine *line, NodeTopology *topology);

#endif
