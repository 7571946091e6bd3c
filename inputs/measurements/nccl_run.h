/* The output of nccl-tests and rccl-tests as it stands, and what each table measured: which
 * collective, on how many ranks and hosts. */
#ifndef INPUTS_MEASUREMENTS_NCCL_RUN_H
#define INPUTS_MEASUREMENTS_NCCL_RUN_H

#include "costmodel/hardware/collective.h"
#include "inputs/syntax/log_text.h"

/* Bandwidths are printed in GB/s with two decimals, so each is off by up to this. */
#define NCCL_ROUNDING_BYTES_PER_S 0.005e9

/* What a #wrong or error column holds. */
typedef enum { CHECK_ABSENT, CHECK_SKIPPED, CHECK_MADE } NcclCheck;

/* One size, with the first of its two measurements: the one out of place. */
typedef struct NcclRow NcclRow;
struct NcclRow {
    NcclRow *next;
    Origin origin;
    double bytes;
    double counted_bytes; /* count x the type's size: one rank's piece, where the buffer is split */
    double time_s;
    double algorithm_bytes_per_s;
    double bus_bytes_per_s;
    bool has_operator; /* the redop column is there and not blank */
    bool reduces;      /* and is not "none" */
    bool rooted;
    NcclCheck out_of_place;
    NcclCheck in_place;
};

typedef struct NcclRank NcclRank;
struct NcclRank {
    NcclRank *next;
    int rank;
    int group;
    const char *host;
};

/* What one start of a test program printed. Both lists run backwards. */
typedef struct NcclTable NcclTable;
struct NcclTable {
    NcclTable *next;
    Origin origin;
    const char *program; /* such as all_reduce_perf; NULL if it does not say */
    const char *device;  /* the first rank's; NULL if none is listed */
    NcclRank *ranks;
    NcclRow *rows; /* without those of size 0 */
    bool has_header;
    bool header_has_operator;
    Origin failure; /* of a report that the run failed; line 0 for none */
    Origin wrong;   /* of a row with wrong results; likewise */
    Origin cut_off; /* of a row that never got its time; likewise */
};

/* The tables in the order of the file; NULL if it has none. */
NcclTable *read_nccl_tables(Reader *reader, const LogText *log);

/* The one of a file that -J wrote; NULL for any other file. */
NcclTable *read_nccl_json(Reader *reader, const TextFile *file);

/* Bytes of one element, or 0. Other output may be stuck to the end of the word. */
int nccl_type_bytes(const char *word);

/* Whether its algbw is its size over its time. */
bool nccl_row_adds_up(const NcclRow *row);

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
