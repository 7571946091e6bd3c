#include "solver/placement/formulation.h"

#include "costmodel/integers.h"

#include <math.h>
#include <string.h>

/* constant + sum of coefficient x a flow's time + sum of coefficient x a window's column */
typedef struct {
    double constant_s;
    double flow[MAX_FLOWS];
    double window[MAX_WINDOWS];
} Expression;

typedef struct {
    const Problem *problem;
    const Cluster *cluster;
    const Columns *columns;
    ConstraintSink add;
    void *sink;
    double *coefficients; /* of the constraint being written */
    WindowTime least[MAX_WINDOWS];
    WindowTime most[MAX_WINDOWS];
    double column_s[MAX_WINDOWS]; /* seconds of the window per unit of its column */
    Expression lengths[MAX_WINDOWS];
} Writer;

Columns program_columns(const Problem *problem)
{
    Columns columns = {0};
    for (Group group = 0; group < GROUP_COUNT; group++) {
        const FactorSet *set = problem->space->rows[group];
        bool leads = set && problem->conditions.leader[group] == group;
        columns.first[group] = leads ? columns.step : -1;
        columns.step += leads ? set->count : 0;
    }
    columns.count = columns.step + 1 + problem->graph->window_count;
    return columns;
}

static void emit(const Writer *writer, const char *kind, Sense sense, double bound)
{
    writer->add(writer->sink, kind, writer->coefficients, sense, bound);
    memset(writer->coefficients, 0, (size_t)writer->columns->count * sizeof(double));
}

/* A number that a factorization has on one tier or level, and that is summed in a constraint. */
typedef int (*Measure)(const Cluster *cluster, const LevelFactors *factors, int where, int value);

static void add_measure(const Writer *writer, Group group, Measure measure, int where, int value,
                        int sign)
{
    const FactorSet *set = writer->problem->space->rows[group];
    for (int r = 0; r < set->count; r++) {
        writer->coefficients[writer->columns->first[group] + r] +=
            sign * measure(writer->cluster, &set->factors[r], where, value);
    }
}

/* Factors multiply exactly when their exponents of each prime add up. */
static int exponent(const Cluster *cluster, const LevelFactors *factors, int tier, int prime)
{
    (void)cluster;
    int count = 0;
    for (int factor = factors->factor[tier]; factor % prime == 0; factor /= prime) {
        count++;
    }
    return count;
}

/* On a torus, draw a factorization as an arc from its stride to stride x factor, in a graph of the
 * side's divisors. Parts tile the whole when their arcs form a path, which is flow conservation: at
 * each divisor, as many leave as arrive. */
static int departures(const Cluster *cluster, const LevelFactors *factors, int dimension,
                      int divisor)
{
    (void)cluster;
    return (factors->stride[dimension] == divisor) -
           (factors->stride[dimension] * factors->factor[dimension] == divisor);
}

static int reaches(const Cluster *cluster, const LevelFactors *factors, int level, int unused)
{
    (void)unused;
    return factors_top_level(cluster, factors) >= level;
}

static int starts_below(const Cluster *cluster, const LevelFactors *factors, int level, int unused)
{
    (void)unused;
    return factors_bottom_level(cluster, factors) < level;
}

static void write_balance(const Writer *writer, const Tie *tie, Measure measure, int tier,
                          int value)
{
    LevelFactors grid = factors_of_grid(writer->problem->space->grid);
    for (int i = 0; i < tie->count; i++) {
        add_measure(writer, tie->parts[i], measure, tier, value, 1);
    }
    if (tie->whole != GROUP_COUNT) {
        add_measure(writer, tie->whole, measure, tier, value, -1);
    }
    emit(writer, "tie", SENSE_EQUAL,
         tie->whole == GROUP_COUNT ? measure(writer->cluster, &grid, tier, value) : 0);
}

static void write_tie(const Writer *writer, const Tie *tie)
{
    for (int tier = 0; tier < cluster_tiers(writer->cluster); tier++) {
        int left = writer->problem->space->grid->extent[tier];
        int divisors[MAX_DIVISORS];
        int count = list_divisors(left, divisors);
        for (int i = 1; i < count; i++) {
            if (tier < writer->cluster->torus.dimensions) {
                write_balance(writer, tie, departures, tier, divisors[i]);
            } else if (left % divisors[i] == 0) { /* a prime, since smaller ones are divided out */
                write_balance(writer, tie, exponent, tier, divisors[i]);
                while (left % divisors[i] == 0) {
                    left /= divisors[i];
                }
            }
        }
    }
}

static void write_conditions(const Writer *writer)
{
    const Conditions *conditions = &writer->problem->conditions;
    for (Group group = 0; group < GROUP_COUNT; group++) {
        int first = writer->columns->first[group];
        if (first >= 0) {
            for (int r = 0; r < writer->problem->space->rows[group]->count; r++) {
                writer->coefficients[first + r] = 1;
            }
            emit(writer, "one_row", SENSE_EQUAL, 1);
        }
    }
    for (int i = 0; i < conditions->tie_count; i++) {
        write_tie(writer, &conditions->ties[i]);
    }
    for (int i = 0; i < conditions->nest_count; i++) {
        for (int level = 1; level < writer->cluster->level_count; level++) {
            add_measure(writer, conditions->nests[i].inner, reaches, level, 0, 1);
            add_measure(writer, conditions->nests[i].outer, starts_below, level, 0, 1);
            emit(writer, "nest", SENSE_AT_MOST, 1);
        }
    }
}

/* Moves weight x a flow's time, or its time on a link, to the left side of the constraint. Its
 * least value needs no column, and is returned instead. */
static double subtract_flow(const Writer *writer, int f, int link, double weight)
{
    const Problem *problem = writer->problem;
    const FlowCost *costs = problem->costs.of[f];
    double least = INFINITY;
    for (int r = 0; r < problem->costs.count[f]; r++) {
        least = fmin(least, link < 0 ? costs[r].time_s : costs[r].busy_s[link]);
    }
    if (problem->costs.count[f] > 1) {
        int first =
            writer->columns->first[problem->conditions.leader[problem->graph->flows[f].group]];
        for (int r = 0; r < problem->costs.count[f]; r++) {
            writer->coefficients[first + r] -=
                weight * ((link < 0 ? costs[r].time_s : costs[r].busy_s[link]) - least);
        }
    }
    return weight * least;
}

/* column >= expression, where one unit of the column is `column_s` */
static void write_at_least(const Writer *writer, const char *kind, int column, double column_s,
                           const Expression *expression)
{
    const Graph *graph = writer->problem->graph;
    double bound = expression->constant_s / column_s;
    for (int f = 0; f < graph->flow_count; f++) {
        bound += expression->flow[f] > 0
                     ? subtract_flow(writer, f, -1, expression->flow[f] / column_s)
                     : 0;
    }
    for (int w = 0; w < graph->window_count; w++) {
        writer->coefficients[writer->columns->step + 1 + w] =
            -expression->window[w] * writer->column_s[w] / column_s;
    }
    writer->coefficients[column] = 1;
    emit(writer, kind, SENSE_AT_LEAST, bound);
}

static void write_link_limit(const Writer *writer, int w, int link)
{
    const Graph *graph = writer->problem->graph;
    FlowCalls calls = graph_calls(graph, w, false);
    double bound = graph->windows[w].offset_s / writer->column_s[w];
    for (int f = 0; f < graph->flow_count; f++) {
        bound +=
            calls.of[f] > 0 ? subtract_flow(writer, f, link, calls.of[f] / writer->column_s[w]) : 0;
    }
    writer->coefficients[writer->columns->step + 1 + w] = 1;
    emit(writer, "links", SENSE_AT_LEAST, bound);
}

static void sum_terms(const Writer *writer, const OverlapWindow *window, Expression *sum)
{
    const Graph *graph = writer->problem->graph;
    for (int i = 0; i < window->term_count; i++) {
        const Term *term = &graph->terms[window->first_term + i];
        if (term->kind == TERM_TIME) {
            sum->constant_s += term->count;
        } else if (term->kind == TERM_FLOW) {
            sum->flow[term->index] += term->count * term->exposed;
        } else {
            const Expression *inner = &writer->lengths[term->index];
            sum->constant_s += term->count * inner->constant_s;
            for (int f = 0; f < graph->flow_count; f++) {
                sum->flow[f] += term->count * inner->flow[f];
            }
            for (int w = 0; w <= term->index; w++) {
                sum->window[w] += term->count * inner->window[w];
            }
        }
    }
}

/* A window gets a column only if its floor or a link could outlast its terms. */
static void write_window(Writer *writer, int w)
{
    const Graph *graph = writer->problem->graph;
    const OverlapWindow *window = &graph->windows[w];
    Expression *length = &writer->lengths[w];
    *length = (Expression){0};
    if (writer->most[w].duration_s == writer->least[w].duration_s || writer->column_s[w] == 0) {
        length->constant_s = writer->least[w].duration_s;
        return;
    }
    sum_terms(writer, window, length);
    int column = writer->columns->step + 1 + w;
    bool limited = window->floor_s > writer->least[w].sum_s;
    if (limited) {
        write_at_least(writer, "floor", column, writer->column_s[w],
                       &(Expression){.constant_s = window->floor_s});
    }
    for (int link = 0; link < graph->link_count; link++) {
        if (window->offset_s + writer->most[w].busy_s[link] >
            fmax(writer->least[w].sum_s, window->floor_s)) {
            write_link_limit(writer, w, link);
            limited = true;
        }
    }
    if (limited) {
        write_at_least(writer, "terms", column, writer->column_s[w], length);
        *length = (Expression){0};
        length->window[w] = 1;
    }
}

static void write_ceiling(const Writer *writer, Ceiling ceiling)
{
    int w = ceiling.window;
    int column = writer->columns->step + 1 + w;
    if (writer->most[w].duration_s > ceiling.most_s) {
        write_at_least(writer, "terms", column, writer->column_s[w], &writer->lengths[w]);
        writer->coefficients[column] = 1;
        emit(writer, "ceiling", SENSE_AT_MOST, ceiling.most_s / writer->column_s[w]);
    }
}

/* Evaluates the graph with every flow at its least and at its most, and scales each window's column
 * by how often the window runs in a step, so that all columns weigh alike. Returns the unit. */
static double measure_windows(Writer *writer)
{
    const Problem *problem = writer->problem;
    const Graph *graph = problem->graph;
    FlowCost least[MAX_FLOWS];
    FlowCost most[MAX_FLOWS];
    for (int f = 0; f < graph->flow_count; f++) {
        least[f] = most[f] = problem->costs.of[f][0];
        for (int r = 1; r < problem->costs.count[f]; r++) {
            least[f] = flow_cost_min(&least[f], &problem->costs.of[f][r]);
            most[f] = flow_cost_max(&most[f], &problem->costs.of[f][r]);
        }
    }
    graph_evaluate(graph, most, writer->most);
    double unit_s = PROGRAM_TIME_UNIT * graph_evaluate(graph, least, writer->least);
    double runs[MAX_WINDOWS] = {0};
    for (int e = 0; e < graph->end_count; e++) {
        runs[graph->ends[e].step] = 1;
    }
    for (int c = 0; c < graph->ceiling_count; c++) {
        runs[graph->ceilings[c].window] = 1;
    }
    for (int w = graph->window_count - 1; w >= 0; w--) {
        writer->column_s[w] = runs[w] > 0 ? unit_s / runs[w] : 0;
        for (int i = 0; i < graph->windows[w].term_count; i++) {
            const Term *term = &graph->terms[graph->windows[w].first_term + i];
            if (term->kind == TERM_WINDOW || term->kind == TERM_REPLAY) {
                runs[term->index] = fmax(runs[term->index], runs[w] * term->count);
            }
        }
    }
    return unit_s;
}

void state_program(const Problem *problem, bool timed, Columns *columns, ConstraintSink add,
                   void *sink)
{
    Context *context = problem->context;
    const Graph *graph = problem->graph;
    size_t bytes = (size_t)columns->count * sizeof(double);
    /* Too large for the stack. Its arrays are written before they are read. */
    Writer *writer =
        buffer_reserve(&context->store, &context->coefficients, sizeof *writer + bytes);
    writer->problem = problem;
    writer->cluster = &context->job->cluster;
    writer->columns = columns;
    writer->add = add;
    writer->sink = sink;
    writer->coefficients = memset(writer + 1, 0, bytes);
    write_conditions(writer);
    if (!timed) {
        return;
    }
    columns->unit_s = measure_windows(writer);
    for (int w = 0; w < graph->window_count; w++) {
        write_window(writer, w);
    }
    for (int c = 0; c < graph->ceiling_count; c++) {
        write_ceiling(writer, graph->ceilings[c]);
    }
    for (int e = 0; e < graph->end_count; e++) {
        write_at_least(writer, "stage", columns->step, columns->unit_s,
                       &writer->lengths[graph->ends[e].step]);
    }
}
