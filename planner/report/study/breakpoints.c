/* Turning points in words. */
#include "planner/report/layout_words.h"
#include "planner/report/study/report.h"
#include "planner/report/study/words.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* A turn, with the pieces that its sentence is made of. */
typedef struct {
    const Breakpoint *breakpoint;
    const char *key;
    const char *from; /* the key's value at each of the two points */
    const char *to;
    const Quantity *from_quantity;
    const Quantity *to_quantity;
    bool rising; /* from the one to the other */
} Telling;

/* A value with its key: 64 devices, a batch of 512, leaf.bandwidth 200Gb/s. */
static Phrase show_keyed(const char *key, const char *value)
{
    return strcmp(key, "devices") == 0        ? phrase("%s devices", value)
           : strcmp(key, "global_batch") == 0 ? phrase("a batch of %s", value)
           : strcmp(key, "sequence") == 0     ? phrase("a sequence of %s", value)
                                              : phrase("%s %s", key, value);
}

static Phrase tell_fit(const Telling *tell)
{
    const Point *beyond = tell->breakpoint->to;
    return phrase("%s at %s or %s; %s is the %s that has a plan.",
                  beyond->state == POINT_NO_FIT ? "nothing fits" : "the job is impossible",
                  show_keyed(tell->key, tell->to).text, tell->rising ? "above" : "below",
                  tell->from, tell->rising ? "largest" : "smallest");
}

static Phrase tell_exposed(const Telling *tell)
{
    const Point *shown = tell->breakpoint->to;
    const Traffic *worst = plan_worst_traffic(shown->result.plans, PART_DP);
    return phrase(
        "%s %s the gradient reduction no longer hides: exposed dp traffic is %s of the "
        "step there, and %s at %s%s.",
        tell->rising ? "above" : "below", show_keyed(tell->key, tell->from).text,
        show_percent(exposed_reduction_share(tell->breakpoint->from)).text,
        show_percent(exposed_reduction_share(shown)).text, tell->to,
        worst ? phrase(", over %s", show_level(&shown->job.cluster, worst->level).text).text : "");
}

static Phrase tell_always_hidden(const Telling *tell)
{
    int most = tell->breakpoint->from->result.plans[0].config.dp;
    int least = tell->breakpoint->to->result.plans[0].config.dp;
    return phrase("the gradient reduction hides at every batch down to %s: under %.0f%% of the "
                  "step is exposed dp traffic%s.",
                  tell->to, 100 * HIDDEN_SHARE,
                  least < most ? phrase(", as dp falls from %d to %d", most, least).text : "");
}

static Phrase tell_never_hidden(const Telling *tell)
{
    return phrase("the gradient reduction does not hide even at the largest batch, %s: exposed dp "
                  "traffic is %s of the step.",
                  tell->from, show_percent(exposed_reduction_share(tell->breakpoint->from)).text);
}

static Phrase show_growth(const Breakpoint *breakpoint)
{
    return phrase("%.3g times the devices give %.3g times the throughput",
                  (double)breakpoint->to->job.devices.max / breakpoint->from->job.devices.max,
                  point_rate(breakpoint->to) / point_rate(breakpoint->from));
}

static Phrase tell_stops_paying(const Telling *tell)
{
    const Point *beyond = tell->breakpoint->to;
    Part limit = plan_limit(beyond->result.plans);
    Phrase words = phrase("past %s devices, more devices stop paying: at %s, %s", tell->from,
                          tell->to, show_growth(tell->breakpoint).text);
    if (limit != PART_COMPUTE && !job_serves(&beyond->job)) {
        phrase_add(
            &words, ", and %s of the step goes to %s",
            show_percent(beyond->result.plans[0].part_s[limit] / beyond->result.plans[0].step_s)
                .text,
            PART_WORDS[limit]);
    }
    phrase_add(&words, ".");
    return words;
}

static Phrase tell_keeps_paying(const Telling *tell)
{
    return phrase("more devices still pay at %s: from %s, %s.", tell->to, tell->from,
                  show_growth(tell->breakpoint).text);
}

static Phrase tell_peak(const Telling *tell)
{
    return phrase("throughput peaks on %s devices, at %s tokens/s; %s give only %s.", tell->from,
                  show_amount(point_rate(tell->breakpoint->from)).text, tell->to,
                  show_amount(point_rate(tell->breakpoint->to)).text);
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

static Phrase tell_winner(const Telling *tell)
{
    const Breakpoint *breakpoint = tell->breakpoint;
    Phrase words = phrase("between %s and %s the winner changes from %s to %s",
                          show_keyed(tell->key, tell->from).text, tell->to,
                          show_winner(breakpoint->from, breakpoint->to).text,
                          show_winner(breakpoint->to, breakpoint->from).text);
    if (!isnan(breakpoint->tie)) {
        phrase_add(&words, "; the two tie at %s",
                   quantity_like(breakpoint->tie < tell->to_quantity->scale ? tell->from_quantity
                                                                            : tell->to_quantity,
                                 breakpoint->tie, 3)
                       .text);
    }
    phrase_add(&words, ".");
    return words;
}

static Phrase tell_same_winner(const Telling *tell)
{
    const ParallelConfig *first = &tell->breakpoint->from->result.plans[0].config;
    Phrase words = phrase("the winner does not change from %s to %s: %s",
                          show_keyed(tell->key, tell->from).text, tell->to,
                          show_best_layout(tell->breakpoint->from).text);
    int last_dp = tell->breakpoint->to->result.plans[0].config.dp;
    phrase_add(&words, "%s.",
               last_dp == first->dp ? "" : phrase(", and only dp moves, to %d", last_dp).text);
    return words;
}

static Phrase tell_levels_off(const Telling *tell)
{
    return phrase("from %s %s to %s, the result stays within %.0f%% of the best: %s at %s.",
                  show_keyed(tell->key, tell->from).text, tell->rising ? "up" : "down", tell->to,
                  100 * LEVEL_SHARE, show_merit(tell->breakpoint->from).text, tell->from);
}

static Phrase tell_best(const Telling *tell)
{
    const Breakpoint *breakpoint = tell->breakpoint;
    double behind = 1 - point_merit(breakpoint->to) / point_merit(breakpoint->from);
    return phrase(
        "the best result is at %s, with %s; the next, at %s, %s.",
        show_keyed(tell->key, tell->from).text, show_merit(breakpoint->from).text, tell->to,
        behind < 5e-4 ? "is as good" : phrase("is %s behind", show_percent(behind).text).text);
}

Phrase show_breakpoint(const Sweep *sweep, const Breakpoint *breakpoint)
{
    static Phrase (*const tellers[BREAKPOINT_KIND_COUNT])(const Telling *) = {
        [BREAKPOINT_FIT] = tell_fit,
        [BREAKPOINT_EXPOSED] = tell_exposed,
        [BREAKPOINT_ALWAYS_HIDDEN] = tell_always_hidden,
        [BREAKPOINT_NEVER_HIDDEN] = tell_never_hidden,
        [BREAKPOINT_STOPS_PAYING] = tell_stops_paying,
        [BREAKPOINT_KEEPS_PAYING] = tell_keeps_paying,
        [BREAKPOINT_PEAK] = tell_peak,
        [BREAKPOINT_WINNER] = tell_winner,
        [BREAKPOINT_SAME_WINNER] = tell_same_winner,
        [BREAKPOINT_LEVELS_OFF] = tell_levels_off,
        [BREAKPOINT_BEST] = tell_best,
    };
    const AxisValue *from = sweep_value(sweep, breakpoint->from, breakpoint->axis);
    const AxisValue *to = sweep_value(sweep, breakpoint->to, breakpoint->axis);
    Phrase words = tellers[breakpoint->kind](&(Telling){
        breakpoint, key_short_name(&sweep->axes[breakpoint->axis].key), from->text, to->text,
        &from->quantity, &to->quantity, to->quantity.number > from->quantity.number});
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

/* How the turns of one kind are listed: `lead`, and then the point of each that is worth naming. */
typedef struct {
    const char *lead;
    bool names_far_point;
} Listing;

static Listing listing_of(const Breakpoint *breakpoint, bool rising)
{
    switch (breakpoint->kind) {
    case BREAKPOINT_FIT:
        return (Listing){rising ? "Plans end at" : "Plans start at", false};
    case BREAKPOINT_EXPOSED:
        return (Listing){rising ? "The gradient reduction no longer hides above"
                                : "The gradient reduction no longer hides below",
                         false};
    case BREAKPOINT_STOPS_PAYING:
        return (Listing){"More devices stop paying past", false};
    case BREAKPOINT_KEEPS_PAYING:
        return (Listing){"More devices still pay at", true};
    case BREAKPOINT_PEAK:
        return (Listing){"Throughput peaks on", false};
    case BREAKPOINT_LEVELS_OFF:
        return (Listing){rising ? "The result levels off from" : "The result levels off down from",
                         false};
    default:
        return (Listing){NULL, false};
    }
}

static Listing listing_in(const Sweep *sweep, const Breakpoint *breakpoint)
{
    return listing_of(breakpoint,
                      sweep_value(sweep, breakpoint->to, breakpoint->axis)->quantity.number >
                          sweep_value(sweep, breakpoint->from, breakpoint->axis)->quantity.number);
}

Phrase show_breakpoints_alike(const SweepReport *report, const Breakpoint *first)
{
    const Sweep *sweep = report->sweep;
    Listing listing = listing_in(sweep, first);
    const char *key = key_short_name(&sweep->axes[first->axis].key);
    const char *held_key = key_short_name(&sweep->axes[1 - first->axis].key);
    const char *last = NULL;
    Phrase words = {""};
    const Breakpoint *end = report->found.breakpoints + report->found.count;
    for (const Breakpoint *breakpoint = report->found.breakpoints; listing.lead && breakpoint < end;
         breakpoint++) {
        const char *lead = listing_in(sweep, breakpoint).lead;
        if (breakpoint->axis != first->axis || !lead || strcmp(lead, listing.lead) != 0) {
            continue;
        }
        if (breakpoint < first) {
            return words;
        }
        const Point *point = listing.names_far_point ? breakpoint->to : breakpoint->from;
        const char *value = sweep_value(sweep, point, breakpoint->axis)->text;
        const char *held = sweep_value(sweep, point, 1 - breakpoint->axis)->text;
        if (strlen(words.text) + strlen(value) + strlen(held) > sizeof words.text - 64) {
            phrase_add(&words, "; and so on");
            break;
        }
        if (!last) {
            words = phrase("%s %s with %s", listing.lead, show_keyed(key, value).text,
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
