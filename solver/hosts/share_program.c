/* With n a size of switch and t what the group takes of one, x[n,t] counts such switches:
 *
 *     sum over t of x[n,t]  <=  the switches of size n
 *     sum of t x[n,t]        =  what the group wants
 *     sum of (n - t) x[n,t] <=  the spare units, over the columns that drop the rest
 *
 * A collective's time on a switch's uplinks goes as 1 / its members there, and the worst switch
 * sets the pace. So a column costs the thinness() of the two parts into which it splits a
 * switch, less that of the whole switch.
 *
 * The LP relaxation can reach any total with fractions of whole switches, and so never needs a
 * split. The program is therefore solved without splits, and failing that with at least one. */
#include "solver/hosts/share_program.h"

#include "costmodel/integers.h"

#include <glpk.h>
#include <math.h>

/* The costs lie between 1 and 1,000, where GLPK's tolerances hold. */
#define UNEVEN_COST 1.0 /* for each switch more, or fewer, than the group's even share of them */
#define SPLIT_COST 3.0  /* for a switch that two groups share */
#define THIN_COST 10.0  /* for a part as thin as the thinnest switch */
#define THINNEST_COST 1000.0

/* This is subset sum: a solution comes quickly but a proof may not, so the nodes are limited. */
enum { MOST_NODES = 120, MOST_PIVOTS = 5000 };

/* Only switches of the largest sizes are split: those leave the thickest parts. */
enum { SPLIT_SIZES = 3 };

enum { ROW_WANTED = 1, ROW_SPARE, ROW_SWITCHES, ROW_SPLITS, FIRST_SIZE_ROW };

/* The penalty for having few units under a switch. The cube approximates a maximum: one thin part
 * outweighs several that are a little thicker. */
static double thinness(const ShareProblem *problem, int units)
{
    if (units == 0 || units >= problem->wanted) {
        return 0;
    }
    double thinnest = int_min(problem->sizes[0].units, problem->wanted);
    double cost = THIN_COST * pow(thinnest / units, 3);
    return fmin(cost, THINNEST_COST * (0.5 + 0.5 / units));
}

static void add_share(glp_prob *lp, const ShareProblem *problem, Share share, Share *shares)
{
    int units = problem->sizes[share.size].units;
    int rest = units - share.taken;
    int column = glp_add_cols(lp, 1);
    const int rows[] = {0,          ROW_WANTED, ROW_SWITCHES, FIRST_SIZE_ROW + share.size,
                        ROW_SPLITS, ROW_SPARE};
    const double values[] = {0, share.taken, 1, 1, 1, rest};
    glp_set_mat_col(lp, column, 3 + (rest > 0) + share.drops_rest, rows, values);
    glp_set_col_kind(lp, column, GLP_IV);
    glp_set_col_bnds(lp, column, GLP_DB, 0,
                     int_min(problem->sizes[share.size].switches, problem->wanted / share.taken));
    double cost = thinness(problem, share.taken) - thinness(problem, units);
    if (rest > 0 && !share.drops_rest) {
        cost += thinness(problem, rest) + SPLIT_COST;
    }
    glp_set_obj_coef(lp, column, cost);
    shares[column - 1] = share;
}

static void add_splits(glp_prob *lp, const ShareProblem *problem, Share *shares)
{
    glp_set_row_bnds(lp, ROW_SPLITS, GLP_LO, 1, 0);
    for (int size = int_max(0, problem->size_count - SPLIT_SIZES); size < problem->size_count;
         size++) {
        int units = problem->sizes[size].units;
        for (int taken = int_min(units - 1, problem->wanted); taken > 0; taken--) {
            if (problem->groups_left > 1) {
                add_share(lp, problem, (Share){size, taken, 0, false}, shares);
            }
            if (units - taken <= problem->spare) {
                add_share(lp, problem, (Share){size, taken, 0, true}, shares);
            }
        }
    }
}

static void add_slack(glp_prob *lp, double sign)
{
    int column = glp_add_cols(lp, 1);
    glp_set_mat_col(lp, column, 1, (const int[]){0, ROW_SWITCHES}, (const double[]){0, sign});
    glp_set_col_bnds(lp, column, GLP_LO, 0, 0);
    glp_set_obj_coef(lp, column, UNEVEN_COST);
}

/* Returns the number of columns that are shares. */
static int build(glp_prob *lp, const ShareProblem *problem, bool splits, Share *shares)
{
    glp_add_rows(lp, FIRST_SIZE_ROW - 1 + problem->size_count);
    glp_set_row_bnds(lp, ROW_WANTED, GLP_FX, problem->wanted, problem->wanted);
    glp_set_row_bnds(lp, ROW_SPARE, GLP_UP, 0, problem->spare);
    int switches = 0;
    for (int size = 0; size < problem->size_count; size++) {
        int units = problem->sizes[size].units;
        switches += problem->sizes[size].switches;
        glp_set_row_bnds(lp, FIRST_SIZE_ROW + size, GLP_UP, 0, problem->sizes[size].switches);
        if (units <= problem->wanted) {
            add_share(lp, problem, (Share){size, units, 0, false}, shares);
        }
    }
    if (splits) {
        add_splits(lp, problem, shares);
    }
    int least = switches / problem->groups_left;
    int most = ceil_div(switches, problem->groups_left);
    glp_set_row_bnds(lp, ROW_SWITCHES, least == most ? GLP_FX : GLP_DB, least, most);
    int count = glp_get_num_cols(lp);
    add_slack(lp, 1);
    add_slack(lp, -1);
    return count;
}

static void limit_nodes(glp_tree *tree, void *unused)
{
    (void)unused;
    int nodes;
    glp_ios_tree_size(tree, NULL, NULL, &nodes);
    if (glp_ios_reason(tree) == GLP_ISELECT && nodes > MOST_NODES) {
        glp_ios_terminate(tree);
    }
}

static bool solve(glp_prob *lp)
{
    glp_smcp simplex;
    glp_init_smcp(&simplex);
    simplex.msg_lev = GLP_MSG_OFF;
    simplex.it_lim = MOST_PIVOTS;
    glp_iocp search;
    glp_init_iocp(&search);
    search.msg_lev = GLP_MSG_OFF;
    search.br_tech = GLP_BR_FFV; /* branch on whole switches first; they determine the split */
    search.cb_func = limit_nodes;
    if (glp_simplex(lp, &simplex) != 0 || glp_get_status(lp) != GLP_OPT) {
        return false;
    }
    glp_intopt(lp, &search);
    return glp_mip_status(lp) == GLP_OPT || glp_mip_status(lp) == GLP_FEAS;
}

/* GLPK's integers are only nearly whole, so the answer is checked exactly. */
static bool shares_hold(const ShareProblem *problem, Shares shares)
{
    int used[MAX_SWITCH_SIZES] = {0};
    int taken = 0;
    int dropped = 0;
    bool hold = true;
    for (const Share *share = shares.shares; share < shares.shares + shares.count; share++) {
        used[share->size] += share->switches;
        taken += share->switches * share->taken;
        dropped += share->drops_rest
                       ? share->switches * (problem->sizes[share->size].units - share->taken)
                       : 0;
        hold &= used[share->size] <= problem->sizes[share->size].switches;
    }
    return hold && taken == problem->wanted && dropped <= problem->spare;
}

Shares solve_shares(Store *store, const ShareProblem *problem)
{
    size_t most_columns = 0;
    for (int size = 0; size < problem->size_count; size++) {
        most_columns += 2 * (size_t)int_min(problem->sizes[size].units, problem->wanted);
    }
    Shares found = {.shares = store_take(store, most_columns * sizeof(Share))};
    bool solved = false;
    for (int splits = 0; splits < 2 && !solved; splits++) {
        glp_prob *lp = glp_create_prob();
        int columns = build(lp, problem, splits, found.shares);
        solved = solve(lp);
        for (int column = 0; solved && column < columns; column++) {
            Share share = found.shares[column];
            share.switches = (int)lround(glp_mip_col_val(lp, column + 1));
            if (share.switches > 0) {
                found.shares[found.count++] = share;
            }
        }
        glp_delete_prob(lp);
    }
    if (solved && !shares_hold(problem, found)) {
        store_fail(store, "GLPK's shares of the switches do not add up");
    }
    return found;
}
