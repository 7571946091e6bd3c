/* Sweeps and comparisons as CSV: what tells the points apart, then the columns of `plan`, then the
 * reason where there is no plan. */
#include "planner/report/csv.h"
#include "planner/report/serving/data.h"
#include "planner/report/study/report.h"
#include "planner/report/study/words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The columns that come first. */
typedef struct {
    const char *names[MAX_AXES + 2];
    int count;
    void (*put_cells)(FILE *out, const void *subject, int index); /* each ends with a comma */
    const void *subject;
} Leading;

/* What `plan` prints for the point, which the caller frees; NULL if memory ran out. */
static char *plan_csv(const Point *point)
{
    char *text = NULL;
    size_t length;
    FILE *memory = open_memstream(&text, &length);
    if (!memory) {
        return NULL;
    }
    Report report = {.job = &point->job, .result = &point->result, .details = point->details};
    bool written =
        (job_serves(&point->job) ? write_serving_csv : write_csv_report)(memory, &report);
    if (fclose(memory) != 0 || !written) {
        free(text);
        return NULL;
    }
    return text;
}

/* A column of `plan` that is named like a leading one becomes plan_NAME. */
static void put_header(FILE *out, const Leading *leading, const char *header)
{
    for (int i = 0; i < leading->count; i++) {
        csv_text(out, leading->names[i]);
        fputc(',', out);
    }
    for (bool more = true; more;) {
        size_t length = strcspn(header, ",\n");
        bool taken = false;
        for (int i = 0; i < leading->count; i++) {
            taken |= strlen(leading->names[i]) == length &&
                     strncmp(leading->names[i], header, length) == 0;
        }
        fprintf(out, "%s%.*s,", taken ? "plan_" : "", (int)length, header);
        more = header[length] == ',';
        header += length + 1;
    }
    fputs("reason\n", out);
}

static size_t cell_length(const char *cell)
{
    const char *end = cell;
    for (bool quoted = false; *end && (quoted || !strchr(",\n", *end)); end++) {
        quoted ^= *end == '"';
    }
    return (size_t)(end - cell);
}

/* Puts a row that has the columns `own` under `header`, which has those in order, and maybe more.
 */
static void put_aligned(FILE *out, const char *header, const char *own, const char *row)
{
    for (bool more = true; more;) {
        size_t length = cell_length(header);
        if (cell_length(own) == length && strncmp(own, header, length) == 0) {
            size_t row_length = cell_length(row);
            fwrite(row, 1, row_length, out);
            own += length + (own[length] == ',');
            row += row_length + (row[row_length] == ',');
        }
        fputc(',', out);
        more = header[length] == ',';
        header += length + 1;
    }
}

static bool put_rows(FILE *out, const Leading *leading, const Point *point, int index,
                     const char *header)
{
    if (!point_plan(point)) {
        leading->put_cells(out, leading->subject, index);
        put_aligned(out, header, "", "");
        csv_text(out, point->reason);
        fputc('\n', out);
        return true;
    }
    char *text = plan_csv(point);
    if (!text) {
        return false;
    }
    for (const char *row = strchr(text, '\n') + 1; *row; row = strchr(row, '\n') + 1) {
        leading->put_cells(out, leading->subject, index);
        put_aligned(out, header, text, row);
        fputc('\n', out);
    }
    free(text);
    return true;
}

static bool write_study_csv(FILE *out, const Study *study, const Leading *leading)
{
    /* Separate devices for prefill add columns. */
    const Point *widest = first_with_job(study);
    for (const Point *point = widest; point < study->points + study->point_count; point++) {
        widest = point->has_job && point->job.serving.disaggregated ? point : widest;
    }
    char *header = plan_csv(widest);
    if (!header) {
        return false;
    }
    put_header(out, leading, header);
    bool written = true;
    for (int i = 0; written && i < study->point_count; i++) {
        written = put_rows(out, leading, &study->points[i], i, header);
    }
    free(header);
    return written;
}

static void put_swept_cells(FILE *out, const void *subject, int index)
{
    const Sweep *sweep = subject;
    const Point *point = &sweep->study.points[index];
    for (int axis = 0; axis < sweep->axis_count; axis++) {
        const AxisValue *value = sweep_value(sweep, point, axis);
        csv_text(out,
                 value->quantity.plain
                     ? quantity_like(&value->quantity, value->quantity.number, FULL_DIGITS).text
                     : value->text);
        fputc(',', out);
    }
    if (sweep_axis(sweep, "devices") >= 0) {
        double efficiency = sweep_scaling_efficiency(sweep, point);
        fprintf(out, "%s,", isnan(efficiency) ? "" : phrase("%.15g", efficiency).text);
    }
}

bool write_sweep_csv(FILE *out, const Sweep *sweep)
{
    Leading leading = {.put_cells = put_swept_cells, .subject = sweep};
    for (int axis = 0; axis < sweep->axis_count; axis++) {
        leading.names[leading.count++] = sweep->axes[axis].key.name;
    }
    if (sweep_axis(sweep, "devices") >= 0) {
        leading.names[leading.count++] = "scaling_efficiency";
    }
    return write_study_csv(out, &sweep->study, &leading);
}

static void put_side_cells(FILE *out, const void *subject, int index)
{
    const Comparison *comparison = subject;
    const Point *point = &comparison->study.points[index];
    csv_text(out, point->label.text);
    if (point->has_job) {
        fprintf(out, ",%s,%d,", show_precision(&point->job),
                comparison->sides[index].allotted_devices);
    } else {
        fputs(",,,", out);
    }
}

bool write_comparison_csv(FILE *out, const Comparison *comparison)
{
    Leading leading = {{"side", "precision", "allotted_devices"}, 3, put_side_cells, comparison};
    return write_study_csv(out, &comparison->study, &leading);
}
