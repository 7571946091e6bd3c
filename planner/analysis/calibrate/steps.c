/* From measured step times to a cluster's speed. Each job is priced as `meshplan eval` would. */
#include "inputs/job/sections.h"
#include "inputs/measurements/step_runs.h"
#include "planner/analysis/answer/answer.h"
#include "planner/analysis/calibrate/calibration.h"
#include "solver/calibration/step_fit.h"
#include "solver/search.h"

#include <math.h>
#include <string.h>

#define FAR_OFF 2.0 /* times the prediction: more likely a slip in the job than a slow machine */
#define POOR_FIT 0.1

/* What a job leaves unpinned is chosen anew for the fitted cluster, and the fit is repeated. */
enum { ROUNDS = 2 };

/* The job ran, so it is priced even if the estimate of its memory says that it cannot fit. */
static void price_job(Calibration *calibration, const StepRun *run, MeasuredStep *step)
{
    SearchOptions options = {.top = 1, .framework_defaults = true};
    Call *call = calibration->call;
    int warning_count = call->notes->warning_count; /* it ran, whatever `export` would say */
    const SearchResult *result = search_as_launched(call, search_nearest_fit, &step->job, &options);
    call->notes->warning_count = warning_count;
    if (result->plan_count == 0) {
        char reason[MAX_MESSAGE];
        explain_no_plan(&step->job, result, reason);
        reader_fail(call->reader, run->origin, NULL, "this run's job cannot be priced: %s", reason);
    }
    step->plan = result->plans[0];
}

static bool pins_one(const Job *job, LayoutKey key)
{
    return job->pins.choices[key].count == 1;
}

/* A time belongs to one layout. Any three of the four degrees give the last. */
static void check_job(Calibration *calibration, const StepRun *run, const Job *job)
{
    if (job->devices.min != job->devices.max ||
        job->training.global_batch.min != job->training.global_batch.max) {
        reader_fail(calibration->reader, run->origin, NULL,
                    "this run's job has a range of devices or of batches; expected those that ran");
    }
    if (job->devices.max > 1 && !pins_one(job, KEY_TP) && !pins_one(job, KEY_PP) &&
        !pins_one(job, KEY_DP) && !job_pins(job, KEY_PLACEMENT)) {
        calibration_warn(calibration, run->origin,
                         "the job pins none of tp, pp and dp, so the run is taken to have had the "
                         "best layout; give the one that ran");
    }
}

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
    if (read_pinned_job(&run->source, own, inner_notes(calibration->reader)) &&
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

void calibrate_steps(Calibration *calibration, const char *runs_path)
{
    Reader *reader = calibration->reader;
    StepRun runs[MAX_STEP_RUNS];
    int count = read_step_runs(reader, runs_path, runs);
    MeasuredStep *steps = reader_take(reader, (size_t)count * sizeof *steps);
    calibration->steps = reader_take(reader, (size_t)count * sizeof(StepOutcome));
    const Node *cluster = settle_calibration(calibration);
    for (int i = 0; i < count; i++) {
        read_step_job(reader, &runs[i], cluster, &steps[i].job);
        check_job(calibration, &runs[i], &steps[i].job);
        price_job(calibration, &runs[i], &steps[i]);
        steps[i].measured_s = runs[i].step_s;
        warn_of_oddities(calibration, &runs[i], &steps[i]);
        calibration->steps[i] =
            (StepOutcome){runs[i].name, runs[i].step_s, .before_s = steps[i].plan.step_s};
    }
    Cluster start = calibration->fitted;
    int measured_levels = calibration->measured_levels;
    for (int round = 0; round < ROUNDS; round++) {
        calibration->fitted = start;
        calibration->measured_levels = measured_levels;
        fit(calibration, steps, count);
        settle_calibration(calibration);
        for (int i = 0; i < count; i++) {
            steps[i].job.cluster = calibration->fitted;
            price_job(calibration, &runs[i], &steps[i]);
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
