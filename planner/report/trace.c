/* A profiler's trace beside the estimate. */
#include "planner/report/runs.h"

/* A rank that waits for its pipeline does so inside a receive, which a trace counts as traffic. */
static double estimated_s(const Plan *plan, TracedKind kind)
{
    const double *shares = plan->kind_shares;
    double bubble_s = plan->part_s[PART_BUBBLE];
    const double of_kind[TRACED_KINDS] = {
        [TRACED_MATMUL] = shares[TIME_MATMUL] + shares[TIME_EXPERTS],
        [TRACED_ATTENTION] = shares[TIME_ATTENTION],
        [TRACED_OTHER_KERNELS] = shares[TIME_MEMORY_BOUND],
        [TRACED_TRAFFIC] = shares[TIME_SCALE_UP] + shares[TIME_SCALE_OUT],
        [TRACED_IDLE] = shares[TIME_HOST]};
    return of_kind[kind] * (plan->step_s - bubble_s) + (kind == TRACED_TRAFFIC ? bubble_s : 0);
}

void put_trace(Page *page, const Trace *trace, const Plan *plan)
{
    static const char *const words[TRACED_KINDS] = {"matmuls", "attention", "other kernels",
                                                    "exposed traffic, and waits for peers",
                                                    "idle, waiting for the host"};
    if (trace->steps > 0) {
        page_heading(page, "The trace: %s, with a median of %s",
                     show_many(trace->steps, "step").text, show_seconds(trace->step_s).text);
    } else {
        page_heading(page, "The trace marks no steps, so these are its totals");
    }
    for (TracedKind kind = 0; kind < TRACED_KINDS; kind++) {
        table_cell(page, "time", "%s", words[kind]);
        table_figure(page, ">traced", show_seconds(trace->kind_s[kind]));
        if (plan) {
            table_figure(page, ">estimated", show_seconds(estimated_s(plan, kind)));
        }
    }
    page_table(page);
    page_paragraph(page, "Traffic runs for %s in all, of which kernels hide %s.",
                   show_seconds(trace->traffic_s).text,
                   show_seconds(trace->traffic_s - trace->kind_s[TRACED_TRAFFIC]).text);
}

json_t *json_trace(const Trace *trace, const Plan *plan)
{
    json_t *traced = json_object();
    json_t *estimated = plan ? json_object() : json_null();
    for (TracedKind kind = 0; kind < TRACED_KINDS; kind++) {
        Phrase key = phrase("%s_s", TRACED_NAMES[kind]);
        json_put(&traced, key.text, json_real(trace->kind_s[kind]));
        if (plan) {
            json_put(&estimated, key.text, json_real(estimated_s(plan, kind)));
        }
    }
    return json_pack("{s:i, s:o, s:f, s:o, s:o}", "steps", trace->steps, "step_s",
                     json_known(trace->step_s), "traffic_s", trace->traffic_s, "time", traced,
                     "estimated", estimated);
}
