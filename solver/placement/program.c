/* Hands a formulation to GLPK. */
#include "solver/placement/formulation.h"

#include <float.h>
#include <glpk.h>
#include <math.h>
#include <stdio.h>

/* Smaller coefficients are rounding noise, and would only upset the scaling. */
#define NEGLIGIBLE 1e-9

/* Far more than any of these programs needs; it ends a simplex that cycles. */
enum { MOST_PIVOTS = 20000 };

typedef struct {
    glp_prob *lp;
    Columns columns;
    bool named;
    int *indices; /* GLPK's arrays start at 1 */
    double *values;
} Program;

static void add_constraint(void *sink, const char *kind, const double *coefficients, Sense sense,
                           double bound)
{
    static const int types[] = {
        [SENSE_EQUAL] = GLP_FX, [SENSE_AT_LEAST] = GLP_LO, [SENSE_AT_MOST] = GLP_UP};
    Program *program = sink;
    int count = 0;
    for (int column = 0; column < program->columns.count; column++) {
        if (fabs(coefficients[column]) > NEGLIGIBLE) {
            program->indices[++count] = column + 1;
            program->values[count] = coefficients[column];
        }
    }
    if (count == 0 && (bound == 0 || sense == SENSE_AT_MOST)) {
        return;
    }
    int row = glp_add_rows(program->lp, 1);
    glp_set_mat_row(program->lp, row, count, program->indices, program->values);
    glp_set_row_bnds(program->lp, row, types[sense], bound, bound);
    if (program->named) {
        char name[32];
        snprintf(name, sizeof name, "%s_%d", kind, row);
        glp_set_row_name(program->lp, row, name);
    }
}

/* As x_dp_1.32.4: the factor on each tier, and on a torus s and the stride. */
static void name_factor_column(const Program *program, const Problem *problem, Group group, int r)
{
    const Cluster *cluster = &problem->context->job->cluster;
    const LevelFactors *factors = problem->space->rows[group]->factors;
    char name[200];
    int length =
        snprintf(name, sizeof name, "x_%s%s", GROUP_NAMES[group], factors ? "" : "_in_order");
    for (int tier = 0; factors && tier < cluster_tiers(cluster); tier++) {
        length += snprintf(name + length, sizeof name - (size_t)length, "%c%d", tier ? '.' : '_',
                           factors[r].factor[tier]);
        if (tier < cluster->torus.dimensions) {
            length += snprintf(name + length, sizeof name - (size_t)length, "s%d",
                               factors[r].stride[tier]);
        }
    }
    glp_set_col_name(program->lp, program->columns.first[group] + r + 1, name);
}

static void name_columns(const Program *program, const Problem *problem)
{
    const Columns *columns = &program->columns;
    for (Group group = 0; group < GROUP_COUNT; group++) {
        for (int r = 0; columns->first[group] >= 0 && r < problem->space->rows[group]->count; r++) {
            name_factor_column(program, problem, group, r);
        }
    }
    for (int column = columns->step; column < columns->count; column++) {
        char name[32];
        snprintf(name, sizeof name, "window_%d", column - columns->step);
        glp_set_col_name(program->lp, column + 1, column == columns->step ? "step" : name);
    }
    glp_set_obj_name(program->lp, "step_s");
}

static Program build(const Problem *problem, bool named, bool timed)
{
    Context *context = problem->context;
    Program program = {.columns = program_columns(problem), .named = named};
    size_t slots = (size_t)program.columns.count + 1;
    program.values =
        buffer_reserve(&context->store, &context->columns, slots * (sizeof(double) + sizeof(int)));
    program.indices = (int *)(void *)(program.values + slots);
    program.lp = glp_create_prob();
    glp_add_cols(program.lp, program.columns.count);
    for (int column = 0; column < program.columns.count; column++) {
        if (column < program.columns.step) {
            glp_set_col_kind(program.lp, column + 1, GLP_BV);
        } else {
            glp_set_col_bnds(program.lp, column + 1, GLP_LO, 0, 0);
        }
    }
    glp_set_obj_coef(program.lp, program.columns.step + 1, 1);
    state_program(problem, timed, &program.columns, add_constraint, &program);
    return program;
}

typedef enum { OUTCOME_SOLVED, OUTCOME_NONE, OUTCOME_FAILED } Outcome;

/* Solves the LP relaxation by dual simplex. Only the step has a cost, so the first basis is dual
 * feasible and the objective only rises: the solve stops once it passes `most`. A program that is
 * known to be feasible fails only by rounding, and is tried again scaled, and then exactly. */
static Outcome relax(glp_prob *lp, double most, bool must_be_feasible)
{
    glp_smcp simplex;
    glp_init_smcp(&simplex);
    simplex.msg_lev = GLP_MSG_OFF;
    simplex.meth = GLP_DUALP;
    simplex.it_lim = MOST_PIVOTS;
    simplex.obj_ul = fmin(most, DBL_MAX);
    int code = glp_simplex(lp, &simplex);
    bool solved = code == 0 && glp_get_status(lp) == GLP_OPT;
    if (code == GLP_EOBJUL) {
        return OUTCOME_NONE;
    }
    if (!solved && must_be_feasible) {
        glp_scale_prob(lp, GLP_SF_AUTO);
        glp_std_basis(lp);
        simplex.meth = GLP_PRIMAL;
        solved = (glp_simplex(lp, &simplex) == 0 && glp_get_status(lp) == GLP_OPT) ||
                 (glp_exact(lp, &simplex) == 0 && glp_get_status(lp) == GLP_OPT);
    }
    if (!solved) {
        return OUTCOME_FAILED;
    }
    return glp_get_obj_val(lp) > most ? OUTCOME_NONE : OUTCOME_SOLVED;
}

static bool branch(glp_prob *lp)
{
    glp_iocp search;
    glp_init_iocp(&search);
    search.msg_lev = GLP_MSG_OFF;
    search.tol_int = 1e-9;
    search.tol_obj = 1e-10;
    return glp_intopt(lp, &search) == 0 && glp_mip_status(lp) == GLP_OPT;
}

bool placement_exists(const Problem *problem)
{
    Program program = build(problem, false, false);
    bool exists = relax(program.lp, INFINITY, false) == OUTCOME_SOLVED && branch(program.lp);
    glp_delete_prob(program.lp);
    return exists;
}

bool solve_by_program(const Problem *problem, double cutoff_s, Solution *solution)
{
    Program program = build(problem, false, true);
    const Columns *columns = &program.columns;
    problem->context->result->programs++;
    /* The relaxation comes first: its bound often passes the cutoff, and saves the branching. */
    Outcome outcome = relax(program.lp, cutoff_s * (1 + 1e-7) / columns->unit_s, true);
    if (outcome == OUTCOME_SOLVED && !branch(program.lp)) {
        outcome = OUTCOME_FAILED;
    }
    if (outcome == OUTCOME_FAILED && problem->graph->ceiling_count > 0 &&
        (glp_get_status(program.lp) == GLP_NOFEAS || glp_mip_status(program.lp) == GLP_NOFEAS)) {
        outcome = OUTCOME_NONE;
    }
    if (outcome == OUTCOME_SOLVED) {
        *solution = (Solution){.step_s = glp_mip_obj_val(program.lp) * columns->unit_s};
        for (Group group = 0; group < GROUP_COUNT; group++) {
            for (int r = 0; columns->first[group] >= 0 && r < problem->space->rows[group]->count;
                 r++) {
                if (glp_mip_col_val(program.lp, columns->first[group] + r + 1) > 0.5) {
                    solution->chosen[group] = r;
                }
            }
        }
    }
    glp_delete_prob(program.lp);
    if (outcome == OUTCOME_FAILED) {
        store_fail(&problem->context->store, "GLPK could not solve a placement program");
    }
    return outcome == OUTCOME_SOLVED;
}

bool write_program(const Problem *problem, const char *path)
{
    Program program = build(problem, true, true);
    name_columns(&program, problem);
    glp_set_obj_coef(program.lp, program.columns.step + 1, program.columns.unit_s);
    bool written = glp_write_lp(program.lp, NULL, path) == 0;
    glp_delete_prob(program.lp);
    return written;
}
