/* The plans that `tune` chooses among, and which of them have run. */
#ifndef PLANNER_ANALYSIS_LEARN_PROSPECTS_H
#define PLANNER_ANALYSIS_LEARN_PROSPECTS_H

#include "planner/analysis/learn/lessons.h"
#include "solver/learning/trials.h"

enum { MAX_CANDIDATES = 256 };

/* What a prospect came from. */
typedef struct {
    int candidate;  /* its place in --candidates; -1 if none */
    double prior_s; /* a candidate's step before any run */
    struct json_t *job_json;
} Provenance;

typedef struct {
    Call *call;
    Prospect *items; /* room for MAX_PROSPECTS */
    Provenance *from;
    int count;
    int opener; /* the recommended plan; -1 if there is none */
    Hypotheses *hypotheses;
} Prospects;

/* Each takes a call with lessons. The first has the fastest plans of a job and their
 * neighbours, and leaves that job taught, with one count of devices and one batch. The second has
 * the candidates of a file, each laid over the job. Both add the runs of the same job. */
Prospects search_prospects(Call *call, Job *job, struct json_t *job_json);
Prospects read_prospects(Call *call, const char *path);

#endif
