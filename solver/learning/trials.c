/* Trials are chosen by expected improvement over the best so far. Each chosen trial is then assumed
 * to run as predicted, which steers the next towards plans that it says little about. After a slow
 * run, the first is chosen under every likely explanation of that run. */
#include "solver/learning/trials.h"

#include <math.h>

/* The first three trials need only promise this share of the step. Each later one must promise
 * LATER_GAIN more, up to MOST_GAIN. */
#define FIRST_GAIN 0.001
#define LATER_GAIN 0.02
#define MOST_GAIN 0.06
/* A trial takes about this long to start, compile and warm up, and then so many steps. */
#define TRIAL_START_S 300.0
#define TRIAL_STEPS 20.0
/* A plan that is predicted to overflow is tried only for want of others, and with this chance. */
#define LEAST_FIT_CHANCE 0.2

typedef struct {
    const Learning *learning;
    Prospect *prospects;
    int count;
    TrialChoice choice;
    double best_log_s; /* for a token; infinite while there is no best */
    bool hedged;
} Chooser;

/* `plan` is the prospect's own, or the same under another hypothesis. */
static double log_token_s(const Prospect *prospect, const Plan *plan)
{
    double step_s = prospect->measured_s > 0 ? prospect->measured_s : plan->step_s;
    return log(step_s / plan->step_s / plan->tokens_per_s);
}

/* The mean of max(0, best - step) under Student's t, in deviations, if the best is z behind. */
static double expected_excess(double z)
{
    return z * student_below(z) + (4 + z * z) / 3 * student_density(z);
}

static double covariance(const Chooser *chooser, const Prospect *a, const Prospect *b)
{
    return step_covariance(chooser->learning, &a->uncertainty, &b->uncertainty) -
           dot(a->assumed, b->assumed, chooser->choice.count);
}

static double run_deviation(const Chooser *chooser, const Prospect *prospect)
{
    return sqrt(fmax(0, covariance(chooser, prospect, prospect)) +
                noise_variance(chooser->learning));
}

/* Without a best, it is speed that counts. */
static double appraise(const Chooser *chooser, Prospect *prospect)
{
    if (chooser->hedged && chooser->choice.count == 0) {
        prospect->win_chance = prospect->fit_chance * prospect->hedged_chance;
        return prospect->expected_gain = prospect->fit_chance * prospect->hedged_gain;
    }
    if (isinf(chooser->best_log_s)) {
        return prospect->plan.tokens_per_s * pow(prospect->fit_chance, 0.1);
    }
    double deviation = run_deviation(chooser, prospect);
    double z = (chooser->best_log_s - log_token_s(prospect, &prospect->plan)) / deviation;
    prospect->win_chance = prospect->fit_chance * student_below(z);
    prospect->expected_gain = prospect->fit_chance * deviation * expected_excess(z);
    return prospect->expected_gain;
}

static bool is_open(const Chooser *chooser, int index, bool must_fit)
{
    const Prospect *prospect = &chooser->prospects[index];
    bool open = !prospect->tried &&
                (prospect->plan.fits || (!must_fit && prospect->fit_chance >= LEAST_FIT_CHANCE));
    for (int i = 0; i < chooser->choice.count; i++) {
        open &= chooser->choice.trials[i] != index;
    }
    return open;
}

static int most_useful(const Chooser *chooser, bool must_fit)
{
    int best = -1;
    double most = -1;
    for (int i = 0; i < chooser->count; i++) {
        double value =
            is_open(chooser, i, must_fit) ? appraise(chooser, &chooser->prospects[i]) : -1;
        best = value > most ? i : best;
        most = fmax(most, value);
    }
    return best;
}

static void take(Chooser *chooser, int index)
{
    const Prospect *taken = &chooser->prospects[index];
    double deviation = run_deviation(chooser, taken);
    for (Prospect *other = chooser->prospects; other < chooser->prospects + chooser->count;
         other++) {
        other->assumed[chooser->choice.count] = covariance(chooser, other, taken) / deviation;
    }
    chooser->best_log_s = fmin(chooser->best_log_s, log_token_s(taken, &taken->plan));
    chooser->choice.trials[chooser->choice.count++] = index;
}

/* In a run of known length, a trial must also save more time than it takes. */
static double least_gain(const Prospect *best, int sound)
{
    double tokens = best->job->training.total_tokens;
    double trial_s = TRIAL_START_S + TRIAL_STEPS * best->plan.step_s;
    double gain = sound < USUAL_TRIALS ? FIRST_GAIN
                                       : fmin(MOST_GAIN, LATER_GAIN * (sound + 1 - USUAL_TRIALS));
    return fmax(gain, tokens > 0 ? trial_s * best->plan.tokens_per_s / tokens : 0);
}

static void price_under(const Learning *learning, const Prospect *prospect, Job *job, Plan *plan)
{
    *job = *prospect->untaught;
    apply_learning(learning, job);
    reprice_plan(job, &prospect->plan, plan);
}

/* Adds one hypothesis's share. Returns false if no trial has been timed, so that none is best. */
static bool hedge(const Hypothesis *hypothesis, Prospect *prospects, int count)
{
    const Learning *learning = &hypothesis->learning;
    Job job;
    Plan plan;
    double best_log_s = INFINITY;
    for (const Prospect *prospect = prospects; prospect < prospects + count; prospect++) {
        if (prospect->sound || prospect->measured_s > 0) {
            price_under(learning, prospect, &job, &plan);
            best_log_s = fmin(best_log_s, log_token_s(prospect, &plan));
        }
    }
    if (!isfinite(best_log_s)) {
        return false;
    }
    for (Prospect *prospect = prospects; prospect < prospects + count; prospect++) {
        if (prospect->tried) {
            continue;
        }
        price_under(learning, prospect, &job, &plan);
        Uncertainty own = plan_uncertainty(learning, &job, &plan);
        double deviation =
            sqrt(fmax(0, step_covariance(learning, &own, &own)) + noise_variance(learning));
        double z = (best_log_s - log_token_s(prospect, &plan)) / deviation;
        prospect->hedged_gain += hypothesis->chance * deviation * expected_excess(z);
        prospect->hedged_chance += hypothesis->chance * student_below(z);
    }
    return true;
}

TrialChoice choose_trials(const Learning *learning, const Hypotheses *hypotheses,
                          Prospect *prospects, int count, int most, int opener)
{
    Chooser chooser = {learning, prospects, count, {.winner = -1}, INFINITY, false};
    for (int i = 0; i < hypotheses->count; i++) {
        chooser.hedged |=
            hypotheses->of[i].chance > 0 && hedge(&hypotheses->of[i], prospects, count);
    }
    TrialChoice *choice = &chooser.choice;
    int sound = 0;
    for (int i = 0; i < count; i++) {
        Prospect *prospect = &prospects[i];
        prospect->uncertainty = plan_uncertainty(learning, prospect->job, &prospect->plan);
        prospect->fit_chance = chance_of_fitting(learning, prospect->job, &prospect->plan);
        sound += prospect->sound;
        if (prospect->sound && log_token_s(prospect, &prospect->plan) < chooser.best_log_s) {
            chooser.best_log_s = log_token_s(prospect, &prospect->plan);
            choice->winner = i;
        }
    }
    if (choice->winner >= 0) {
        choice->least_gain = least_gain(&prospects[choice->winner], sound);
    } else if (!chooser.hedged && opener >= 0 && is_open(&chooser, opener, true)) {
        take(&chooser, opener);
    }
    while (choice->count < most) {
        int next = most_useful(&chooser, true);
        next = next < 0 ? most_useful(&chooser, false) : next;
        if (next >= 0 && choice->count == 0) {
            choice->best_gain = prospects[next].expected_gain;
        }
        if (next < 0 || prospects[next].expected_gain < choice->least_gain) {
            break;
        }
        take(&chooser, next);
    }
    return *choice;
}
