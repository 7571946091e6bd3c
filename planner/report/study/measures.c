#include "planner/report/study/measures.h"

#include "planner/report/study/words.h"

#include <string.h>

static const Figure NO_FIGURE = {"-"};

static Figure step_time(const Point *point)
{
    return show_seconds(point->result.plans[0].step_s);
}

static Figure throughput(const Point *point)
{
    return show_amount(point->result.plans[0].tokens_per_s);
}

static Figure utilisation(const Point *point)
{
    return show_percent(point->result.plans[0].mfu);
}

static Figure peak_memory(const Point *point)
{
    Figure figure;
    snprintf(figure.text, sizeof figure.text, "%.1f",
             point->result.plans[0].memory.peak_bytes / (1 << 30));
    return figure;
}

static Figure per_device(const Point *point)
{
    return show_amount(plan_device_tokens_per_s(&point->result.plans[0]));
}

static Figure first_token_time(const Point *point)
{
    return show_seconds(point->result.plans[0].serving.ttft_s);
}

static Figure next_token_time(const Point *point)
{
    return show_seconds(point->result.plans[0].serving.tpot_s);
}

static Figure concurrency(const Point *point)
{
    return show_count(point->result.plans[0].serving.concurrency);
}

int step_measures(const Study *study, Measure measures[MAX_MEASURES])
{
    static const Measure training[] = {
        {">tok/s", throughput}, {">step", step_time}, {">MFU", utilisation}, {">GiB", peak_memory}};
    static const Measure serving[] = {{">tok/s", throughput},
                                      {">tok/s/dev", per_device},
                                      {">TTFT", first_token_time},
                                      {">TPOT", next_token_time},
                                      {">requests", concurrency}};
    size_t bytes = study_serves(study) ? sizeof serving : sizeof training;
    memcpy(measures, study_serves(study) ? serving : training, bytes);
    return (int)(bytes / sizeof *measures);
}

static Figure goodput(const Point *point)
{
    return point->details->run.share[RUN_STEPS] < 1
               ? show_percent(point->details->run.share[RUN_STEPS])
               : NO_FIGURE;
}

static Figure kept_throughput(const Point *point)
{
    return point->details->run.share[RUN_STEPS] < 1 ? show_amount(point->details->run.tokens_per_s)
                                                    : NO_FIGURE;
}

static Figure run_time(const Point *point)
{
    return point->details->run.time_s > 0 ? show_duration(point->details->run.time_s) : NO_FIGURE;
}

static Figure run_device_hours(const Point *point)
{
    return point->details->run.device_hours > 0 ? show_amount(point->details->run.device_hours)
                                                : NO_FIGURE;
}

static Figure run_energy(const Point *point)
{
    return point->details->run.energy_j > 0 ? show_energy(point->details->run.energy_j) : NO_FIGURE;
}

static Figure run_cost(const Point *point)
{
    return point->details->run.cost > 0 ? show_money(point->details->run.cost) : NO_FIGURE;
}

static Figure billion_cost(const Point *point)
{
    return point->details->run.billion_cost > 0 ? show_money(point->details->run.billion_cost)
                                                : NO_FIGURE;
}

static Figure billion_device_hours(const Point *point)
{
    return point->job.objective == OBJECTIVE_COST && point->details->run.billion_cost == 0
               ? show_amount(point->details->run.billion_device_hours)
               : NO_FIGURE;
}

int run_measures(const Study *study, Measure measures[MAX_MEASURES])
{
    static const Measure all[MAX_MEASURES] = {
        {">goodput", goodput},          {">kept tok/s", kept_throughput},
        {">run time", run_time},        {">device-hours", run_device_hours},
        {">energy", run_energy},        {">cost", run_cost},
        {">cost/1B tok", billion_cost}, {">device-hours/1B tok", billion_device_hours}};
    int count = 0;
    for (const Measure *measure = all; measure < all + MAX_MEASURES; measure++) {
        bool known = false;
        for (int i = 0; i < study->point_count && !known; i++) {
            const Point *point = &study->points[i];
            known = point_plan(point) && strcmp(measure->show(point).text, NO_FIGURE.text) != 0;
        }
        measures[count] = *measure;
        count += known;
    }
    return count;
}
