/* Works out what an nccl-tests table measured: which collective, on how many ranks and hosts. */
#ifndef INPUTS_MEASUREMENTS_NCCL_RUN_H
#define INPUTS_MEASUREMENTS_NCCL_RUN_H

#include "costmodel/hardware/collective.h"
#include "inputs/measurements/nccl_log.h"

/* What the user says of runs that do not say it themselves. */
typedef struct {
    Op op;     /* OP_COUNT if not given */
    int ranks; /* 0 if not given */
} NcclHints;

typedef struct {
    Op op;
    int ranks;
    int per_host;     /* the most on one host; 0 unless every rank is listed */
    bool uneven;      /* some host has fewer */
    int listed_ranks; /* what the rank list suggests, where the figures overrule it; else 0 */
} NcclRun;

/* Returns NULL, or else why the table is of no use. Fails if the table contradicts itself or the
 * hints, or if it leaves something open that they do not settle. */
const char *identify_nccl_run(Reader *reader, const NcclTable *table, NcclHints hints,
                              NcclRun *run);

/* Takes all_to_all, alltoall or alltoall_perf, and so on. Returns OP_COUNT for anything else. */
Op op_named(const char *name);

#endif
