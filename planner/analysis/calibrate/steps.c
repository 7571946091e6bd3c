/* From measured step times to a cluster's speed. Each job is priced as `meshplan eval` would. */
#include "inputs/job/sections.h"
#include "planner/analysis/calibrate/calibration.h"
#include "planner/analysis/learn/lessons.h"
#include "solver/calibration/step_fit.h"

#include <math.h>
#include <string.h>

#define FAR_OFF 2.0 /* times the prediction: more likely a slip in the job than a slow machine */
#define POOR_FIT 0.1

/* What a job leaves unpinned is chosen anew for the fitted cluster, and the fit is repeated. */
enum { ROUNDS = 2 };

static void warn_of_oddities(Calibration *calibration, const StepRun *run, const MeasuredStep *step)
{
    double ratio = step->measured_s / step->plan.step_s;
    if (ratio > FAR_OFF || ratio < 1 / FAR_OFF) {
        calibration_warn(
            calibration, run->origin,
            "the step took %s where %s is predicted; check the job's batch, layout and "
            "precision, and the time's unit",
            show_seconds(step->measured_s).text, show_seconds(step->plan.step_s).text);
    }
    if (!step->plan.fits) {
        calibration_warn(calibration, run->origin,
                         "the job is predicted not to fit in memory; check its layout");
    }
    Job *own = reader_take(calibration->reader, sizeof *own);
    const char *accelerator = calibration->base.accelerator.name;
    if (run->source.file && read_pinned_job(&run->source, own, inner_notes(calibration->reader)) &&
        strcmp(own->cluster.accelerator.name, accelerator) != 0) {
        calibration_warn(
            calibration, run->origin,
            "the job's own cluster has %s, but it is priced on --cluster, which has %s",
            own->cluster.accelerator.name, accelerator);
    }
}

static bool network_differs(const Cluster *a, const Cluster *b)
{
    return a->level_count > 1 &&
           (a->levels[1].links.efficiency != b->levels[1].links.efficiency ||
            a->levels[1].links.tree_efficiency != b->levels[1].links.tree_efficiency);
}

static void fit(Calibration *calibration, const MeasuredStep *steps, int count)
{
    StepFreedom freedom = {.network_is_known = calibration->measured_levels > 1};
    for (const Field *field = KERNEL_FIELDS; field->key; field++) {
        if (field->unit == UNIT_SHARE && field->most == 1 &&
            freedom.kernel_share_count < MAX_KERNEL_SHARES) {
            freedom.kernel_shares[freedom.kernel_share_count++] = field->offset;
        }
    }
    if (!fit_steps(&calibration->fitted, steps, count, freedom)) {
        call_fault(calibration->call, "out of memory");
    }
    if (!freedom.network_is_known && network_differs(&calibration->fitted, &calibration->base)) {
        calibration->measured_levels = calibration->fitted.level_count;
    }
}

/* Keeps the runs that were timed and are not broken, and returns their number. */
static int take_runs(Calibration *calibration, StepRuns *given, MeasuredStep *steps)
{
    Call *call = calibration->call;
    Reader *reader = calibration->reader;
    const Node *cluster = settle_calibration(calibration);
    Node *context = node_new(reader, NODE_MAP, given->origin);
    node_append(context, "cluster", node_copy(reader, calibration->base_tree, 0));
    Observation *seen = reader_take(reader, (size_t)given->count * sizeof *seen);
    StepRun *runs = given->runs;
    int timed = 0;
    for (int i = 0; i < given->count; i++) {
        JobSource source;
        runs[timed] = runs[i];
        timed += runs[i].step_s > 0 &&
                 observe_run(call, &runs[i], context, cluster, &source, &seen[timed]);
    }
    judge_runs(seen, timed);
    int count = 0;
    for (int i = 0; i < timed; i++) {
        if (seen[i].standing == STANDING_BROKEN) {
            Shortfall shortfall = explain_shortfall(seen[i].job, &seen[i].plan, seen[i].step_s);
            calibration_warn(calibration, runs[i].origin, "%s",
                             about_broken_run(call, &seen[i], &shortfall));
            continue;
        }
        runs[count] = runs[i];
        steps[count] =
            (MeasuredStep){.job = *seen[i].job, .plan = seen[i].plan, .measured_s = seen[i].step_s};
        warn_of_oddities(calibration, &runs[count], &steps[count]);
        calibration->steps[count] =
            (StepOutcome){runs[count].name, seen[i].step_s, .before_s = seen[i].plan.step_s};
        count++;
    }
    return count;
}

void calibrate_steps(Calibration *calibration)
{
    Reader *reader = calibration->reader;
    StepRuns *given = call_read_runs(calibration->call);
    if (given->count == 0) {
        reader_fail(reader, given->origin, "runs",
                    "cannot be used; expected a list of 1 to %d runs", MAX_RUNS);
    }
    const StepRun *runs = given->runs;
    MeasuredStep *steps = reader_take(reader, (size_t)given->count * sizeof *steps);
    calibration->steps = reader_take(reader, (size_t)given->count * sizeof(StepOutcome));
    int count = take_runs(calibration, given, steps);
    Cluster start = calibration->fitted;
    int measured_levels = calibration->measured_levels;
    for (int round = 0; round < ROUNDS && count > 0; round++) {
        calibration->fitted = start;
        calibration->measured_levels = measured_levels;
        fit(calibration, steps, count);
        settle_calibration(calibration);
        for (int i = 0; i < count; i++) {
            steps[i].job.cluster = calibration->fitted;
            const char *problem = price_as_run(calibration->call, &steps[i].job, &steps[i].plan);
            if (problem) {
                reader_fail(reader, runs[i].origin, NULL, "this run's job cannot be priced: %s",
                            problem);
            }
        }
    }
    for (int i = 0; i < count; i++) {
        calibration->steps[i].after_s = steps[i].plan.step_s;
        double error = fabs(steps[i].plan.step_s / runs[i].step_s - 1);
        if (error > POOR_FIT) {
            calibration_warn(calibration, runs[i].origin,
                             "the step is still %s off: the cluster's speed does not explain it; "
                             "check the job's layout and software",
                             show_percent(error).text);
        }
    }
    calibration->step_count = count;
}
