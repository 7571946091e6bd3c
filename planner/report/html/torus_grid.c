#include "planner/report/html/hardware.h"

#include "costmodel/integers.h"

#include <math.h>

enum { MOST_SHOWN = 32 /* chips along a side */, SHOWN_OF_MORE = 12, FACE_GAP = 20, EDGE = 16 };

static const Group GROUPS[] = {GROUP_TP, GROUP_CP, GROUP_DP, GROUP_PP, GROUP_EP};
enum { DRAWN_GROUPS = sizeof GROUPS / sizeof *GROUPS };

/* Direction 0 runs across, and 1 down. */
typedef struct {
    Svg *svg;
    const Plan *plan;
    int dimension[2];
    int side[2];
    int shown[2];
    bool wraps[2];
    double x, y, pitch;
} Face;

/* A curve between two chips of one line, which bows out by `bow` pixels. */
static void add_link(const Face *face, int direction, int line, int from, double to, double bow)
{
    double along = from * face->pitch;
    double across = line * face->pitch;
    double length = (to - from) * face->pitch;
    svg_markup(face->svg, "M%.1f %.1f", face->x + (direction ? across : along),
               face->y + (direction ? along : across));
    if (bow == 0) {
        svg_markup(face->svg, "%c%.1f", direction ? 'v' : 'h', length);
    } else if (direction) {
        svg_markup(face->svg, "q%.1f %.1f 0 %.1f", -2 * bow, length / 2, length);
    } else {
        svg_markup(face->svg, "q%.1f %.1f %.1f 0", length / 2, -2 * bow, length);
    }
}

/* From the first chip of each line, back round to its last. */
static void add_wraps(const Face *face, int direction)
{
    double radius = fmin(6, face->pitch / 5);
    double length = (face->shown[direction] - 1) * face->pitch + 2 * radius;
    for (int line = 0; line < face->shown[!direction]; line++) {
        double across = line * face->pitch;
        svg_markup(face->svg,
                   direction ? "M%.1f %.1fv%.1fa1 1 0 0 0 %.1f 0v%.1fa1 1 0 0 0 %.1f 0v%.1f"
                             : "M%.1f %.1fh%.1fa1 1 0 0 1 0 %.1fh%.1fa1 1 0 0 1 0 %.1fh%.1f",
                   face->x + (direction ? across : 0), face->y + (direction ? 0 : across), -radius,
                   -2 * radius, length, 2 * radius, -radius);
    }
}

static void draw_wires(const Face *face, int direction)
{
    int shown = face->shown[direction];
    svg_path_begin(face->svg, "wire stroke");
    for (int line = 0; line < face->shown[!direction]; line++) {
        add_link(face, direction, line, 0, shown - (shown < face->side[direction] ? 0.3 : 1), 0);
    }
    if (face->wraps[direction]) {
        add_wraps(face, direction);
    }
    svg_path_end(face->svg, NULL);
}

/* Neighbouring members colour their links on every line. Members that lie a stride apart, and the
 * experts, which reuse the other axes' links, are joined by arcs along the first line. */
static void draw_group(const Face *face, int direction, int index)
{
    const LevelFactors *factors = &face->plan->placement.factors[GROUPS[index]];
    int factor = factors->factor[face->dimension[direction]];
    int stride = factors->stride[face->dimension[direction]];
    int last = face->shown[direction] - 1;
    const char *axis = GROUP_NAMES[GROUPS[index]];
    bool straight = stride == 1 && GROUPS[index] != GROUP_EP;
    if (factor < 2) {
        return;
    }
    svg_group(face->svg, axis);
    svg_path_begin(face->svg, phrase("%s stroke thick", axis).text);
    for (int line = 0; straight && line < face->shown[!direction]; line++) {
        for (int first = 0; first < last; first += factor) {
            add_link(face, direction, line, first, int_min(first + factor - 1, last), 0);
        }
    }
    for (int i = 0; !straight && i + 1 < factor && i * stride < last; i++) {
        add_link(face, direction, 0, i * stride, fmin((i + 1) * stride, last + 0.7),
                 GROUPS[index] == GROUP_EP ? 7 : 13);
    }
    svg_path_end(face->svg, NULL);
    if (straight && face->wraps[direction] && factor == face->side[direction]) {
        svg_path_begin(face->svg, phrase("%s stroke wrap", axis).text);
        add_wraps(face, direction);
        svg_path_end(face->svg, NULL);
    }
    svg_group_end(face->svg);
}

static Phrase show_direction(const Face *face, int direction)
{
    int dimension = face->dimension[direction];
    Phrase words =
        phrase("%c: %d %s, %s", "xyz"[dimension], face -> side[direction],
               direction ? "down" : "across", face->wraps[direction] ? "wraps" : "no wrap");
    if (face->shown[direction] < face->side[direction]) {
        phrase_add(&words, " (%d drawn)", face->shown[direction]);
    }
    for (int i = 0, named = 0; i < DRAWN_GROUPS; i++) {
        int factor = face->plan->placement.factors[GROUPS[i]].factor[dimension];
        if (factor > 1) {
            phrase_add(&words, "%s%s\u00a0×%d", named++ ? ", " : "; ", GROUP_NAMES[GROUPS[i]],
                       factor);
        }
    }
    return words;
}

static double draw_face(Face *face, Box box)
{
    face->x = box.x + EDGE;
    face->y = box.y + EDGE + 4;
    for (int direction = 0; direction < 2; direction++) {
        draw_wires(face, direction);
    }
    for (int i = 0; i < 2 * DRAWN_GROUPS; i++) {
        draw_group(face, i % 2, i / 2);
    }
    /* A line with round caps and empty dashes is a row of dots. */
    svg_markup(face->svg, "<g stroke-dasharray=\"0 %.3f\">", face->pitch);
    svg_path_begin(face->svg, face->pitch > 20 ? "muted stroke large dots" : "muted stroke dots");
    for (int line = 0; line < face->shown[1]; line++) {
        add_link(face, 0, line, 0, face->shown[0] - 0.9, 0);
    }
    svg_path_end(face->svg, NULL);
    svg_group_end(face->svg);
    box.y = face->y + (face->shown[1] - 1) * face->pitch + EDGE;
    for (int direction = 0; direction < 2; direction++) {
        box.y = svg_paragraph(face->svg, "muted", box, show_direction(face, direction).text);
    }
    return box.y;
}

static int chips_shown(int side)
{
    return side > MOST_SHOWN ? SHOWN_OF_MORE : side;
}

double draw_torus_grid(Svg *svg, const Cluster *cluster, const Plan *plan, Box box)
{
    SliceShape slice = grid_slice(cluster, &plan->placement.grid);
    int faces = slice.side[2] > 1 ? 2 : 1;
    double width = (box.width - (faces - 1) * FACE_GAP) / faces;
    double bottom = box.y;
    int across = int_max(chips_shown(slice.side[0]), chips_shown(slice.side[2]));
    double pitch = fmin(fmin(28, 300.0 / chips_shown(slice.side[1])),
                        (width - 2 * EDGE) / int_max(1, across - 1));
    for (int i = 0; i < faces; i++) {
        Face face = {.svg = svg, .plan = plan, .dimension = {2 * i, 1}, .pitch = pitch};
        for (int direction = 0; direction < 2; direction++) {
            int dimension = face.dimension[direction];
            face.side[direction] = slice.side[dimension];
            face.shown[direction] = chips_shown(slice.side[dimension]);
            face.wraps[direction] =
                slice.side[dimension] > 1 && torus_wraps(&cluster->torus, slice, dimension);
        }
        bottom =
            fmax(bottom, draw_face(&face, (Box){box.x + i * (width + FACE_GAP), box.y, width, 0}));
    }
    return bottom;
}
