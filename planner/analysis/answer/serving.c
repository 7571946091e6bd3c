#include "planner/analysis/answer/serving.h"

#include "costmodel/integers.h"
#include "costmodel/serving/pools.h"
#include "planner/report/serving/words.h"

/* Devices are doubled so often in the search for a count that works. */
enum { MOST_DOUBLINGS = 6 };

/* Whether the job has a plan, which is then in `best`. A fault counts as none: these are extras. */
static bool find_best(const Answer *answer, const Job *job, Plan *best)
{
    SearchOptions options = answer->options;
    options.top = 1;
    options.solver = SOLVER_GLPK;
    options.framework_defaults = false;
    SearchResult result;
    bool found = !*options.stop && search_plans(job, &options, &result) && result.plan_count > 0;
    if (found) {
        *best = result.plans[0];
        search_result_free(&result);
    }
    return found;
}

static bool advise(Answer *answer, const Job *changed, Phrase change)
{
    ServingFindings *findings = &answer->serving;
    Plan plan;
    if (findings->advice_count == MAX_CHANGES || !find_best(answer, changed, &plan)) {
        return false;
    }
    phrase_add(&change, ": %s.", show_serving_outcome(changed, &plan).text);
    findings->advice[findings->advice_count++] = change;
    return true;
}

static bool pins_layout(const Job *job)
{
    bool pinned = false;
    for (LayoutKey key = 0; key < LAYOUT_KEY_COUNT; key++) {
        pinned |= job_pins(job, key) ||
                  (key < CHOICE_KEY_COUNT && job->serving.prefill_pins[key].count > 0);
    }
    return pinned;
}

static void advise_changes(Answer *answer)
{
    const Job *job = &answer->job;
    const Plan *nearest = answer->report.nearest;
    Job free = job_unpinned(job);
    Job changed = *job;
    changed.serving.concurrency = 0;
    if (job->serving.concurrency) {
        advise(answer, &changed, phrase("Leave the concurrency to the search"));
    }
    if (pins_layout(job) && advise(answer, &free, phrase("Unpin the layout"))) {
        return;
    }
    changed = free;
    int capacity = cluster_capacity(&job->cluster);
    for (int i = 0; i < MOST_DOUBLINGS && changed.devices.max < capacity; i++) {
        changed.devices.min = changed.devices.max = int_min(2 * changed.devices.max, capacity);
        if (advise(answer, &changed,
                   phrase("Use %d devices (--devices %d)%s", changed.devices.max,
                          changed.devices.max, pins_layout(job) ? " and unpin the layout" : ""))) {
            break;
        }
    }
    changed = *job;
    changed.serving.precision = changed.serving.kv_precision = PRECISION_FP8;
    if (!precision_is_quantised(job->serving.precision) &&
        job->cluster.accelerator.peak_flops_per_s[PRECISION_FP8] > 0) {
        advise(answer, &changed, phrase("Serve in fp8 (--precision fp8 --kv-precision fp8)"));
    }
    changed = *job;
    changed.serving.max_ttft_s = changed.serving.max_tpot_s = 0;
    if (nearest && nearest->fits && answer->serving.advice_count == 0) {
        advise(answer, &changed, phrase("Lift the limits"));
    }
}

/* Pins are of one arrangement, so only a free job is tried in the other. */
static void try_other_way(Answer *answer)
{
    Job other = answer->job;
    other.serving.disaggregated = !other.serving.disaggregated;
    bool possible =
        other.devices.max > 1 && other.serving.output_tokens > 1 && pools_can_meet(&other.cluster);
    answer->serving.tried_other_way = possible && !pins_layout(&other) && !answer->report.evaluates;
    answer->serving.has_other_way =
        answer->serving.tried_other_way && find_best(answer, &other, &answer->serving.other_way);
}

Status add_serving_findings(Answer *answer)
{
    Report *report = &answer->report;
    report->serving = &answer->serving;
    if (report->format == FORMAT_CSV) { /* it has no place for them */
        return STATUS_DONE;
    }
    SearchResult effort;
    if (!search_front(&answer->job, &answer->options, &answer->serving.front, &effort)) {
        return answer_fault(&effort);
    }
    try_other_way(answer);
    if (*report->reason) {
        advise_changes(answer);
    }
    return STATUS_DONE;
}
