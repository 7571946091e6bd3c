#include "solver/placement/formulation.h"

#include "costmodel/integers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Times are in units of this share of the step's lower bound, which keeps coefficients in the range
 * where the solver's tolerances hold. */
#define PROGRAM_TIME_UNIT 1e-3

/* Smaller coefficients are rounding noise, and would only upset the scaling. */
#define NEGLIGIBLE 1e-9

/* In place of a window, and of a class of links. */
enum { STEP = -1, ALL_LINKS = -1 };

/* constant + sum of coefficient x a flow's time + sum of coefficient x a window's column */
typedef struct {
    double constant_s;
    double flow[MAX_FLOWS];
    double window[MAX_WINDOWS];
} Expression;

typedef struct {
    const Problem *problem;
    const Cluster *cluster;
    const Graph *graph;
    Program *program;
    bool named;
    double *coefficients; /* of the constraint being written, by column */
    int *indices;         /* working memory for emit() */
    WindowTime least[MAX_WINDOWS];
    WindowTime most[MAX_WINDOWS];
    double column_s[MAX_WINDOWS]; /* seconds of the window per unit of its column */
    Expression lengths[MAX_WINDOWS];
} Writer;

/* As x_dp_1.32.4: the factor on each tier, and on a torus s and the stride. */
static void name_factor_column(const Writer *writer, Group group, int r)
{
    const LevelFactors *factors = writer->problem->space->sets[group]->factors;
    char name[200];
    int length =
        snprintf(name, sizeof name, "x_%s%s", GROUP_NAMES[group], factors ? "" : "_in_order");
    for (int tier = 0; factors && tier < cluster_tiers(writer->cluster); tier++) {
        length += snprintf(name + length, sizeof name - (size_t)length, "%c%d", tier ? '.' : '_',
                           factors[r].factor[tier]);
        if (tier < writer->cluster->torus.dimensions) {
            length += snprintf(name + length, sizeof name - (size_t)length, "s%d",
                               factors[r].stride[tier]);
        }
    }
    glp_set_col_name(writer->program->lp, writer->program->first[group] + r, name);
}

static void add_columns(const Writer *writer)
{
    Program *program = writer->program;
    for (Group group = 0; group < GROUP_COUNT; group++) {
        const FactorSet *set = writer->problem->space->sets[group];
        bool leads = set && writer->problem->conditions.leader[group] == group;
        program->first[group] = leads ? glp_add_cols(program->lp, set->count) : 0;
        for (int r = 0; leads && r < set->count; r++) {
            glp_set_col_kind(program->lp, program->first[group] + r, GLP_BV);
            if (writer->named) {
                name_factor_column(writer, group, r);
            }
        }
    }
    const MeshChoices *meshes = writer->problem->meshes;
    program->first_mesh = meshes ? glp_add_cols(program->lp, meshes->count) : 0;
    for (int i = 0; meshes && i < meshes->count; i++) {
        glp_set_col_kind(program->lp, program->first_mesh + i, GLP_BV);
        if (writer->named) {
            char name[32];
            snprintf(name, sizeof name, "y_mesh_%d", i + 1);
            glp_set_col_name(program->lp, program->first_mesh + i, name);
        }
    }
    program->step = glp_add_cols(program->lp, 1 + writer->graph->window_count);
    glp_set_obj_coef(program->lp, program->step, 1);
    for (int i = 0; i <= writer->graph->window_count; i++) {
        glp_set_col_bnds(program->lp, program->step + i, GLP_LO, 0, 0);
        if (writer->named) {
            char name[32];
            snprintf(name, sizeof name, "window_%d", i);
            glp_set_col_name(program->lp, program->step + i, i ? name : "step");
        }
    }
}

static int window_column(const Writer *writer, int w)
{
    return writer->program->step + 1 + w;
}

/* Adds the coefficients as a constraint, and clears them. `kind` is a word for its name, and `type`
 * is GLPK's: GLP_FX for = bound, GLP_LO for >= and GLP_UP for <=. */
static void emit(const Writer *writer, const char *kind, int type, double bound)
{
    glp_prob *lp = writer->program->lp;
    double *values = writer->coefficients;
    int columns = glp_get_num_cols(lp);
    int count = 0;
    for (int column = 1; column <= columns; column++) { /* packs those that count to the front */
        if (fabs(values[column]) > NEGLIGIBLE) {
            writer->indices[++count] = column;
            values[count] = values[column];
        }
    }
    if (count > 0 || (bound != 0 && type != GLP_UP)) {
        int row = glp_add_rows(lp, 1);
        glp_set_mat_row(lp, row, count, writer->indices, values);
        glp_set_row_bnds(lp, row, type, bound, bound);
        if (writer->named) {
            char name[32];
            snprintf(name, sizeof name, "%s_%d", kind, row);
            glp_set_row_name(lp, row, name);
        }
    }
    memset(values + 1, 0, (size_t)columns * sizeof *values);
}

/* Factors multiply exactly when their exponents of each prime add up. */
static int exponent(const LevelFactors *factors, int tier, int prime)
{
    int count = 0;
    for (int factor = factors->factor[tier]; factor % prime == 0; factor /= prime) {
        count++;
    }
    return count;
}

/* On a torus, draw a factorization as an arc from its stride to stride x factor, in a graph of the
 * side's divisors. Parts tile the whole when their arcs form a path, which is flow conservation: at
 * each divisor, as many leave as arrive. */
static int departures(const LevelFactors *factors, int dimension, int divisor)
{
    return (factors->stride[dimension] == divisor) -
           (factors->stride[dimension] * factors->factor[dimension] == divisor);
}

/* exponent() or departures(): a quantity in which the parts of a tie add up to its whole. */
typedef int (*Measure)(const LevelFactors *factors, int tier, int value);

static void add_measure(const Writer *writer, Group group, Measure measure, int tier, int value,
                        int sign)
{
    const FactorSet *set = writer->problem->space->sets[group];
    for (int r = 0; r < set->count; r++) {
        writer->coefficients[writer->program->first[group] + r] +=
            sign * measure(&set->factors[r], tier, value);
    }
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
    emit(writer, "tie", GLP_FX, tie->whole == GROUP_COUNT ? measure(&grid, tier, value) : 0);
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

/* The inner group may reach the level, or the outer may start below it, but not both. */
static void write_nest(const Writer *writer, Nest nest, int level)
{
    const FactorSet *inner = writer->problem->space->sets[nest.inner];
    const FactorSet *outer = writer->problem->space->sets[nest.outer];
    for (int r = 0; r < inner->count; r++) {
        writer->coefficients[writer->program->first[nest.inner] + r] +=
            factors_top_level(writer->cluster, &inner->factors[r]) >= level;
    }
    for (int r = 0; r < outer->count; r++) {
        writer->coefficients[writer->program->first[nest.outer] + r] +=
            factors_bottom_level(writer->cluster, &outer->factors[r]) < level;
    }
    emit(writer, "nest", GLP_UP, 1);
}

/* One mesh is built, and x = the sum of y over the meshes that give the group those factors. Each
 * mesh meets the other conditions already. */
static void write_meshes(const Writer *writer, const MeshChoices *meshes)
{
    const Program *program = writer->program;
    for (int i = 0; i < meshes->count; i++) {
        writer->coefficients[program->first_mesh + i] = 1;
    }
    emit(writer, "one_mesh", GLP_FX, 1);
    for (Group group = 0; group < GROUP_COUNT; group++) {
        for (int r = 0; program->first[group] && r < writer->problem->space->sets[group]->count;
             r++) {
            for (int i = 0; i < meshes->count; i++) {
                writer->coefficients[program->first_mesh + i] = meshes->of[i].chosen[group] == r;
            }
            writer->coefficients[program->first[group] + r] = -1;
            emit(writer, "mesh", GLP_FX, 0);
        }
    }
}

static void write_conditions(const Writer *writer)
{
    const Conditions *conditions = &writer->problem->conditions;
    for (Group group = 0; group < GROUP_COUNT; group++) {
        int first = writer->program->first[group];
        if (first > 0) {
            for (int r = 0; r < writer->problem->space->sets[group]->count; r++) {
                writer->coefficients[first + r] = 1;
            }
            emit(writer, "one_row", GLP_FX, 1);
        }
    }
    for (int i = 0; i < conditions->tie_count; i++) {
        write_tie(writer, &conditions->ties[i]);
    }
    for (int i = 0; i < conditions->nest_count; i++) {
        for (int level = 1; level < writer->cluster->level_count; level++) {
            write_nest(writer, conditions->nests[i], level);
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
        least = fmin(least, link == ALL_LINKS ? costs[r].time_s : costs[r].busy_s[link]);
    }
    if (problem->costs.count[f] > 1) {
        int first =
            writer->program->first[problem->conditions.leader[problem->graph->flows[f].group]];
        for (int r = 0; r < problem->costs.count[f]; r++) {
            writer->coefficients[first + r] -=
                weight * ((link == ALL_LINKS ? costs[r].time_s : costs[r].busy_s[link]) - least);
        }
    }
    return weight * least;
}

/* The length of window w >= expression, which counts the flows' time on a link, or in all. */
static void write_at_least(const Writer *writer, const char *kind, int w,
                           const Expression *expression, int link)
{
    const Graph *graph = writer->graph;
    double column_s = w == STEP ? writer->program->unit_s : writer->column_s[w];
    double bound = expression->constant_s / column_s;
    for (int f = 0; f < graph->flow_count; f++) {
        bound += expression->flow[f] > 0
                     ? subtract_flow(writer, f, link, expression->flow[f] / column_s)
                     : 0;
    }
    for (int inner = 0; inner < graph->window_count; inner++) {
        writer->coefficients[window_column(writer, inner)] =
            -expression->window[inner] * writer->column_s[inner] / column_s;
    }
    writer->coefficients[window_column(writer, w)] = 1;
    emit(writer, kind, GLP_LO, bound);
}

static void sum_terms(const Writer *writer, const OverlapWindow *window, Expression *sum)
{
    const Graph *graph = writer->graph;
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
    const Graph *graph = writer->graph;
    const OverlapWindow *window = &graph->windows[w];
    Expression *length = &writer->lengths[w];
    *length = (Expression){0};
    if (writer->most[w].duration_s == writer->least[w].duration_s || writer->column_s[w] == 0) {
        length->constant_s = writer->least[w].duration_s;
        return;
    }
    sum_terms(writer, window, length);
    bool limited = window->floor_s > writer->least[w].sum_s;
    if (limited) {
        write_at_least(writer, "floor", w, &(Expression){.constant_s = window->floor_s}, ALL_LINKS);
    }
    for (int link = 0; link < graph->link_count; link++) {
        if (window->offset_s + writer->most[w].busy_s[link] >
            fmax(writer->least[w].sum_s, window->floor_s)) {
            Expression busy = {.constant_s = window->offset_s};
            FlowCalls calls = graph_calls(graph, w, false);
            memcpy(busy.flow, calls.of, sizeof busy.flow);
            write_at_least(writer, "links", w, &busy, link);
            limited = true;
        }
    }
    if (limited) {
        write_at_least(writer, "terms", w, length, ALL_LINKS);
        *length = (Expression){0};
        length->window[w] = 1;
    }
}

static void write_ceiling(const Writer *writer, Ceiling ceiling)
{
    int w = ceiling.window;
    if (writer->most[w].duration_s > ceiling.most_s) {
        write_at_least(writer, "terms", w, &writer->lengths[w], ALL_LINKS);
        writer->coefficients[window_column(writer, w)] = 1;
        emit(writer, "ceiling", GLP_UP, ceiling.most_s / writer->column_s[w]);
    }
}

/* Evaluates the graph with every flow at its least and at its most, and scales each window's column
 * by how often the window runs in a step, so that all columns weigh alike. Returns the unit. */
static double measure_windows(Writer *writer)
{
    const Graph *graph = writer->graph;
    const FactorCosts *costs = &writer->problem->costs;
    evaluate_extreme(graph, costs, flow_cost_max, writer->most);
    double unit_s =
        PROGRAM_TIME_UNIT * evaluate_extreme(graph, costs, flow_cost_min, writer->least);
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

Program state_program(const Problem *problem, ProgramKind kind)
{
    Context *context = problem->context;
    const Graph *graph = problem->graph;
    Program program = {.lp = glp_create_prob()};
    /* Too large for the stack. Its arrays are written before they are read. */
    Writer *writer = buffer_reserve(&context->store, &context->coefficients, sizeof *writer);
    writer->problem = problem;
    writer->cluster = &context->job->cluster;
    writer->graph = graph;
    writer->program = &program;
    writer->named = kind == PROGRAM_NAMED;
    add_columns(writer);
    size_t slots = (size_t)glp_get_num_cols(program.lp) + 1;
    size_t bytes = slots * (sizeof(double) + sizeof(int));
    writer->coefficients =
        memset(buffer_reserve(&context->store, &context->columns, bytes), 0, bytes);
    writer->indices = (int *)(void *)(writer->coefficients + slots);
    if (problem->meshes) {
        write_meshes(writer, problem->meshes);
    } else {
        write_conditions(writer);
    }
    if (kind == PROGRAM_UNTIMED) {
        return program;
    }
    program.unit_s = measure_windows(writer);
    for (int w = 0; w < graph->window_count; w++) {
        write_window(writer, w);
    }
    for (int c = 0; c < graph->ceiling_count; c++) {
        write_ceiling(writer, graph->ceilings[c]);
    }
    for (int e = 0; e < graph->end_count; e++) {
        write_at_least(writer, "stage", STEP, &writer->lengths[graph->ends[e].step], ALL_LINKS);
    }
    return program;
}
