/* The few figures of each plan that a loop over many layouts reads. */
#include "planner/analysis/result.h"
#include "planner/report/json_values.h"
#include "planner/report/plan/report.h"

char *meshplan_render_figures(const Result *result)
{
    if (!result || result->kind != RESULT_PLANS) {
        return NULL;
    }
    const SearchResult *found = ((const Report *)result->findings)->result;
    json_t *plans = json_array();
    for (int i = 0; i < found->plan_count; i++) {
        const Plan *plan = &found->plans[i];
        json_append(&plans,
                    json_pack("{s:b, s:f, s:f, s:f, s:{s:o}}", "fits", plan->fits, "step_s",
                              plan->step_s, "tokens_per_s", plan->tokens_per_s, "mfu", plan->mfu,
                              "memory", "peak_bytes", json_count(plan->memory.peak_bytes)));
    }
    json_t *root = json_pack("{s:o}", "plans", plans);
    char *text = json_dumps(root, JSON_COMPACT | JSON_REAL_PRECISION(REPORT_DIGITS));
    json_decref(root);
    return text;
}
