#include "planner/report/runs.h"

#include "planner/report/layout_words.h"
#include "planner/report/plan/json_plan.h"

#include <math.h>

/* An effect under this factor is not worth a word. */
#define NOTABLE_FACTOR 1.1

static const char *standing_word(const RunOutcome *run)
{
    static const char *const words[] = {"usual", "far", "broken"};
    const StepRun *given = run->given;
    return !run->seen ? (given->step_s > 0 || given->overflowed ? "unpriced" : "unused")
                      : words[run->seen->standing];
}

static Figure show_known(Figure (*show)(double), double value)
{
    return value > 0 ? show(value) : figure_of("-");
}

static Phrase show_layout(const Observation *run)
{
    const ParallelConfig *config = &run->plan.config;
    return phrase("%s, zero %d, micro_batch %d", show_degrees(config).text, config->zero,
                  config->micro_batch);
}

static void put_run_table(Page *page, const Lessons *lessons)
{
    for (const RunOutcome *run = lessons->runs; run < lessons->runs + lessons->count; run++) {
        const StepRun *given = run->given;
        const Observation *seen = run->seen;
        table_cell(page, "~run", "%s", printable(given->name).text);
        table_cell(page, "~layout", "%s", seen ? show_layout(seen).text : "-");
        table_figure(page, ">measured",
                     given->overflowed ? figure_of("overflow")
                                       : show_known(show_seconds, given->step_s));
        table_figure(page, ">predicted", show_known(show_seconds, seen ? seen->plan.step_s : 0));
        table_figure(page, ">now", show_known(show_seconds, run->learned_s));
        table_figure(page, ">GiB", show_known(show_gibibytes, given->peak_bytes));
        table_cell(page, "standing", "%s", standing_word(run));
    }
    page_table(page);
}

static void put_counted_steps(Page *page, const StepRun *run)
{
    enum { MOST_LISTED = 6 };
    const SteadyStep *steady = &run->log->steady;
    Phrase words =
        phrase("%.200s: the median of %s from step %d to step %d", printable(run->name).text,
               show_many(steady->counted, "logged time").text, steady->first, steady->last);
    for (int i = 0; i < steady->paused.count && i < MOST_LISTED; i++) {
        phrase_add(&words, "%s%d",
                   i ? ", " : ", without those that saved or evaluated: ", steady->paused.items[i]);
    }
    page_item(page, "%s%s.", words.text, steady->paused.count > MOST_LISTED ? " and more" : "");
}

static Phrase show_effect(const Lessons *lessons, int effect)
{
    int level = effect_level(effect);
    return level < 0 ? phrase("%s", TIME_KIND_WORDS[effect])
                     : phrase("traffic on %s", lessons->job->cluster.levels[level].name);
}

static void put_effects(Page *page, const Lessons *lessons)
{
    Phrase words = {""};
    for (int effect = 0; lessons->job && effect < EFFECT_COUNT; effect++) {
        double size = lessons->effects.of[effect];
        if (fabs(size) >= log(NOTABLE_FACTOR)) {
            phrase_add(&words, "%s%s taking %.2g times as long%s", *words.text ? "; " : "",
                       show_effect(lessons, effect).text, exp(size),
                       effect == lessons->learning.fault ? ", which looks like a fault" : "");
        }
    }
    if (*words.text) {
        page_item(page, "Against an ordinary team's, your times are best explained by: %s.",
                  words.text);
    }
}

void put_runs(Page *page, const Lessons *lessons)
{
    if (!lessons || lessons->count == 0) {
        return;
    }
    const RunOutcome *end = lessons->runs + lessons->count;
    page_heading(page, "Your runs: as predicted before any, and now");
    put_run_table(page, lessons);
    if (page->brief) { /* a warning has the causes of a broken run */
        put_effects(page, lessons);
        return;
    }
    for (const RunOutcome *run = lessons->runs; run < end; run++) {
        if (run->given->log && run->given->log->steady.counted > 0) {
            put_counted_steps(page, run->given);
        }
    }
    put_effects(page, lessons);
    for (const RunOutcome *run = lessons->runs; run < end; run++) {
        if (run->shortfall.measured_s > 0 && run->seen->standing == STANDING_BROKEN) {
            put_shortfall(page, run->seen->job, &run->shortfall);
        }
        if (run->given->trace) {
            put_trace(page, run->given->trace, run->seen ? &run->seen->plan : NULL);
        }
    }
}

static json_t *json_counted_steps(const SteadyStep *steady)
{
    json_t *paused = json_array();
    for (int i = 0; i < steady->paused.count; i++) {
        json_append(&paused, json_integer(steady->paused.items[i]));
    }
    return json_pack("{s:i, s:i, s:i, s:o, s:[f,f]}", "counted", steady->counted, "first",
                     steady->first, "last", steady->last, "left_out", paused, "quartiles_s",
                     steady->quartiles_s[0], steady->quartiles_s[1]);
}

static json_t *json_run(const RunOutcome *run)
{
    const StepRun *given = run->given;
    const Observation *seen = run->seen;
    json_t *object = json_pack("{s:o, s:o, s:o, s:o, s:b, s:s}", "name", json_text(given->name),
                               "step_s", json_known(given->step_s), "predicted_step_s",
                               json_known(seen ? seen->plan.step_s : 0), "learned_step_s",
                               json_known(run->learned_s), "out_of_memory", given->overflowed,
                               "standing", standing_word(run));
    if (given->peak_bytes > 0) {
        json_put(&object, "peak_bytes", json_count(given->peak_bytes));
        json_put(&object, "peak_kind",
                 json_string(given->peak_is_reserved ? "reserved" : "allocated"));
    }
    if (seen) {
        json_put(&object, "devices", json_integer(seen->plan.config.devices));
        json_put(&object, "global_batch", json_integer(seen->plan.config.global_batch));
        json_put(&object, "layout", json_layout(seen->job, &seen->plan));
    }
    if (given->log && given->log->steady.counted > 0) {
        json_put(&object, "steps", json_counted_steps(&given->log->steady));
    }
    if (seen && run->shortfall.measured_s > 0) {
        json_put(&object, "measured", json_shortfall(seen->job, &run->shortfall));
    }
    if (given->trace) {
        json_put(&object, "trace", json_trace(given->trace, seen ? &seen->plan : NULL));
    }
    return object;
}

void put_json_runs(json_t **root, const Lessons *lessons)
{
    if (!lessons || lessons->count == 0) {
        return;
    }
    json_t *runs = json_array();
    for (int i = 0; i < lessons->count; i++) {
        json_append(&runs, json_run(&lessons->runs[i]));
    }
    json_put(root, "runs", runs);
    json_t *effects = json_array();
    for (int effect = 0; lessons->job && effect < EFFECT_COUNT; effect++) {
        int level = effect_level(effect);
        if (level < 0 || effect == lessons->learning.fault) {
            json_append(&effects, json_pack("{s:s, s:o, s:f, s:b}", "kind",
                                            TIME_KIND_NAMES[level < 0 ? effect : TIME_SCALE_OUT],
                                            "level", json_level(&lessons->job->cluster, level),
                                            "factor", exp(lessons->effects.of[effect]), "fault",
                                            effect == lessons->learning.fault));
        }
    }
    json_put(root, "effects", effects);
}
