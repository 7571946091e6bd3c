/* The foot of the hardware diagram: the paths that carry no tensors between devices. */
#ifndef PLANNER_REPORT_HTML_SIDE_PATHS_H
#define PLANNER_REPORT_HTML_SIDE_PATHS_H

#include "costmodel/run/run.h"
#include "planner/report/html/svg.h"

/* The diagram's columns: the trunk, through which the axes run; the boxes; and, unless the picture
 * is narrow, the loads beside them. */
enum { TRUNK = 44, BOXES = 560 };

static inline double diagram_width(const Svg *svg)
{
    return svg_is_narrow(svg) ? svg->width : BOXES;
}

static inline Box beside_diagram(const Svg *svg, double y)
{
    return (Box){BOXES + 20, y, svg->width - BOXES - 20, 0};
}

/* Draws the host, storage and management paths, hanging from the device that ends at `device_y`. */
void draw_side_paths(Svg *svg, const Job *job, WholeRun run, double device_y);

#endif
