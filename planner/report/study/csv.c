/* Sweeps and comparisons as CSV: what tells the points apart, then the columns of `plan`, then the
 * reason where there is no plan. */
#include "planner/report/study/report.h"

#include <math.h>

static bool write_study_csv(const Output *output, const Study *study,
                            void (*put_leading)(Csv *, const void *subject, const Point *),
                            const void *subject)
{
    const Point *end = study->points + study->point_count;
    const Point *widest = first_with_job(study); /* separate devices for prefill add columns */
    for (const Point *point = widest; point < end; point++) {
        widest = point->has_job && point->job.serving.disaggregated ? point : widest;
    }
    Csv csv = {.output = output};
    put_leading(&csv, subject, widest);
    put_plan_cells(&csv, &widest->job, NULL, NULL, 0);
    csv_column(&csv, "reason");
    csv_end_row(&csv);
    for (const Point *point = study->points; point < end; point++) {
        if (!point_plan(point)) {
            put_leading(&csv, subject, point);
            csv_text(&csv, "reason", point->reason);
            csv_end_row(&csv);
        }
        for (int i = 0; i < point->result.plan_count; i++) {
            put_leading(&csv, subject, point);
            put_plan_cells(&csv, &point->job, &point->result, point->details, i);
            csv_end_row(&csv);
        }
    }
    return true;
}

static void put_swept_cells(Csv *csv, const void *subject, const Point *point)
{
    const Sweep *sweep = subject;
    for (int axis = 0; axis < sweep->axis_count; axis++) {
        const AxisValue *value = sweep_value(sweep, point, axis);
        const Quantity *quantity = &value->quantity;
        csv_text(csv, sweep->axes[axis].key.name,
                 quantity->plain ? quantity_like(quantity, quantity->number, FULL_DIGITS).text
                                 : value->text);
    }
    if (sweep_axis(sweep, "devices") >= 0) {
        double efficiency = sweep_scaling_efficiency(sweep, point);
        csv_cell(csv, "scaling_efficiency", "%s",
                 isnan(efficiency) ? "" : phrase("%.15g", efficiency).text);
    }
}

bool write_sweep_csv(const Output *output, const Sweep *sweep)
{
    return write_study_csv(output, &sweep->study, put_swept_cells, sweep);
}

static void put_side_cells(Csv *csv, const void *subject, const Point *point)
{
    const Comparison *comparison = subject;
    csv_text(csv, "side", point->label.text);
    if (point->has_job) {
        csv_cell(csv, "precision", "%s", show_precision(&point->job));
        csv_cell(csv, "allotted_devices", "%d",
                 comparison->sides[point - comparison->study.points].allotted_devices);
    }
}

bool write_comparison_csv(const Output *output, const Comparison *comparison)
{
    return write_study_csv(output, &comparison->study, put_side_cells, comparison);
}
