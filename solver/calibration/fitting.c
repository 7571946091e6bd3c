/* With e = log(predicted / measured) and x = log(constant + negligible), this minimises
 *
 *     sum of weight x (sqrt(e^2 + NOISE^2) - NOISE)  +  PULL x sum of (x - x at the start)^2.
 *
 * The first term grows like |e|, so a few wild points do not bend the curve. The second only
 * breaks ties. Then each constant in turn is put back to its start, and stays there if the others
 * can make up for it. */
#include "solver/calibration/fitting.h"

#include "solver/random.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define NOISE 0.03 /* the usual difference between two runs of a benchmark */
#define PULL 0.002
#define PROBE 1e-4 /* the step in x for a derivative */
#define LONGEST_STEP 1.0
#define LEAST_GAIN 0.005 /* in loss, for a constant to move: about one point 2% closer */

enum { MAX_STEPS = 40, MAX_DAMPINGS = 6, LOWERED_STARTS = 4 };

typedef struct {
    double x[MAX_CONSTANTS];
    bool held[MAX_CONSTANTS]; /* at its start */
    double misfit;            /* the first term */
    double loss;              /* both */
} Trial;

typedef struct {
    const Fitting *fitting;
    int count;
    double start[MAX_CONSTANTS]; /* these three in log space, as x */
    double least[MAX_CONSTANTS];
    double most[MAX_CONSTANTS];
    double *errors;
    double *slopes; /* of each point's error, constant by constant */
} Fitter;

typedef struct {
    double matrix[MAX_CONSTANTS][MAX_CONSTANTS]; /* the lower triangle */
    double downhill[MAX_CONSTANTS];
    int constant[MAX_CONSTANTS]; /* of each row */
    int rows;
} Equations;

static double weight_of(const Fitter *fitter, int point)
{
    return fitter->fitting->weights ? fitter->fitting->weights[point] : 1;
}

static double clamped(const Fitter *fitter, int c, double x)
{
    return fmin(fitter->most[c], fmax(fitter->least[c], x));
}

static void values_of(const Fitter *fitter, const Trial *trial, double *values)
{
    for (int c = 0; c < fitter->count; c++) {
        const Constant *constant = &fitter->fitting->constants[c];
        double value = fmax(0, exp(trial->x[c]) - constant->negligible);
        values[c] = trial->x[c] == fitter->start[c] ? constant->start : value;
    }
}

static void evaluate(const Fitter *fitter, Trial *trial, double *errors)
{
    double values[MAX_CONSTANTS];
    values_of(fitter, trial, values);
    fitter->fitting->errors(fitter->fitting->context, values, errors);
    trial->misfit = 0;
    for (int p = 0; p < fitter->fitting->point_count; p++) {
        trial->misfit +=
            weight_of(fitter, p) * (sqrt(errors[p] * errors[p] + NOISE * NOISE) - NOISE);
    }
    trial->loss = trial->misfit;
    for (int c = 0; c < fitter->count; c++) {
        trial->loss += PULL * (trial->x[c] - fitter->start[c]) * (trial->x[c] - fitter->start[c]);
    }
}

/* The normal equations of least squares, with each point weighted by 1 / sqrt(e^2 + NOISE^2), over
 * the constants that are free to move downhill. fitter->errors must be the trial's. */
static void linearise(const Fitter *fitter, const Trial *trial, Equations *equations)
{
    int points = fitter->fitting->point_count;
    const double *errors = fitter->errors;
    equations->rows = 0;
    for (int c = 0; c < fitter->count; c++) {
        if (trial->held[c]) {
            continue;
        }
        int row = equations->rows;
        double *slopes = fitter->slopes + row * points;
        double probe = trial->x[c] + PROBE > fitter->most[c] ? -PROBE : PROBE;
        Trial near = *trial;
        near.x[c] += probe;
        evaluate(fitter, &near, slopes);
        double downhill = -2 * PULL * (trial->x[c] - fitter->start[c]);
        memset(equations->matrix[row], 0, sizeof equations->matrix[row]);
        for (int p = 0; p < points; p++) {
            slopes[p] = (slopes[p] - errors[p]) / probe;
            double weighted =
                slopes[p] * weight_of(fitter, p) / sqrt(errors[p] * errors[p] + NOISE * NOISE);
            downhill -= weighted * errors[p];
            for (int other = 0; other <= row; other++) {
                equations->matrix[row][other] += weighted * fitter->slopes[other * points + p];
            }
        }
        equations->matrix[row][row] += 2 * PULL;
        equations->downhill[row] = downhill;
        equations->constant[row] = c;
        equations->rows +=
            downhill > 0 ? trial->x[c] < fitter->most[c] : trial->x[c] > fitter->least[c];
    }
}

/* Solves (matrix + damping I) step = downhill by Cholesky's method. */
static void solve(const Equations *equations, double damping, double step[MAX_CONSTANTS])
{
    double factor[MAX_CONSTANTS][MAX_CONSTANTS];
    for (int i = 0; i < equations->rows; i++) {
        step[i] = equations->downhill[i];
        for (int j = 0; j <= i; j++) {
            double rest = equations->matrix[i][j];
            for (int k = 0; k < j; k++) {
                rest -= factor[i][k] * factor[j][k];
            }
            factor[i][j] = j < i ? rest / factor[j][j] : sqrt(fmax(rest + damping, PULL));
            step[i] = j < i ? step[i] - factor[i][j] * step[j] : step[i] / factor[i][i];
        }
    }
    for (int i = equations->rows - 1; i >= 0; i--) {
        step[i] /= factor[i][i];
        for (int k = 0; k < i; k++) {
            step[k] -= factor[i][k] * step[i];
        }
    }
}

/* Levenberg and Marquardt's method. */
static void descend(const Fitter *fitter, Trial *trial)
{
    double damping = 0.1;
    evaluate(fitter, trial, fitter->errors);
    for (int steps = 0; steps < MAX_STEPS; steps++) {
        Equations equations;
        linearise(fitter, trial, &equations);
        double gain = 0;
        for (int tries = 0; tries < MAX_DAMPINGS && gain <= 0; tries++) {
            double step[MAX_CONSTANTS] = {0};
            solve(&equations, damping, step);
            Trial next = *trial;
            for (int row = 0; row < equations.rows; row++) {
                int c = equations.constant[row];
                double length = fmax(-LONGEST_STEP, fmin(LONGEST_STEP, step[row]));
                next.x[c] = clamped(fitter, c, next.x[c] + length);
            }
            evaluate(fitter, &next, fitter->errors);
            gain = trial->loss - next.loss;
            *trial = gain > 0 ? next : *trial;
            damping *= gain > 0 ? 0.25 : 8;
        }
        if (!(gain > 1e-5 + 2e-4 * trial->loss)) {
            return;
        }
    }
}

/* A link that is not the bottleneck has zero gradient, however slow it really is. So the first
 * restarts lower all the efficiencies together, by a factor of e each time; the rest are random
 * points near the best. */
static Trial best_of_starts(const Fitter *fitter)
{
    Trial best = {0};
    memcpy(best.x, fitter->start, sizeof best.x);
    descend(fitter, &best);
    uint64_t state = 1;
    for (int restart = 0; restart < fitter->fitting->restarts; restart++) {
        Trial trial = best;
        for (int c = 0; c < fitter->count; c++) {
            bool is_share = fitter->fitting->constants[c].negligible == 0;
            double x = restart < LOWERED_STARTS
                           ? fitter->start[c] - (is_share ? restart + 1 : 0)
                           : best.x[c] + (is_share ? 1 : 3) * (2 * random_share(&state) - 1);
            trial.x[c] = clamped(fitter, c, x);
        }
        descend(fitter, &trial);
        best = trial.loss < best.loss ? trial : best;
    }
    return best;
}

/* Resets each constant whose move gains less than overfitting would: about two points' misfit. */
static void hold_what_is_undetermined(const Fitter *fitter, Trial *best)
{
    double threshold = LEAST_GAIN + 2 * best->misfit / fmax(8, fitter->fitting->point_count);
    for (int c = 0; c < fitter->count; c++) {
        Trial trial = *best;
        trial.x[c] = fitter->start[c];
        trial.held[c] = true;
        if (best->x[c] != fitter->start[c]) {
            descend(fitter, &trial);
        }
        if (trial.misfit < best->misfit + threshold * fitter->fitting->constants[c].reluctance) {
            *best = trial;
        }
    }
}

bool fit_constants(const Fitting *fitting, double values[MAX_CONSTANTS])
{
    Fitter fitter = {.fitting = fitting, .count = fitting->constant_count};
    fitter.errors =
        calloc((size_t)fitting->point_count * (size_t)(fitter.count + 1), sizeof(double));
    if (!fitter.errors) {
        return false;
    }
    fitter.slopes = fitter.errors + fitting->point_count;
    for (int c = 0; c < fitter.count; c++) {
        const Constant *constant = &fitting->constants[c];
        fitter.start[c] = log(constant->start + constant->negligible);
        fitter.least[c] = log(fmin(constant->least, constant->start) + constant->negligible);
        fitter.most[c] = log(fmax(constant->most, constant->start) + constant->negligible);
    }
    Trial best = best_of_starts(&fitter);
    hold_what_is_undetermined(&fitter, &best);
    values_of(&fitter, &best, values);
    free(fitter.errors);
    return true;
}

static int compare_doubles(const void *a, const void *b)
{
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

double median_of(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
