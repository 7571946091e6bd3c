#include "solver/placement/problem.h"

#include "costmodel/hardware/mesh_walk.h"
#include "costmodel/software/launch_checks.h"
#include "solver/ranking.h"

#include <math.h>

/* The most that a solver's objective may differ from the cost model's own price. */
#define PRICE_TOLERANCE 1e-5

static bool can_be_built(const Job *job, const ParallelConfig *config, const Placement *placement)
{
    Mesh mesh;
    return !job_launch_rules(job)->meshes_by_axis_order || find_mesh(job, config, placement, &mesh);
}

/* A space of ranks in order has no conditions: each group leads itself. */
static Conditions space_conditions(const Workload *work, const PlacementSpace *space)
{
    const Job *job = work->job;
    Conditions conditions = {.tie_count = 0};
    for (Group group = 0; group < GROUP_COUNT; group++) {
        conditions.leader[group] = group;
    }
    if (space->by_factors) {
        placement_conditions(job, &work->groups, space->grid, space->order, &conditions);
    }
    if (space->pp_inside) {
        narrow_conditions(&job->cluster, space->grid, space->pp_inside, &conditions);
    }
    return conditions;
}

static Problem problem_of(Context *context, const Workload *work, const Graph *graph,
                          const PlacementSpace *space)
{
    Problem problem = {context, work, graph, space, space_conditions(work, space), .meshes = NULL};
    if (space->by_factors && job_launch_rules(context->job)->meshes_by_axis_order) {
        problem.meshes = reachable_meshes(&problem);
        problem.space = &problem.meshes->space;
    }
    if (!problem.meshes || problem.meshes->count > 0) {
        problem.costs = price_factorizations(context, problem.space, graph);
    }
    return problem;
}

/* The ranks in the space's order. The step is infinite if that breaks the conditions. */
static Placed place_plainly(const Workload *work, const Graph *graph, const PlacementSpace *space,
                            const Conditions *conditions)
{
    const Cluster *cluster = &work->job->cluster;
    Placed plain = {placement_in_order(cluster, &work->groups, space->grid, space->order), INFINITY,
                    false};
    if (conditions_hold(cluster, conditions, &plain.placement)) {
        plain.step_s = placement_step_s(work, graph, &plain.placement);
    }
    return plain;
}

double plain_step_s(const Workload *work, const Graph *graph, const PlacementSpace *space)
{
    Conditions conditions = space_conditions(work, space);
    return place_plainly(work, graph, space, &conditions).step_s;
}

/* Whether the step passes the cutoff even with every flow at its least. A list of meshes gets only
 * this test: it indexes the factorizations, so probing must not drop any. */
static bool is_hopeless(const Problem *problem, double cutoff_s)
{
    WindowTime times[MAX_WINDOWS];
    return problem->context->options->solver != SOLVER_EXHAUSTIVE &&
           evaluate_extreme(problem->graph, &problem->costs, flow_cost_min, times) > cutoff_s;
}

/* Finds the best placement by factors. The solver's answer is checked and priced again, and the
 * plain rank order is preferred if it is as fast. */
static bool place_by_factors(const Problem *problem, double cutoff_s, Placed *placed)
{
    Context *context = problem->context;
    const Job *job = context->job;
    const Workload *work = problem->work;
    const PlacementSpace *space = problem->space;
    Solution solution;
    bool solved = context->options->solver == SOLVER_GLPK
                      ? solve_by_program(problem, cutoff_s, &solution)
                      : solve_by_enumeration(problem, &solution);
    if (!solved || solution.step_s > cutoff_s * (1 + PRICE_TOLERANCE)) {
        return false;
    }
    placed->placement = (Placement){.grid = *space->grid, .order = space->order, .factored = true};
    for (Group group = 0; group < GROUP_COUNT; group++) {
        const FactorSet *set = space->sets[group];
        int chosen = solution.chosen[problem->conditions.leader[group]];
        placed->placement.factors[group] = set ? set->factors[chosen] : factors_of_one();
    }
    placed->step_s = placement_step_s(work, problem->graph, &placed->placement);
    if (isinf(placed->step_s)) { /* over a ceiling, by less than the solver's tolerance */
        return false;
    }
    /* A pinned cp outside dp makes the gradient ring longer than its factors alone say. */
    bool agrees = fabs(placed->step_s / solution.step_s - 1) <= PRICE_TOLERANCE ||
                  job_pins(job, KEY_PLACEMENT);
    if (!agrees || !conditions_hold(&job->cluster, &problem->conditions, &placed->placement)) {
        store_fail(&context->store, "the solver's placement does not match the cost model");
    }
    Placed plain = place_plainly(work, problem->graph, space, &problem->conditions);
    placed->reorders_hosts = plain.step_s > placed->step_s * (1 + TIE_TOLERANCE) ||
                             !can_be_built(job, work->config, &plain.placement);
    if (!placed->reorders_hosts) {
        *placed = plain;
    }
    return true;
}

bool place_on_space(Context *context, const Workload *work, const Graph *graph,
                    PlacementSpace *space, double cutoff_s, Placed *placed)
{
    if (!space->by_factors) {
        *placed = (Placed){.placement = placement_in_order(&context->job->cluster, &work->groups,
                                                           space->grid, space->order)};
        placed->step_s = placement_step_s(work, graph, &placed->placement);
        context->result->placements++;
        return isfinite(placed->step_s) &&
               can_be_built(context->job, work->config, &placed->placement);
    }
    Problem problem = problem_of(context, work, graph, space);
    if (problem.meshes) {
        return problem.meshes->count > 0 && !is_hopeless(&problem, cutoff_s) &&
               place_by_factors(&problem, cutoff_s, placed);
    }
    if (context->job->cluster.torus.dimensions && isfinite(cutoff_s) &&
        context->options->solver != SOLVER_EXHAUSTIVE) {
        ProbedSpace probed;
        return probe_factorizations(&problem, cutoff_s * (1 + PRICE_TOLERANCE), &probed) &&
               place_by_factors(&problem, cutoff_s, placed);
    }
    if (!space->checked && context->options->solver == SOLVER_GLPK) {
        space->empty = !placement_found_quickly(&problem) && !placement_exists(&problem);
        space->checked = true;
    }
    return !space->empty && place_by_factors(&problem, cutoff_s, placed);
}

void write_first_program(Context *context, const Workload *work, const Graph *graph,
                         const ProgramFile *file)
{
    const PlacementSpace *space =
        &context_spaces(context, work->config)->spaces[file->result->first_space];
    Problem problem = problem_of(context, work, graph, space);
    if (!write_program(&problem, file->path)) {
        store_fail(&context->store, "cannot write the program");
    }
}
