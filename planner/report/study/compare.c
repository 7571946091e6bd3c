/* A comparison as a page: the verdict, then tables with a column for each side. */
#include "costmodel/integers.h"
#include "planner/report/html/plan_charts.h"
#include "planner/report/layout_words.h"
#include "planner/report/serving/words.h"
#include "planner/report/study/measures.h"
#include "planner/report/study/report.h"
#include "planner/report/study/words.h"

#include <math.h>

typedef struct {
    const Comparison *comparison;
    const char *corner; /* the header of the rows' names */
    Table table;
} SideTable;

static void put_side_cell(SideTable *sides, int side, const char *text)
{
    table_cell(&sides->table, phrase("~%s", sides->comparison->study.points[side].label.text).text,
               "%s", *text ? text : "-");
}

/* What a row's cell is made from. `item` tells the rows of one function apart. */
typedef struct {
    const Side *side;
    const Point *point;
    const Plan *plan;
    int item;
} Cell;

/* A row whose cells are all empty is left out. */
static void put_row(SideTable *sides, const char *name, Phrase (*show)(const Cell *cell), int item,
                    bool needs_plan)
{
    const Study *study = &sides->comparison->study;
    Phrase cells[MAX_SIDES];
    bool any = false;
    for (int i = 0; i < study->point_count; i++) {
        const Point *point = &study->points[i];
        Cell cell = {&sides->comparison->sides[i], point, point_plan(point), item};
        cells[i] = (needs_plan ? cell.plan != NULL : point->has_job) ? show(&cell) : (Phrase){""};
        any |= *cells[i].text != '\0';
    }
    if (any) {
        table_cell(&sides->table, sides->corner, "%s", name);
    }
    for (int i = 0; any && i < study->point_count; i++) {
        put_side_cell(sides, i, cells[i].text);
    }
}

static Phrase show_accelerator(const Cell *cell)
{
    const Job *job = &cell->point->job;
    return phrase("%s, %s, %s", job->cluster.accelerator.name, show_precision(job),
                  job->software.name);
}

static Phrase show_allotted(const Cell *cell)
{
    const Side *side = cell->side;
    Phrase words = phrase("%s", show_count(side->allotted_devices).text);
    if (side->wanted_devices > 0 && fabs(side->wanted_devices - side->allotted_devices) >= 0.5) {
        phrase_add(&words, " (%s would be equal)", show_count(side->wanted_devices).text);
    }
    return words;
}

static Phrase show_in_use(const Cell *cell)
{
    const Cluster *cluster = &cell->point->job.cluster;
    const Grid *grid = &cell->plan->placement.grid;
    int per_domain = grid_domain_devices(cluster, grid, 0);
    int domains = ceil_div(grid->devices, per_domain);
    if (grid->devices != cell->plan->config.devices) { /* it is that of one instance of a server */
        return phrase("%s", show_count(cell->plan->config.devices).text);
    }
    Phrase words = phrase("%s: %d x ", show_count(grid->devices).text, domains);
    for (int d = 0; d < cluster->torus.dimensions; d++) {
        phrase_add(&words, "%s%d", d ? "x" : "slice ", grid->extent[d]);
    }
    if (cluster->torus.dimensions == 0) {
        phrase_add(&words, "%s", cluster->levels[0].name);
    }
    if (cluster->torus.dimensions == 0 && per_domain < cluster->levels[0].size) {
        phrase_add(&words, ", %d of %d", per_domain, cluster->levels[0].size);
    }
    return words;
}

static Phrase show_peak(const Cell *cell)
{
    double flops_per_s = cell->plan->config.devices * device_flops_per_s(&cell->point->job);
    return phrase("%s PFLOP/s", flops_per_s >= 1e17 ? show_count(flops_per_s / 1e15).text
                                                    : show_amount(flops_per_s / 1e15).text);
}

static Phrase show_price(const Cell *cell)
{
    double price = cell->point->job.cluster.price_per_device_hour;
    return phrase("%s", price > 0 ? show_money(price * cell->plan->config.devices).text : "");
}

static Phrase show_side_layout(const Cell *cell)
{
    return show_best_layout(cell->point);
}

static Phrase show_per_device(const Cell *cell)
{
    return phrase("%s", show_amount(plan_device_tokens_per_s(cell->plan)).text);
}

static Phrase show_side_limit(const Cell *cell)
{
    return show_limit(&cell->point->job.cluster, cell->plan);
}

static void put_measures(SideTable *sides, Measures (*measure)(const Study *, const Point *))
{
    const Study *study = &sides->comparison->study;
    Measures first = measure(study, study->points);
    for (int m = 0; first.of[m].header; m++) {
        table_cell(&sides->table, sides->corner, "%s", first.of[m].header + 1);
        for (int i = 0; i < study->point_count; i++) {
            put_side_cell(sides, i, measure(study, &study->points[i]).of[m].figure.text);
        }
    }
}

/* Whoever rents whole racks pays for the idle devices too. */
static void put_idle_note(Page *page, const Comparison *comparison)
{
    Phrase idle = {""};
    for (int i = 0; i < comparison->study.point_count; i++) {
        const Point *point = &comparison->study.points[i];
        int allotted = comparison->sides[i].allotted_devices;
        if (point_plan(point) && point_devices(point) < allotted) {
            phrase_add(&idle, "%s%s leaves %s of its %s idle", *idle.text ? "; " : "",
                       point->label.text, show_count(allotted - point_devices(point)).text,
                       show_count(allotted).text);
        }
    }
    if (*idle.text) {
        page_paragraph(page, "Peak, price and cost count only the devices in use: %s.", idle.text);
    }
}

static void put_figures(Page *page, const Comparison *comparison)
{
    SideTable sides = {.comparison = comparison, .corner = ""};
    put_row(&sides, "runs", show_accelerator, 0, false);
    put_row(&sides, "devices", show_allotted, 0, false);
    put_row(&sides, "in use", show_in_use, 0, true);
    put_row(&sides, "their peak", show_peak, 0, true);
    put_row(&sides, "their price/h", show_price, 0, true);
    put_row(&sides, "best layout", show_side_layout, 0, false);
    put_measures(&sides, step_measures);
    if (!study_serves(&comparison->study)) {
        put_row(&sides, "tok/s/dev", show_per_device, 0, true);
    }
    put_row(&sides, "limit", show_side_limit, 0, true);
    put_measures(&sides, run_measures);
    page_table(page, &sides.table);
}

static Phrase show_axis(const Cell *cell)
{
    const Cluster *cluster = &cell->point->job.cluster;
    const Plan *plan = cell->plan;
    const Span *span = &plan->spans.of[cell->item];
    if (span->members <= 1 || (cell->item == GROUP_EDP && plan->config.ep == 1)) {
        return (Phrase){""};
    }
    return plan->placement.factored
               ? phrase("%d: %s", span->members,
                        show_row(cluster, &plan->placement.rows[cell->item]).text)
               : phrase("%d: up to %s", span->members, cluster->levels[span->top].name);
}

static Phrase show_side_options(const Cell *cell)
{
    return show_short_options(&cell->point->job, &cell->plan->config);
}

static Phrase show_links(const Cell *cell)
{
    const Cluster *cluster = &cell->point->job.cluster;
    Phrase words = {""};
    for (int level = 0; level < cluster->level_count; level++) {
        if (level == 0 || cell->plan->cuts[level].bytes > 0) {
            phrase_add(&words, "%s%s %s", level ? ", " : "", cluster->levels[level].name,
                       show_bandwidth(cluster->levels[level].bandwidth_bytes_per_s).text);
        }
    }
    return words;
}

static void put_mapping(Page *page, const Comparison *comparison)
{
    static const Group groups[] = {GROUP_TP,    GROUP_CP, GROUP_PP,  GROUP_DP,
                                   GROUP_SHARD, GROUP_EP, GROUP_ETP, GROUP_EDP};
    page_heading(page, "How each maps the axes");
    SideTable sides = {.comparison = comparison, .corner = "axis"};
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++) {
        put_row(&sides, GROUP_NAMES[groups[i]], show_axis, (int)groups[i], true);
    }
    put_row(&sides, "options", show_side_options, 0, true);
    put_row(&sides, "links", show_links, 0, true);
    page_table(page, &sides.table);
    page_paragraph(page, "An axis's degree is followed by its factor on each level. Bandwidths are "
                         "one-way, for each device.");
}

static Phrase show_share(double time_s, double whole_s)
{
    double share = time_s / whole_s;
    return share < 5e-4 ? (Phrase){""}
                        : phrase("%s (%s)", show_percent(share).text, show_seconds(time_s).text);
}

static Phrase show_part(const Cell *cell)
{
    return show_share(cell->plan->part_s[cell->item], cell->plan->step_s);
}

static Phrase show_wait(const Cell *cell)
{
    const Phase *decode = &cell->plan->serving.decode;
    return show_share(decode->wait_s[cell->item], decode->time_s);
}

static void put_parts(Page *page, const Comparison *comparison)
{
    bool serves = study_serves(&comparison->study);
    page_heading(page, "%s", serves ? "What a pass of decode waits for" : "Where the step goes");
    SideTable sides = {.comparison = comparison, .corner = "part"};
    for (int part = 0; part < (serves ? (int)WAIT_COUNT : (int)PART_COUNT); part++) {
        put_row(&sides, serves ? WAIT_WORDS[part] : PART_WORDS[part],
                serves ? show_wait : show_part, part, true);
    }
    page_table(page, &sides.table);
}

static void put_pictures(Page *page, const Study *study)
{
    TimeBar bars[MAX_SIDES];
    HardwareView views[MAX_SIDES];
    Phrase titles[MAX_SIDES];
    int view_count = 0;
    for (int i = 0; i < study->point_count; i++) {
        const Point *point = &study->points[i];
        const Plan *plan = point_plan(point);
        bars[i] = (TimeBar){point->label.text, plan, 0};
        if (plan) {
            titles[i] = phrase("%s: %s", point->label.text, show_best_layout(point).text);
            views[view_count++] =
                (HardwareView){titles[i].text, &point->job, plan, &point->details->run};
        }
    }
    page->svg_pictures = 2;
    page_time_bars(page, study_serves(study) ? "Time for one output token" : "Time for one step",
                   bars, study->point_count, false);
    page_hardware(page, views, view_count);
}

static void put_title(Page *page, const Comparison *comparison)
{

    bool equal = true;
    for (int i = 0; i < comparison->study.point_count; i++) {
        equal &= comparison->sides[i].wanted_devices > 0 || !comparison->study.points[i].has_job;
    }
    Phrase common = show_common_job(&comparison->study);
    page_heading(page, "Comparison%s%s%s%s", equal ? " at equal " : "",
                 equal ? EQUALITY_WORDS[comparison->equality] : "", *common.text ? ": " : "",
                 common.text);
}

static bool write_comparison_page(const Output *output, const Comparison *comparison)
{
    const Study *study = &comparison->study;
    Page page = page_open(output);
    put_title(&page, comparison);
    Phrase verdict[MAX_VERDICTS];
    for (int i = 0, count = comparison_verdict(comparison, verdict); i < count; i++) {
        page_item(&page, "%s", verdict[i].text);
    }
    if (comparison_winner(comparison) >= 0) {
        put_figures(&page, comparison);
        put_idle_note(&page, comparison);
        put_pictures(&page, study);
        put_mapping(&page, comparison);
        put_parts(&page, comparison);
    }
    put_runners_up(&page, study, "side");
    put_reasons(&page, study);
    put_study_warnings(&page, study);
    return page_finish(&page);
}

bool write_comparison_report(const Output *output, const Comparison *comparison)
{
    return output->format == FORMAT_JSON  ? write_comparison_json(output->file, comparison)
           : output->format == FORMAT_CSV ? write_comparison_csv(output, comparison)
                                          : write_comparison_page(output, comparison);
}
