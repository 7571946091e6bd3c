#include "inputs/measurements/steady_step.h"

#include "costmodel/run/run.h"

#include <math.h>
#include <stdlib.h>

/* The warm-up lasts until a step comes within this factor of the second half's median. */
#define WARM 1.1

void step_times_add(Reader *reader, StepTimes *times, StepTime time)
{
    times->items = with_room(reader, times->items, sizeof time, times->count, &times->room);
    times->items[times->count++] = time;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(double *values, int count, double share)
{
    qsort(values, (size_t)count, sizeof *values, by_value);
    double place = share * (count - 1);
    int below = (int)place;
    return values[below] + (place - below) * (values[(int)ceil(place)] - values[below]);
}

static int by_step(const void *a, const void *b)
{
    const StepTime *one = a;
    const StepTime *other = b;
    return one->step != other->step ? one->step - other->step
                                    : by_value(&other->time_s, &one->time_s);
}

/* Of the ranks that logged a step, the slowest stands. */
static void merge_repeats(StepTimes *times)
{
    if (times->count == 0) {
        return;
    }
    StepTime *items = times->items;
    qsort(items, (size_t)times->count, sizeof *items, by_step);
    int last = 0;
    for (int i = 1; i < times->count; i++) {
        if (items[i].step == items[last].step) {
            items[last].paused |= items[i].paused;
        } else {
            items[++last] = items[i];
        }
    }
    times->count = last + 1;
}

static int end_of_warm_up(const StepTimes *times, int least, double *scratch)
{
    int half = least + (times->count - least) / 2;
    for (int i = half; i < times->count; i++) {
        scratch[i - half] = times->items[i].time_s;
    }
    double steady_s = quantile(scratch, times->count - half, 0.5);
    int end = least;
    while (end < half && times->items[end].time_s > WARM * steady_s) {
        end++;
    }
    return end;
}

/* A run that pauses before every line has only such lines to go by. */
SteadyStep steady_step(Reader *reader, StepTimes *times, int warm_up)
{
    merge_repeats(times);
    SteadyStep steady = {.logged = times->count};
    if (times->count <= warm_up) {
        return steady;
    }
    double *counted_s = reader_take(reader, (size_t)times->count * sizeof *counted_s);
    const StepTime *first = times->items + end_of_warm_up(times, warm_up, counted_s);
    const StepTime *end = times->items + times->count;
    bool always_paused = true;
    for (const StepTime *time = first; time < end; time++) {
        always_paused &= time->paused;
    }
    for (const StepTime *time = first; time < end; time++) {
        if (time->paused && !always_paused) {
            numbers_add(reader, &steady.paused, time->step);
        } else {
            steady.first = steady.counted == 0 ? time->step : steady.first;
            steady.last = time->step;
            counted_s[steady.counted++] = time->time_s;
        }
    }
    steady.step_s = quantile(counted_s, steady.counted, 0.5);
    steady.quartiles_s[0] = quantile(counted_s, steady.counted, 0.25);
    steady.quartiles_s[1] = quantile(counted_s, steady.counted, 0.75);
    return steady;
}

/* The first reading ends the first line's steps, and so times none. */
SteadyStep steady_step_by_clock(Reader *reader, StepTimes *readings)
{
    merge_repeats(readings);
    for (int i = readings->count - 1; i > 0; i--) {
        StepTime *now = &readings->items[i];
        double elapsed_s = now->time_s - now[-1].time_s;
        now->time_s =
            (elapsed_s + (elapsed_s < 0 ? SECONDS_PER_DAY : 0)) / (now->step - now[-1].step);
    }
    return steady_step(reader, readings, 1);
}
