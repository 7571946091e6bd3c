/* Finds the best layouts of a job. This header is the solver's interface. */
#ifndef SOLVER_SEARCH_H
#define SOLVER_SEARCH_H

#include "costmodel/estimate.h"
#include "solver/guard.h"

/* SOLVER_EXHAUSTIVE prices every placement of every config. SOLVER_ENUMERATE prunes as SOLVER_GLPK
 * does, but enumerates the placements instead of solving an integer program. */
typedef enum { SOLVER_GLPK, SOLVER_EXHAUSTIVE, SOLVER_ENUMERATE } Solver;
extern const char *const SOLVER_NAMES[];

/* Lets a caller end searches early. Several threads may ask at once. */
typedef struct Stop Stop;
struct Stop {
    bool (*wanted)(Stop *stop);  /* as soon as there is a plan */
    bool (*overdue)(Stop *stop); /* even without one; may be NULL */
};

static inline bool stop_wanted(Stop *stop)
{
    return stop && stop->wanted(stop);
}

static inline bool stop_overdue(Stop *stop)
{
    return stop && stop->overdue && stop->overdue(stop);
}

/* Ranks by the fewest moving parts, and only then by speed, among the plans that it admits. */
typedef struct Simplicity Simplicity;
struct Simplicity {
    bool (*admits)(const Simplicity *self, const ParallelConfig *config,
                   const Placement *placement);
    int most_parts; /* as moving_parts_count() counts them */
};

typedef struct SearchResult SearchResult;

typedef struct {
    Solver solver;
    int top;
    /* Take the framework's own rank order and stage split, where the job pins none. */
    bool framework_defaults;
    Stop *stop; /* may be NULL; it carries the command's time limit */
    /* A further limit, for one point of a study; 0 for none. Only search_plans(),
     * search_by_objective() and search_usable_devices() take one. */
    double time_limit_s;
    double least_tokens_per_s;    /* slower plans are not wanted */
    double memory_limit_bytes;    /* if not 0, replaces the job's, and the host's is ignored */
    const Simplicity *simplicity; /* NULL to rank by speed alone */
    /* If not NULL, a proved ranking by speed over a superset of this job's plans. It bounds each
     * set of degrees by that set's plan in it, or by its last plan if the set is not listed. */
    const SearchResult *ranked;
} SearchOptions;

/* Why candidates were ruled out. A rejection counts once, however many options were still open. */
typedef struct {
    long long count[REJECT_COUNT];
    ParallelConfig example[REJECT_COUNT];
    double least_peak_bytes;  /* of the configs that overflowed */
    double least_bound_bytes; /* of the degrees that could not fit with any options */
} Rejections;

struct SearchResult {
    Plan *plans; /* best first, one per (tp, cp, pp, dp, ep); freed by search_result_free() */
    int plan_count;
    int first_space;      /* which of its config's placement problems gave the first plan */
    long long candidates; /* complete configs that fit */
    long long programs;   /* integer programs set up */
    long long placements; /* priced one by one */
    bool optimal;
    double gap; /* the share of the first plan's time that an unseen one might save */
    Rejections rejections;
    char fault[MAX_FAULT]; /* set when the search returns false */
};

/* It was stopped before it had found a plan, or shown that there is none. */
static inline bool search_gave_up(const SearchResult *result)
{
    return result->plan_count == 0 && !result->optimal;
}

/* Returns false on an internal fault, such as running out of memory. Finding no plan is no fault.
 * The result must be freed either way. Several threads may search at once. */
bool search_plans(const Job *job, const SearchOptions *options, SearchResult *result);

/* Whether the rules leave a training job any config, whatever its memory. It has no time limit. */
bool search_has_config(const Job *job);

/* Whether the job has pins, and no config with them. */
bool search_rejects_pins(const Job *job);

void search_result_free(SearchResult *result);

/* The reason that stopped the candidates that got furthest. */
Rejection furthest_rejection(const Rejections *rejections);

/* Writes the first plan's integer program in CPLEX LP format. Its optimum is the step time in
 * seconds. */
bool search_write_program(const Job *job, const SearchOptions *options, const SearchResult *result,
                          const char *path);

/* Ranks by the job's objective. It stands in for search_plans(), and is that search when the
 * objective is the step. `optimal` and `gap` speak of the objective. It keeps no state, so several
 * threads may call it at once. */
bool search_by_objective(const Job *job, const SearchOptions *options, SearchResult *result);

/* For a job in which nothing fits: the layouts that come nearest. Each search finds none if none
 * can be launched. It returns false on an internal fault; the result must be freed either way. */

/* The fastest that the first higher limit to admit any lets through. */
bool search_nearest_fit(const Job *job, const SearchOptions *options, SearchResult *result);

/* The fastest within 2% of the least peak, which takes more searches. It is `optimal` if they all
 * ran to their end. */
bool search_leanest(const Job *job, const SearchOptions *options, SearchResult *result);

#endif
