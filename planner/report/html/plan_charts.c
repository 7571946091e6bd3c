#include "planner/report/html/plan_charts.h"

#include "costmodel/integers.h"
#include "planner/report/html/charts.h"
#include "planner/report/layout_words.h"
#include "planner/report/serving/words.h"

/* An output token's time is what decode waits for, and then the delay from other requests' prompts.
 */
enum { WAIT_PROMPTS = WAIT_COUNT };
_Static_assert((int)WAIT_PROMPTS < PART_COUNT, "a bar has room for a token's parts");

static Bar time_bar(Page *page, const TimeBar *row, bool serves, bool as_shares)
{
    const Plan *plan = row->plan;
    double *values = reader_take(page->reader, PART_COUNT * sizeof *values);
    if (!plan) {
        return (Bar){row->name, values, "nothing fits", row->rank};
    }
    const Phase *decode = &plan->serving.decode;
    double whole_s = serves ? plan->serving.tpot_s : plan->step_s;
    for (int part = 0; part < PART_COUNT; part++) {
        double time_s = !serves                ? plan->part_s[part]
                        : part < WAIT_COUNT    ? decode->wait_s[part]
                        : part == WAIT_PROMPTS ? whole_s - decode->time_s
                                               : 0;
        values[part] = time_s / (as_shares ? whole_s : 1);
    }
    return (Bar){row->name, values, page_keep(page, phrase("%s", show_seconds(whole_s).text)),
                 row->rank};
}

static BarPart time_part(int part, bool serves)
{
    static const char *const WAIT_STYLES[WAIT_COUNT] = {"compute", "series0", "series1", "series4",
                                                        "host"};
    return !serves             ? (BarPart){PART_WORDS[part], PART_NAMES[part]}
           : part < WAIT_COUNT ? (BarPart){WAIT_WORDS[part], WAIT_STYLES[part]}
                               : (BarPart){"other requests' prompts", "straggler"};
}

void page_time_bars(Page *page, const char *title, const TimeBar *rows, int count, bool as_shares)
{
    bool serves = false;
    for (int i = 0; i < count; i++) {
        serves |= rows[i].plan && rows[i].plan->serving.tpot_s > 0;
    }
    BarPart parts[PART_COUNT];
    for (int part = 0; part < PART_COUNT; part++) {
        parts[part] = time_part(part, serves);
    }
    Bar *bars = reader_take(page->reader, (size_t)count * sizeof *bars);
    for (int i = 0; i < count; i++) {
        bars[i] = time_bar(page, &rows[i], serves, as_shares);
    }
    Phrase label =
        phrase("%s of one %s", as_shares ? "share" : "time", serves ? "output token" : "step");
    StackedBars chart = {
        .title = title,
        .note = serves ? "What each output token waits for."
                       : "Traffic counts only where compute does not hide it.",
        .value = {.label = label.text, .show = as_shares ? show_percent : show_seconds},
        .parts = parts,
        .part_count = PART_COUNT,
        .bars = bars,
        .bar_count = count};
    page_stacked_bars(page, &chart);
}

int stages_shown(int stages, int kept, int ranks[MOST_STAGES_SHOWN])
{
    int step = stages <= MOST_STAGES_SHOWN ? 1 : ceil_div(stages, MOST_STAGES_SHOWN / 2);
    int count = 0;
    for (int rank = 0; rank < stages; rank++) {
        if (rank % step == 0 || rank == kept || rank == stages - 1) {
            ranks[count++] = rank;
        }
    }
    return count;
}

static Figure show_memory_tick(double gibibytes)
{
    return show_memory(gibibytes * (1 << 30));
}

/* The axis counts GiB, so that its ticks are round. */
void page_memory_bars(Page *page, const Job *job, const Plan *plan, const Memory *of_stages)
{
    BarPart parts[MEMORY_ITEMS];
    for (MemoryItem item = 0; item < MEMORY_ITEMS; item++) {
        parts[item] =
            (BarPart){MEMORY_WORDS[item], item == MEMORY_SLACK ? "wire"
                                          : item == MEMORY_RUNTIME
                                              ? "compute"
                                              : page_keep(page, phrase("series%d", (int)item % 8))};
    }
    Memory memories[MOST_STAGES_SHOWN];
    int stages = of_stages ? plan->config.pp : 1;
    int ranks[MOST_STAGES_SHOWN];
    Bar bars[MOST_STAGES_SHOWN];
    int count = stages_shown(stages, plan->memory.rank, ranks);
    for (int i = 0; i < count; i++) {
        Memory *memory = &memories[i];
        *memory = of_stages ? of_stages[ranks[i]] : plan->memory;
        for (MemoryItem item = 0; item < MEMORY_ITEMS; item++) {
            memory->bytes[item] /= 1 << 30;
        }
        const char *name = page_keep(page, phrase("stage %d", memory->rank));
        bars[i] = (Bar){plan->config.pp > 1 ? name : "device", memory->bytes, NULL, NULL};
    }
    Phrase title = phrase("Peak memory of a device%s", stages > 1 ? " in each stage" : "");
    if (!plan->fits) {
        phrase_add(&title, ": %s does not fit",
                   (job_serves(job) ? show_instance : show_degrees)(&plan->config).text);
    }
    double capacity = job->cluster.accelerator.memory_bytes;
    double limit_bytes = plan_limit_bytes(job, plan);
    Phrase limit = phrase("%s %s", show_memory(limit_bytes).text,
                          job_serves(job) ? "may be used" : "after the margin");
    Phrase full = phrase("capacity %s", show_memory(capacity).text);
    ChartRule rules[] = {{capacity / (1 << 30), full.text}, {limit_bytes / (1 << 30), limit.text}};
    page_stacked_bars(page, &(StackedBars){.title = title.text,
                                           .value = {.label = "memory", .show = show_memory_tick},
                                           .parts = parts,
                                           .part_count = MEMORY_ITEMS,
                                           .bars = bars,
                                           .bar_count = count,
                                           .rules = rules,
                                           .rule_count = limit_bytes < capacity ? 2 : 1});
}
