#include "planner/analysis/answer/explain.h"

#include "planner/report/layout_words.h"

#include <stdio.h>

static void explain_overflow(const Job *job, const Plan *plan, char text[MAX_MESSAGE])
{
    if (job_serves(job)) {
        snprintf(text, MAX_MESSAGE, "%s", about_serving_miss(job, plan).text);
        return;
    }
    const Memory *memory = &plan->memory;
    const Host *host = &job->cluster.host;
    if (memory->peak_bytes <= job_memory_limit_bytes(job)) {
        snprintf(text, MAX_MESSAGE, "host memory: %.200s offloads %s to each host, which has %s",
                 show_degrees(&plan->config).text,
                 show_memory(memory->host_bytes * host->devices).text,
                 show_memory(host->memory_bytes).text);
        return;
    }
    MemoryItem largest = 0;
    for (MemoryItem item = 0; item < MEMORY_ITEMS; item++) {
        largest = memory->bytes[item] > memory->bytes[largest] ? item : largest;
    }
    snprintf(text, MAX_MESSAGE,
             "memory: %.200s needs %s on a device, and the limit is %s (%s less a margin of %s). "
             "The largest item is %s, at %s",
             show_degrees(&plan->config).text, show_memory(memory->peak_bytes).text,
             show_memory(job_memory_limit_bytes(job)).text,
             show_memory(job->cluster.accelerator.memory_bytes).text,
             show_percent(job->memory_margin).text, MEMORY_ITEM_NAMES[largest],
             show_memory(memory->bytes[largest]).text);
}

LayoutKey explain_no_plan(const Job *job, const SearchResult *nearest, char text[MAX_MESSAGE])
{
    if (nearest->plan_count > 0) {
        explain_overflow(job, &nearest->plans[0], text);
        return LAYOUT_KEY_COUNT;
    }
    Rejection reason = furthest_rejection(&nearest->rejections);
    return explain_rejection(job, reason, &nearest->rejections.example[reason], text);
}
