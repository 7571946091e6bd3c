/* A comparison as a page: the headline, a table with a column for each side, and the reasons. */
#include "costmodel/integers.h"
#include "planner/report/html/plan_charts.h"
#include "planner/report/html/svg.h"
#include "planner/report/layout_words.h"
#include "planner/report/serving/words.h"
#include "planner/report/study/report.h"
#include "planner/report/terms.h"

#include <math.h>

typedef struct {
    Page *page;
    const Comparison *comparison;
    const char *corner; /* the header of the rows' names */
} SideTable;

/* The table lies on its side, so a row's name is what a column's title would be. */
static void put_row_name(SideTable *sides, const char *name)
{
    note_terms(sides->page, name, true);
    table_cell(sides->page, sides->corner, "%s", name);
}

static void put_side_cell(SideTable *sides, int side, const char *text)
{
    table_cell(sides->page, phrase("~%s", sides->comparison->study.points[side].label.text).text,
               "%s", *text ? text : "-");
}

/* The rows from ROW_IN_USE on need a plan. */
typedef enum {
    ROW_ACCELERATOR,
    ROW_ALLOTTED,
    ROW_LAYOUT,
    ROW_IN_USE,
    ROW_BUDGET,
    ROW_PEAK,
    ROW_PRICE,
    ROW_PER_DEVICE,
    ROW_LIMIT,
    ROW_OPTIONS,
    ROW_LINKS,
    ROW_AXIS, /* one for each Group */
    ROW_PART, /* one for each Part */
    ROW_WAIT, /* one for each Wait */
} Row;

static Phrase show_allotted(const Side *side)
{
    Phrase words = phrase("%s", show_count(side->allotted_devices).text);
    if (side->wanted_devices > 0 && fabs(side->wanted_devices - side->allotted_devices) >= 0.5) {
        phrase_add(&words, " (%s would be equal)", show_devices(side->wanted_devices).text);
    }
    return words;
}

static Phrase show_in_use(const Cluster *cluster, const Plan *plan)
{
    const Grid *grid = &plan->placement.grid;
    int per_domain = grid_domain_devices(cluster, grid, 0);
    int domains = ceil_div(grid->devices, per_domain);
    if (grid->devices != plan->config.devices) { /* the grid holds one serving instance */
        return phrase("%s", show_count(plan->config.devices).text);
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
    if (grid->devices % per_domain != 0) {
        phrase_add(&words, ", only %d in the last", grid->devices % per_domain);
    }
    return words;
}

static Phrase show_axis(const Cluster *cluster, const Plan *plan, Group group)
{
    const Span *span = &plan->spans.of[group];
    if (span->members <= 1 || (group == GROUP_EDP && plan->config.ep == 1)) {
        return (Phrase){""};
    }
    return plan->placement.factored
               ? phrase("%d: %s", span->members,
                        show_factors(cluster, &plan->placement.factors[group]).text)
               : phrase("%d: up to %s", span->members, cluster->levels[span->top].name);
}

static Phrase show_links(const Cluster *cluster, const Plan *plan)
{
    Phrase words = {""};
    for (int level = 0; level < cluster->level_count; level++) {
        if (level == 0 || plan->cuts[level].bytes > 0) {
            phrase_add(&words, "%s%s %s", level ? ", " : "", cluster->levels[level].name,
                       show_bandwidth(cluster->levels[level].bandwidth_bytes_per_s).text);
        }
    }
    return words;
}

static Phrase show_share(double time_s, double whole_s)
{
    double share = time_s / whole_s;
    return share < 5e-4 ? (Phrase){""}
                        : phrase("%s (%s)", show_percent(share).text, show_seconds(time_s).text);
}

static Phrase show_cell(const Comparison *comparison, int index, Row row, int item)
{
    const Point *point = &comparison->study.points[index];
    const Job *job = &point->job;
    const Plan *plan = point_plan(point);
    if (!point->has_job || (!plan && row >= ROW_IN_USE)) {
        return (Phrase){""};
    }
    double price = job->cluster.price_per_device_hour;
    switch (row) {
    case ROW_ACCELERATOR:
        return phrase("%s, %s, %s", job->cluster.accelerator.name, show_precision(job),
                      job->software.name);
    case ROW_ALLOTTED:
        return show_allotted(&comparison->sides[index]);
    case ROW_LAYOUT:
        return show_best_layout(point);
    case ROW_IN_USE:
        return show_in_use(&job->cluster, plan);
    case ROW_BUDGET:
        return phrase("%.0f%%", 100 * side_budget_share(comparison, index));
    case ROW_PEAK: {
        double petaflops_per_s = plan->config.devices * device_flops_per_s(job) / 1e15;
        return phrase("%s PFLOP/s",
                      (petaflops_per_s >= 100 ? show_count : show_amount)(petaflops_per_s).text);
    }
    case ROW_PRICE:
        return phrase("%s", price > 0 ? show_money(price * plan->config.devices).text : "");
    case ROW_PER_DEVICE:
        return phrase("%s", show_amount(plan_device_tokens_per_s(plan)).text);
    case ROW_LIMIT:
        return show_limit(&job->cluster, plan);
    case ROW_OPTIONS:
        return show_short_options(job, &plan->config);
    case ROW_LINKS:
        return show_links(&job->cluster, plan);
    case ROW_AXIS:
        return show_axis(&job->cluster, plan, (Group)item);
    case ROW_PART:
        return show_share(plan->part_s[item], plan->step_s);
    default:
        return show_share(plan->serving.decode.wait_s[item], plan->serving.decode.time_s);
    }
}

/* A row whose cells are all empty is left out. */
static void put_row(SideTable *sides, const char *name, Row row, int item)
{
    const Study *study = &sides->comparison->study;
    Phrase cells[MAX_SIDES];
    bool any = false;
    for (int i = 0; i < study->point_count; i++) {
        cells[i] = show_cell(sides->comparison, i, row, item);
        any |= *cells[i].text != '\0';
    }
    if (any) {
        put_row_name(sides, name);
    }
    for (int i = 0; any && i < study->point_count; i++) {
        put_side_cell(sides, i, cells[i].text);
    }
}

static void put_measures(SideTable *sides, Measures (*measure)(const Study *, const Point *))
{
    const Study *study = &sides->comparison->study;
    Measures first = measure(study, study->points);
    for (int m = 0; first.of[m].header; m++) {
        put_row_name(sides, first.of[m].header + 1);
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
        bool told = comparison->fair_sought; /* by the headline */
        page_item(page, "Peak, price and cost count only the devices in use%s%s.", told ? "" : ": ",
                  told ? "" : idle.text);
    }
}

static void put_figures(Page *page, const Comparison *comparison, bool brief)
{
    SideTable sides = {page, comparison, ""};
    put_row(&sides, "runs", ROW_ACCELERATOR, 0);
    put_measures(&sides, model_measures);
    put_row(&sides, "devices", ROW_ALLOTTED, 0);
    put_row(&sides, "in use", ROW_IN_USE, 0);
    if (spends_unevenly(comparison)) {
        put_row(&sides, "budget used", ROW_BUDGET, 0);
    }
    put_row(&sides, "their peak", ROW_PEAK, 0);
    put_row(&sides, "their price/h", ROW_PRICE, 0);
    put_row(&sides, "best layout", ROW_LAYOUT, 0);
    put_measures(&sides, step_measures);
    if (!study_serves(&comparison->study)) {
        put_row(&sides, "tok/s/device", ROW_PER_DEVICE, 0);
    }
    put_row(&sides, limit_header(&comparison->study), ROW_LIMIT, 0);
    put_measures(&sides, brief ? main_run_measures : run_measures);
    page_table(page);
}

static void put_mapping(Page *page, const Comparison *comparison)
{
    static const Group groups[] = {GROUP_TP,    GROUP_CP, GROUP_PP,  GROUP_DP,
                                   GROUP_SHARD, GROUP_EP, GROUP_ETP, GROUP_EDP};
    page_heading(page, "How each maps the axes");
    SideTable sides = {page, comparison, "axis"};
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++) {
        put_row(&sides, GROUP_NAMES[groups[i]], ROW_AXIS, (int)groups[i]);
    }
    put_row(&sides, "options", ROW_OPTIONS, 0);
    put_row(&sides, "links", ROW_LINKS, 0);
    page_table(page);
    page_paragraph(page, "An axis's degree is followed by its factor on each level. Bandwidths are "
                         "one-way, for each device.");
}

static void put_parts(Page *page, const Comparison *comparison)
{
    bool serves = study_serves(&comparison->study);
    page_heading(page, "%s", serves ? "What a pass of decode waits for" : "Where the step goes");
    SideTable sides = {page, comparison, "part"};
    for (int part = 0; part < (serves ? (int)WAIT_COUNT : (int)PART_COUNT); part++) {
        put_row(&sides, serves ? WAIT_WORDS[part] : PART_WORDS[part], serves ? ROW_WAIT : ROW_PART,
                part);
    }
    page_table(page);
}

static void put_pictures(Page *page, const Study *study)
{
    TimeBar bars[MAX_SIDES];
    HardwareView views[MAX_SIDES];
    int view_count = 0;
    for (int i = 0; i < study->point_count; i++) {
        const Point *point = &study->points[i];
        const Plan *plan = point_plan(point);
        bars[i] = (TimeBar){point->label.text, plan, NULL};
        if (plan) {
            Phrase title = phrase("%s: %s", point->label.text, show_best_layout(point).text);
            views[view_count++] =
                (HardwareView){page_keep(page, title), &point->job, plan, &point->details->run};
        }
    }
    page_time_bars(page, study_serves(study) ? "Time for one output token" : "Time for one step",
                   bars, study->point_count, false);
    page_hardware(page, views, view_count);
}

static void put_title(Page *page, const Comparison *comparison)
{
    bool equal = true;
    bool one_allotment = true; /* sides may use the same count of unlike allotments */
    for (int i = 0; i < comparison->study.point_count; i++) {
        one_allotment &=
            comparison->sides[i].allotted_devices == comparison->sides[0].allotted_devices ||
            !comparison->study.points[i].has_job;
        equal &= comparison->sides[i].wanted_devices > 0 || !comparison->study.points[i].has_job;
    }
    Phrase common = show_common_job(&comparison->study, one_allotment);
    page_heading(page, "Comparison%s%s%s%s", equal ? " at equal " : "",
                 equal ? EQUALITY_WORDS[comparison->equality] : "", *common.text ? ": " : "",
                 common.text);
}

static void draw_nothing(Svg *svg, const void *subject)
{
    (void)svg;
    (void)subject;
}

/* An SVG drops paragraphs, and must not go on a slide without this one. */
static void put_headline(Page *page, const char *headline)
{
    page->svg_pictures = 3;
    if (page->format == FORMAT_SVG) {
        page_pictures(page, &(Picture){"The verdict", headline, draw_nothing, NULL, false}, 1);
    } else {
        page_paragraph(page, "%s", headline);
    }
}

bool write_comparison_page(const Output *output, const Comparison *comparison)
{
    const Study *study = &comparison->study;
    bool brief = is_brief(output);
    bool planned = comparison->lead.first >= 0;
    Verdict verdict;
    comparison_verdict(comparison, !brief || study->point_count == 2, &verdict);
    Page page = page_open(output);
    watch_terms(&page);
    put_title(&page, comparison);
    put_headline(&page, verdict.sentences[0].text);
    if (planned) {
        put_figures(&page, comparison, brief);
        for (int i = 1; i < verdict.count; i++) {
            page_item(&page, "%s", verdict.sentences[i].text);
        }
        put_idle_note(&page, comparison);
    }
    if (planned && brief) {
        page_item(&page, "--details adds how each side maps the axes, and where its time goes.");
    } else if (planned) {
        put_pictures(&page, study);
        put_mapping(&page, comparison);
        put_parts(&page, comparison);
    }
    put_runs(&page, study->lessons);
    put_study_closing(&page, study, "side", brief);
    return page_finish(&page);
}
