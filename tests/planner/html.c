/* tests/browser/check.py uses the pages in a browser. These read their markup. */
#include "costmodel/training/timeline.h"
#include "planner/report/html/charts.h"
#include "planner/report/html/hardware.h"
#include "planner/report/html/plan_charts.h"
#include "tests/solver/random_jobs.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"
#include "tests/support/pages.h"
#include "tests/support/scale.h"

#define MARKUP "<i>\"a&b'</i>"
#define ESCAPED "&lt;i&gt;&quot;a&amp;b&#39;&lt;/i&gt;"

static int count_of(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++) {
        count++;
    }
    return count;
}

Test(html, words_stay_text)
{
    Page page = open_page(FORMAT_HTML, false);
    page_heading(&page, MARKUP);
    page_item(&page, MARKUP);
    page_item(&page, "cut \xE2\x82, \x01, \xC0\xBC and whole \xE2\x82\xAC");
    table_cell(&page, ">" MARKUP, MARKUP);
    page_table(&page);
    const char *html = close_page(&page);
    assert_contains(html, "<title>" ESCAPED "</title>");
    assert_contains(
        html, "<h1>" ESCAPED "</h1>\n<ul>\n<li>" ESCAPED
              "</li>\n<li>cut \uFFFD\uFFFD, \uFFFD, \uFFFD\uFFFD and whole \u20AC</li>\n</ul>");
    assert_contains(html, "<th class=\"number\">" ESCAPED "</th>");
    assert_contains(html, "<td class=\"number\">" ESCAPED "</td>");
}

static void put_charts(Page *page, const char *name, double value)
{
    ChartAxis numbers = {.label = name, .log = true};
    ChartAxis names = {.label = name, .names = &name, .name_count = 1};
    ChartRule rule = {value, name};
    Series series = {.name = name, .points = &(ChartPoint){1, value, name, name, true}, .count = 1};
    page_line_chart(page, &(LineChart){name, name, names, numbers, &series, 1, &rule, 1});
    page_heat_map(page, &(HeatMap){name, names, names, numbers, &(HeatCell){value, name, name}});
    page_stacked_bars(page, &(StackedBars){name,
                                           name,
                                           {.label = name},
                                           &(BarPart){name, "tp"},
                                           1,
                                           &(Bar){name, &value, name, NULL},
                                           1,
                                           &rule,
                                           1});
}

Test(html, words_in_charts_stay_text)
{
    for (Format format = FORMAT_HTML; format <= FORMAT_SVG; format++) {
        Page page = open_page(format, false);
        page.svg_pictures = 3;
        put_charts(&page, MARKUP, 2);
        const char *text = close_page(&page);
        cr_assert(count_of(text, ESCAPED) > 20 && !strstr(text, "<i>"));
    }
}

/* No length in any tag is infinite or not a number. */
static void assert_finite(const char *svg)
{
    for (const char *tag = strstr(svg, "</style>"); tag; tag = strchr(tag + 1, '<')) {
        Phrase markup = phrase("%.*s", (int)strcspn(tag, ">"), tag);
        cr_assert(!strstr(markup.text, "nan") && !strstr(markup.text, "inf"), "%s", markup.text);
    }
}

Test(html, charts_survive_empty_and_extreme_values)
{
    static const double VALUES[] = {0, -1, NAN, INFINITY, 1e-300, 1e22};
    for (size_t i = 0; i < COUNT_OF(VALUES); i++) {
        Page page = open_page(FORMAT_SVG, false);
        page.svg_pictures = 3;
        put_charts(&page, "a", VALUES[i]);
        assert_finite(close_page(&page));
    }
}

Test(html, text_and_markdown_skip_pictures)
{
    Page page = open_page(FORMAT_MARKDOWN, false);
    put_charts(&page, "a", 1);
    page_paragraph(&page, "only this");
    cr_assert_str_eq(close_page(&page), "only this\n");
}

Test(html, scales_have_round_ticks)
{
    Scale scale = scale_new(&(ChartAxis){.show = show_seconds}, 3, 4.7, 5);
    cr_assert(scale.tick_count == 5 && scale.ticks[0] == 0 && scale.ticks[4] == 4);
    cr_assert_str_eq(scale_show(&scale, 2).text, "2 s");
    cr_assert_str_eq(scale_show(&scale, 0.25).text, "250 ms");
    scale = scale_new(&(ChartAxis){.log = true}, 10, 1e5, 5);
    scale.to = 400;
    cr_assert_eq(scale.tick_count, 5);
    assert_near(scale_at(&scale, 100), 100, 1e-9);
}

Test(html, names_in_a_job_stay_text)
{
    write_file("job.yaml",
               "model: {base: llama3-8b, name: <i>m</i>}\n"
               "cluster:\n  name: '\"><i>c'\n  accelerator: h100-sxm\n  levels:\n"
               "    - {name: <i>n, kind: switch, size: 4, bandwidth: 400 GB/s, latency: 1 us}\n"
               "    - {name: <i>l, kind: switch, bandwidth: 5 GB/s, latency: 5 us}\n"
               "devices: 16\ntraining: {sequence: 4096, global_batch: 64}\n");
    static const char *const COMMANDS[] = {"plan --format html", "plan --format svg",
                                           "eval --tp 8 --format html"};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        const char *text = output_of(run("meshplan %s job.yaml", COMMANDS[i]), 0);
        cr_assert(!strstr(text, "<i>"));
        assert_contains(text, "&lt;i&gt;m&lt;/i&gt;");
        assert_contains(text, "&quot;&gt;&lt;i&gt;c");
        assert_contains(text, "&lt;i&gt;l: 4 × &lt;i&gt;n");
    }
}

/* A node's 8 NICs of 400 Gb/s carry 400 GB/s. */
Test(html, the_diagram_says_what_kind_each_bandwidth_is)
{
    const char *svg = output_of(run("meshplan eval" SMALL_FLAGS "--tp 8 --dp 2 --format svg "
                                    "--set 'cluster.storage={bandwidth: 10 GB/s per host}' | "
                                    "sed 's/<[^>]*>//g' | tr '\\n' ' '"),
                                0);
    assert_contains(svg, "450 GB/s one-way per device (900 GB/s bidirectional)");
    assert_contains(svg, "capacity 400 GB/s aggregate, one-way");
    assert_contains(svg, "storage 10 GB/s one-way per host");
}

Test(html, a_job_that_does_not_fit_says_why)
{
    assert_contains(
        output_of(run("meshplan plan --model llama3-405b --cluster dgx-h100 --devices 8 "
                      "--sequence 4096 --global-batch 8 --format svg"),
                  1),
        "does not fit");
    assert_refused(run("meshplan list --format svg"), "no picture");
}

/* The job is the README's. */
Test(html, an_unranked_recommended_plan_has_its_rows_and_pictures)
{
    const char *const plan = "meshplan plan --model llama3-70b --cluster dgx-h100 --devices 1024 "
                             "--sequence 8192 --global-batch 512 --top";
    for (int top = 1; top <= 2; top++) {
        json_t *report = json_of(run("%s %d --format json", plan, top));
        cr_assert(json_is_null(json_at(report, "recommended.rank")));
        const char *html = output_of(run("%s %d --format html", plan, top), 0);
        Phrase row = phrase(">rec</td><td class=\"number\">%.0f</td>",
                            number_at(report, "recommended.layout.tp"));
        assert_contains(html, row.text);
        cr_assert_eq(count_of(html, ">rec</td>"), 2, "a row of figures, and one of options");
        assert_contains(html, "<g data-choose=\"rec\">");
        cr_assert_eq(count_of(html, "<details id=\"plan-"), top + 1);
        const char *section =
            strstr(html, "<details id=\"plan-rec\" data-plan=\"rec\" data-heads open>");
        cr_assert(section);
        cr_assert_eq(count_of(html, " open>"), 1);
        assert_contains(section, "(recommended)</summary>");
        assert_contains(section, "On the hardware");
        assert_contains(section, "the busiest");
        assert_contains(section, "Against plan 1, it is ");
    }
    cr_assert_not(strstr(
        run("meshplan plan" SMALL_FLAGS "--tp 1 --cp 1 --pp 1 --zero 1 --shard 16 --format html")
            .out,
        "plan-rec"));
}

/* Nine shades over four decades: each decade is 2.25 shades. From 10 to 50, even steps do. */
Test(html, a_heat_map_over_decades_has_a_log_scale)
{
    static const struct {
        double values[3];
        const char *middle_shade;
        bool log;
    } CASES[] = {{{1, 100, 10000}, "heat4", true},
                 {{10, 20, 50}, "heat2", false},
                 {{0, 100, 10000}, "heat0", false}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const double *values = CASES[i].values;
        const char *const names[] = {"a", "b", "c"};
        HeatCell cells[] = {{.value = values[0]}, {.value = values[1]}, {.value = values[2]}};
        Page page = open_page(FORMAT_SVG, false);
        page_heat_map(&page, &(HeatMap){.title = "map",
                                        .columns = {.label = "x", .names = names, .name_count = 3},
                                        .rows = {.label = "y", .names = names, .name_count = 1},
                                        .value = {.label = "value"},
                                        .cells = cells});
        const char *svg = close_page(&page);
        cr_assert_eq(strstr(svg, "value (log scale)") != NULL, CASES[i].log);
        const char *cell = strstr(svg, "<title>b, a: ");
        cr_assert(cell);
        while (strncmp(cell, "heat", 4) != 0) {
            cell--;
        }
        cr_assert(strncmp(cell, CASES[i].middle_shade, 5) == 0, "%.5s", cell);
    }
}

Test(html, only_a_torus_has_its_arcs_explained)
{
    assert_contains(output_of(run("meshplan eval --model llama3-8b --cluster tpu-v5p --devices 64 "
                                  "--sequence 4096 --global-batch 64 --tp 2 --format html"),
                              0),
                    "An arc is no cable");
    cr_assert(
        !strstr(output_of(run("meshplan eval" SMALL_FLAGS "--tp 8 --format html"), 0), "An arc"));
}

#define SERVED                                                                                     \
    "meshplan plan --model llama3-8b --cluster dgx-h100 --devices 1 --input-tokens 1024 "          \
    "--output-tokens 256 "

/* Reading 16 GB of weights at 3.35 TB/s takes 4.8 ms, so no layout gives a token in 2 ms. */
Test(html, a_limit_beyond_the_front_is_told_and_not_drawn)
{
    const char *html = output_of(run(SERVED "--max-tpot 2ms --format html"), 1);
    assert_contains(html, "needs 500 tokens/s for each user, which is off the chart");
    assert_contains(html, "<td>missed: TPOT</td>");
    cr_assert(!strstr(html, "misses max_tpot") && !strstr(html, "<td>met</td>"));
}

Test(html, limits_that_are_met_are_stated_and_the_whole_front_is_listed)
{
    int points = (int)json_array_size(
        json_at(json_of(run(SERVED "--max-tpot 20ms --format json")), "front"));
    const char *html = output_of(run(SERVED "--max-tpot 20ms --max-ttft 5s --format html"), 0);
    assert_contains(html, "TPOT; meets the limit of 20.0 ms");
    assert_contains(html, "TTFT; meets the limit of 5.00 s");
    assert_contains(html, "meets max_tpot 20.0 ms →");
    cr_assert_gt(points, 10);
    cr_assert_eq(count_of(html, "<td>met</td>") + count_of(html, "<td>missed: "), points);
}

/* The front's axis is the mean, on which a percentile's limit has no place. */
Test(html, the_limit_of_a_percentile_is_not_drawn_on_the_mean)
{
    const char *html = output_of(run(SERVED "--max-tpot 20ms --percentile 90 --format html"), 0);
    assert_contains(html, "max_tpot limits the p90 TPOT to 20.0 ms");
    cr_assert(!strstr(html, "misses max_tpot"));
}

static const char *members(const char *layout, Group group, int level)
{
    static char marks[9];
    Job job = job_from("{model: mixtral-8x7b, cluster: dgx-h100, training: {sequence: 4096, "
                       "global_batch: 48}, %s}",
                       layout);
    Plan plan = evaluate(&job);
    bool holds[8];
    cr_assert(!mark_members(&job.cluster, &plan, group, level, holds, 8));
    for (int i = 0; i < 8; i++) {
        marks[i] = holds[i] ? 'x' : '.';
    }
    return marks;
}

Test(html, peers_lie_where_the_ranks_put_them)
{
    static const char EVEN[] = "devices: 64, layout: {tp: 2, cp: 1, dp: 16, pp: 2, ep: 8, etp: 1}";
    cr_assert_str_eq(members(EVEN, GROUP_TP, 0), "xx......");
    cr_assert_str_eq(members(EVEN, GROUP_DP, 0), "x.x.x.x.");
    cr_assert_str_eq(members(EVEN, GROUP_EP, 0), "xxxxxxxx");
    cr_assert_str_eq(members(EVEN, GROUP_DP, 1), "xxxx....");
    cr_assert_str_eq(members(EVEN, GROUP_PP, 1), "x...x...");
    /* Stages start at ranks 0, 12, 24 and 36, which straddle the nodes. */
    static const char STRADDLING[] =
        "devices: 48, layout: {tp: 4, cp: 1, dp: 3, pp: 4, ep: 4, etp: 1}";
    cr_assert_str_eq(members(STRADDLING, GROUP_PP, 1), "xx.xx...");
    cr_assert_str_eq(members(STRADDLING, GROUP_DP, 0), "x...x...");
}

static void check_pictures(const Job *job, const Plan *plan, const char *text)
{
    static Timeline timeline;
    plan_timeline(job, plan, &timeline);
    double dp_s = timeline.gather.exposed_s + timeline.reduce.exposed_s +
                  timeline.in_passes[PART_DP].exposed_s;
    cr_assert(fabs(dp_s - plan->part_s[PART_DP]) < 1e-9 * plan->step_s, "%s}", text);
    cr_assert(timeline.listed, "%s}", text);
    /* In a long step, filling and draining count for little. */
    cr_assert(config_micro_batches(&plan->config) < 16 * plan->config.pp ||
                  fabs(timeline.stretch - 1) < 0.1,
              "%s}", text);
    Page page = open_page(FORMAT_SVG, false);
    page.svg_pictures = 4;
    WholeRun whole = estimate_run(job, plan);
    static Memory stages[MAX_CHUNKS];
    plan_stage_memories(job, plan, stages);
    HardwareView views[] = {{"a", job, plan, &whole}, {"b", job, plan, &whole}};
    page_hardware(&page, views, 1);
    page_hardware(&page, views, 2);
    page_timeline(&page, plan, &timeline);
    page_memory_bars(&page, job, plan, stages);
    assert_finite(close_page(&page));
}

Test(html, the_plans_of_random_jobs_can_be_drawn)
{
    int drawn = 0;
    for (unsigned seed = 0; seed < scaled_count(60); seed++) {
        JobText made = random_job((Mix)(seed % 3), 9000 + seed);
        Job job = job_from("%s}", made.text);
        SearchResult result;
        cr_assert(search_plans(&job, &(SearchOptions){.top = 4}, &result), "%s", result.fault);
        for (int i = 0; i < result.plan_count; i++, drawn++) {
            check_pictures(&job, &result.plans[i], made.text);
        }
        search_result_free(&result);
    }
    cr_assert(drawn > 0);
}
