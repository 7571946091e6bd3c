#include "planner/report/study/measures.h"

#include "planner/report/study/words.h"

#include <math.h>
#include <stdio.h>

Measures step_measures(const Study *study, const Point *point)
{
    static const Plan no_plan;
    const Plan *plan = point_plan(point) ? point_plan(point) : &no_plan;
    Figure peak;
    snprintf(peak.text, sizeof peak.text, "%.1f", plan->memory.peak_bytes / (1 << 30));
    Measures training = {{{">tok/s", show_amount(plan->tokens_per_s)},
                          {">step", show_seconds(plan->step_s)},
                          {">MFU", show_percent(plan->mfu)},
                          {">GiB", peak}}};
    Measures serving = {{training.of[0],
                         {">tok/s/dev", show_amount(plan_device_tokens_per_s(plan))},
                         {">TTFT", show_seconds(plan->serving.ttft_s)},
                         {">TPOT", show_seconds(plan->serving.tpot_s)},
                         {">requests", show_count(plan->serving.concurrency)}}};
    Measures measures = study_serves(study) ? serving : training;
    for (Measure *measure = measures.of; measure->header && plan == &no_plan; measure++) {
        measure->figure = (Figure){""};
    }
    return measures;
}

static const struct {
    const char *header;
    Figure (*show)(double value);
} RUN_MEASURES[] = {
    {">goodput", show_percent},   {">kept tok/s", show_amount},
    {">run time", show_duration}, {">device-hours", show_amount},
    {">energy", show_energy},     {">cost", show_money},
    {">cost/1B tok", show_money}, {">device-hours/1B tok", show_amount},
};

/* In the order of those; NAN where the job does not say enough to know. */
static double run_value(const Point *point, size_t measure)
{
    if (!point_plan(point)) {
        return NAN;
    }
    const WholeRun *run = &point->details->run;
    bool unpriced = point->job.objective == OBJECTIVE_COST && run->billion_cost == 0;
    const double values[] = {run->share[RUN_STEPS], run->tokens_per_s,
                             run->time_s,           run->device_hours,
                             run->energy_j,         run->cost,
                             run->billion_cost,     unpriced ? run->billion_device_hours : 0};
    return (measure < 2 ? run->share[RUN_STEPS] < 1 : values[measure] > 0) ? values[measure] : NAN;
}

Measures run_measures(const Study *study, const Point *point)
{
    Measures measures = {0};
    Measure *next = measures.of;
    for (size_t m = 0; m < sizeof RUN_MEASURES / sizeof *RUN_MEASURES; m++) {
        int known = 0;
        while (known < study->point_count && isnan(run_value(&study->points[known], m))) {
            known++;
        }
        if (known < study->point_count) {
            double value = run_value(point, m);
            *next++ = (Measure){RUN_MEASURES[m].header,
                                isnan(value) ? (Figure){"-"} : RUN_MEASURES[m].show(value)};
        }
    }
    return measures;
}
