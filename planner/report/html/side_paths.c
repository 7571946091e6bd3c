#include "planner/report/html/hardware.h"

#include <math.h>

static const SideNetwork *network_of(const Cluster *cluster, Path path)
{
    return path == PATH_STORAGE ? &cluster->storage : &cluster->management;
}

static Phrase show_path(const Cluster *cluster, Path path, const PathUse *use)
{

    double each = path == PATH_HOST ? cluster->host.link_bytes_per_s
                                    : network_of(cluster, path)->host_bytes_per_s;
    Phrase words = phrase("%s", use->described ? "" : "not described; ");
    if (each > 0) {
        phrase_add(&words, "%s one-way per %s; ", show_bandwidth(each).text,
                   path == PATH_HOST ? "device" : "host");
    }
    int named = 0;
    for (int level = 0; level < cluster->level_count; level++) {
        if (shares_level(use->shared, level)) {
            phrase_add(&words, "%s%s", named++ ? ", " : "shares the links of ",
                       svg_fit(cluster->levels[level].name, 100).text);
        }
    }
    phrase_add(&words, "%s", named ? "" : "apart from the tensor fabric");
    return words;
}

static double draw_load(Svg *svg, const PathUse *use, Box box)
{
    if (use->bandwidth_bytes_per_s == 0) {
        return box.y;
    }
    Box bar = {box.x, box.y + 3, box.width, 10};
    svg_rect(svg, "grid", bar, NULL);
    bar.width *= fmin(1, use->load);
    svg_rect(svg, "muted", bar, NULL);
    box.y += TEXT_LINE;
    return svg_paragraph(svg, "muted", box,
                         phrase("%s of %s aggregate, one-way", show_percent(use->load).text,
                                show_bandwidth(use->bandwidth_bytes_per_s).text)
                             .text);
}

void draw_side_paths(Svg *svg, const Job *job, WholeRun run, double device_y)
{
    static const char *const TITLES[PATH_COUNT] = {"host link", "storage", "management"};
    double from_x = TRUNK / 2.0;
    double from_y = device_y;
    for (Path path = 0; path < PATH_COUNT; path++) {
        PathUse *use = &run.paths[path];
        /* A serving plan's run accounts for none of them. */
        use->described |= path == PATH_HOST ? job->cluster.host.link_bytes_per_s > 0
                                            : network_of(&job->cluster, path)->described;
        use->shared |=
            path == PATH_HOST ? job->cluster.host.shared : network_of(&job->cluster, path)->shared;
        double x = path == PATH_HOST ? 0 : TRUNK; /* the other two hang from the host */
        double top = svg->y;
        Box words = {TRUNK + 6, top + 4, diagram_width(svg) - TRUNK - 12, 0};
        words.y = svg_paragraph(svg, use->described ? "bold" : "muted bold", words, TITLES[path]);
        words.y = svg_paragraph(svg, "muted", words, show_path(&job->cluster, path, use).text);
        if (svg_is_narrow(svg)) {
            words.y = draw_load(svg, use, words);
        } else {
            draw_load(svg, use, beside_diagram(svg, top + 4));
        }
        svg_rect(svg, use->described ? "wire stroke round" : "wire stroke dashed round",
                 (Box){x + 0.5, top, diagram_width(svg) - x - 1, words.y + 4 - top}, NULL);
        svg_path_begin(svg, use->described ? "muted stroke" : "muted stroke dashed");
        svg_markup(svg, "M%.0f %.0fV%.0fH%.0f", from_x, from_y, path == PATH_HOST ? top : top + 20,
                   fmax(x, from_x));
        svg_path_end(svg, NULL);
        from_y = path == PATH_HOST ? words.y + 4 : top + 20;
        svg->y = words.y + 10;
    }
}
