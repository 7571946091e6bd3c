/* A sweep's breakpoints in words. */
#include "planner/report/layout_words.h"
#include "planner/report/study/report.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* A value with its key: 64 devices, a batch of 512, leaf.bandwidth 200Gb/s. */
static Phrase show_keyed(const char *key, const char *value)
{
    return strcmp(key, "devices") == 0        ? phrase("%s devices", value)
           : strcmp(key, "global_batch") == 0 ? phrase("a batch of %s", value)
           : strcmp(key, "sequence") == 0     ? phrase("a sequence of %s", value)
                                              : phrase("%s %s", key, value);
}

static Phrase show_growth(const Breakpoint *breakpoint)
{
    return phrase("%.3g times the devices give %.3g times the throughput",
                  (double)breakpoint->to->job.devices.max / breakpoint->from->job.devices.max,
                  point_rate(breakpoint->to) / point_rate(breakpoint->from));
}

/* The plan's largest loss, as the end of a sentence. */
static Phrase show_largest_loss(const Point *point)
{
    const Plan *plan = point->result.plans;
    Part limit = plan_limit(plan);
    return limit == PART_COMPUTE || job_serves(&point->job)
               ? (Phrase){""}
               : phrase(", and %s of the step goes to %s",
                        show_percent(plan->part_s[limit] / plan->step_s).text, PART_WORDS[limit]);
}

/* The degrees, and whatever else tells the plan from the other's. */
static Phrase show_winner(const Point *point, const Point *other)
{
    const Plan *plan = point->result.plans;
    Phrase words = show_best_layout(point);
    if (strcmp(words.text, show_best_layout(other).text) != 0) {
        return words;
    }
    if (plan->config.zero != other->result.plans[0].config.zero) {
        phrase_add(&words, " with zero %d", plan->config.zero);
    } else {
        phrase_add(&words, " placed as %s", show_placement(&point->job.cluster, plan).text);
    }
    return words;
}

/* In the unit of the far value, unless it would come to less than 1 of that. */
static Phrase show_tie(double tie, const Quantity *from, const Quantity *to)
{
    return isnan(tie) ? (Phrase){""}
                      : phrase("; the two tie at %s",
                               quantity_like(tie < to->scale ? from : to, tie, 3).text);
}

/* The sentence, in lower case. `from` and `to` are the swept key's values at the two points. */
static Phrase describe(const Breakpoint *breakpoint, const char *key, const AxisValue *from,
                       const AxisValue *to)
{
    const Point *near = breakpoint->from;
    const Point *far = breakpoint->to;
    Phrase keyed = show_keyed(key, from->text);
    bool rising = to->quantity.number > from->quantity.number;
    const char *beyond = rising ? "above" : "below";
    if (breakpoint->kind == BREAKPOINT_FIT) {
        return phrase("%s at %s or %s; %s is the %s that has a plan.",
                      far->state == POINT_NO_FIT ? "nothing fits" : "the job is impossible",
                      show_keyed(key, to->text).text, beyond, from->text,
                      rising ? "largest" : "smallest");
    }
    int near_dp = near->result.plans[0].config.dp;
    int far_dp = far->result.plans[0].config.dp;
    switch (breakpoint->kind) {
    case BREAKPOINT_EXPOSED:
        return phrase("%s %s the gradient reduction no longer hides: exposed dp traffic is %s of "
                      "the step there, and %s at %s%s.",
                      beyond, keyed.text, show_percent(exposed_reduction_share(near)).text,
                      show_percent(exposed_reduction_share(far)).text, to->text,
                      show_worst_level(far, PART_DP, ", over").text);
    case BREAKPOINT_ALWAYS_HIDDEN:
        return phrase("the gradient reduction hides at every batch down to %s: under %.0f%% of the "
                      "step is exposed dp traffic%s.",
                      to->text, 100 * HIDDEN_SHARE,
                      far_dp < near_dp ? phrase(", as dp falls from %d to %d", near_dp, far_dp).text
                                       : "");
    case BREAKPOINT_NEVER_HIDDEN:
        return phrase("the gradient reduction does not hide even at the largest batch, %s: exposed "
                      "dp traffic is %s of the step.",
                      from->text, show_percent(exposed_reduction_share(near)).text);
    case BREAKPOINT_STOPS_PAYING:
        return phrase("past %s devices, more devices stop paying: at %s, %s%s.", from->text,
                      to->text, show_growth(breakpoint).text, show_largest_loss(far).text);
    case BREAKPOINT_KEEPS_PAYING:
        return phrase("more devices still pay at %s: from %s, %s.", to->text, from->text,
                      show_growth(breakpoint).text);
    case BREAKPOINT_PEAK:
        return phrase("throughput peaks on %s devices, at %s tokens/s; %s give only %s.",
                      from->text, show_amount(point_rate(near)).text, to->text,
                      show_amount(point_rate(far)).text);
    case BREAKPOINT_WINNER:
        return phrase("between %s and %s the winner changes from %s to %s%s.", keyed.text, to->text,
                      show_winner(near, far).text, show_winner(far, near).text,
                      show_tie(breakpoint->tie, &from->quantity, &to->quantity).text);
    case BREAKPOINT_SAME_WINNER:
        return phrase("the winner does not change from %s to %s: %s%s.", keyed.text, to->text,
                      show_best_layout(near).text,
                      far_dp == near_dp ? "" : phrase(", and only dp moves, to %d", far_dp).text);
    case BREAKPOINT_LEVELS_OFF:
        return phrase("from %s %s to %s, the result stays within %.0f%% of the best: %s at %s.",
                      keyed.text, rising ? "up" : "down", to->text, 100 * LEVEL_SHARE,
                      show_merit(near).text, from->text);
    default: {
        double behind = 1 - point_merit(far) / point_merit(near);
        return phrase("the best result is at %s, with %s; the next, at %s, %s.", keyed.text,
                      show_merit(near).text, to->text,
                      behind < 5e-4 ? "is as good"
                                    : phrase("is %s behind", show_percent(behind).text).text);
    }
    }
}

Phrase show_breakpoint(const Sweep *sweep, const Breakpoint *breakpoint)
{
    Phrase words = describe(breakpoint, key_short_name(&sweep->axes[breakpoint->axis].key),
                            sweep_value(sweep, breakpoint->from, breakpoint->axis),
                            sweep_value(sweep, breakpoint->to, breakpoint->axis));
    if (sweep->axis_count > 1) {
        int held = 1 - breakpoint->axis;
        return phrase("With %s, %s",
                      show_keyed(key_short_name(&sweep->axes[held].key),
                                 sweep_value(sweep, breakpoint->from, held)->text)
                          .text,
                      words.text);
    }
    words.text[0] = (char)toupper((unsigned char)words.text[0]);
    return words;
}

/* How a list of breakpoints like this one starts; NULL if its kind is not listed. */
static const char *list_lead(const Sweep *sweep, const Breakpoint *breakpoint)
{
    static const char *const leads[BREAKPOINT_KIND_COUNT][2] = {
        /* as the key falls; as it rises, if that differs */
        [BREAKPOINT_FIT] = {"Plans start at", "Plans end at"},
        [BREAKPOINT_EXPOSED] = {"The gradient reduction no longer hides below",
                                "The gradient reduction no longer hides above"},
        [BREAKPOINT_STOPS_PAYING] = {"More devices stop paying past"},
        [BREAKPOINT_KEEPS_PAYING] = {"More devices still pay at"},
        [BREAKPOINT_PEAK] = {"Throughput peaks on"},
        [BREAKPOINT_LEVELS_OFF] = {"The result levels off down from", "The result levels off from"},
    };
    bool rising = sweep_value(sweep, breakpoint->to, breakpoint->axis)->quantity.number >
                  sweep_value(sweep, breakpoint->from, breakpoint->axis)->quantity.number;
    return leads[breakpoint->kind][rising && leads[breakpoint->kind][1]];
}

Phrase show_breakpoints_alike(const SweepReport *report, const Breakpoint *first)
{
    const Sweep *sweep = report->sweep;
    const char *lead = list_lead(sweep, first);
    const char *key = key_short_name(&sweep->axes[first->axis].key);
    const char *held_key = key_short_name(&sweep->axes[1 - first->axis].key);
    const char *last = NULL;
    Phrase words = {""};
    const Breakpoint *end = report->found.breakpoints + report->found.count;
    for (const Breakpoint *breakpoint = report->found.breakpoints; lead && breakpoint < end;
         breakpoint++) {
        if (breakpoint->axis != first->axis || list_lead(sweep, breakpoint) != lead) {
            continue;
        }
        if (breakpoint < first) {
            return words;
        }
        const Point *point =
            breakpoint->kind == BREAKPOINT_KEEPS_PAYING ? breakpoint->to : breakpoint->from;
        const char *value = sweep_value(sweep, point, breakpoint->axis)->text;
        const char *held = sweep_value(sweep, point, 1 - breakpoint->axis)->text;
        if (strlen(words.text) + strlen(value) + strlen(held) > sizeof words.text - 64) {
            phrase_add(&words, "; and so on");
            break;
        }
        if (!last) {
            words = phrase("%s %s with %s", lead, show_keyed(key, value).text,
                           show_keyed(held_key, held).text);
        } else if (value == last) {
            phrase_add(&words, ", %s", held);
        } else {
            phrase_add(&words, "; %s with %s", value, held);
        }
        last = value;
    }
    phrase_add(&words, "%s", last ? "." : "");
    return words;
}
