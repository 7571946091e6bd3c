/* One row for each plan. The columns are named like the JSON keys. */
#include "planner/report/csv.h"
#include "planner/report/layout_words.h"
#include "planner/report/plan/report.h"

static void put_header(FILE *out)
{
    fputs("rank,model,cluster,devices,global_batch", out);
    for (LayoutKey key = 0; key <= KEY_PLACEMENT; key++) {
        fprintf(out, ",%s", LAYOUT_KEY_NAMES[key]);
    }
    fputs(",fits,step_s,step_low_s,step_high_s,tokens_per_s,mfu,limit", out);
    for (Part part = 0; part < PART_COUNT; part++) {
        fprintf(out, ",%s_s", PART_NAMES[part]);
    }
    fputs(",peak_bytes,capacity_bytes", out);
    for (MemoryItem item = 0; item < MEMORY_ITEMS; item++) {
        fprintf(out, ",%s_bytes", MEMORY_ITEM_NAMES[item]);
    }
    fputs(",goodput,goodput_tokens_per_s,checkpoint_interval_s,days,device_hours,energy_j,cost,"
          "cost_per_billion_tokens\n",
          out);
}

/* What the job does not say enough to know is left empty. */
static void put_run(FILE *out, const WholeRun *run)
{
    const double figures[] = {run->share[RUN_STEPS],
                              run->tokens_per_s,
                              run->checkpoint.interval_s,
                              run->time_s / SECONDS_PER_DAY,
                              run->device_hours,
                              run->energy_j,
                              run->cost,
                              run->billion_cost};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        fputc(',', out);
        if (figures[i] > 0) {
            fprintf(out, "%.15g", figures[i]);
        }
    }
}

static void put_row(FILE *out, const Job *job, const Plan *plan, const WholeRun *run, int rank)
{
    const Cluster *cluster = &job->cluster;
    fprintf(out, "%d,", rank);
    csv_text(out, job->model.name);
    fputc(',', out);
    csv_text(out, cluster->name);
    fprintf(out, ",%d,%d", plan->config.devices, plan->config.global_batch);
    for (LayoutKey key = 0; key < CONFIG_KEY_COUNT; key++) {
        fprintf(out, ",%s", show_layout_value(&plan->config, key).text);
    }
    fprintf(out, ",%d,", grid_domain_devices(cluster, &plan->placement.grid, 0));
    for (int chunk = 0; chunk < plan->split.count; chunk++) {
        fprintf(out, "%s%d", chunk ? " " : "", plan->split.layers[chunk]);
    }
    fprintf(out, ",%s,", show_order(plan->placement.order).text);
    csv_text(out, show_placement(cluster, plan).text);
    fprintf(out, ",%s,%.15g,%.15g,%.15g,%.15g,%.15g,", show_boolean(plan->fits), plan->step_s,
            plan->step_range_s[0], plan->step_range_s[1], plan->tokens_per_s, plan->mfu);
    csv_text(out, show_limit(cluster, plan).text);
    for (Part part = 0; part < PART_COUNT; part++) {
        fprintf(out, ",%.15g", plan->part_s[part]);
    }
    fprintf(out, ",%.0f,%.0f", plan->memory.peak_bytes, cluster->accelerator.memory_bytes);
    for (MemoryItem item = 0; item < MEMORY_ITEMS; item++) {
        fprintf(out, ",%.0f", plan->memory.bytes[item]);
    }
    put_run(out, run);
    fputc('\n', out);
}

bool write_csv_report(FILE *out, const Report *report)
{
    put_header(out);
    for (int i = 0; i < report->result->plan_count; i++) {
        put_row(out, report->job, &report->result->plans[i], &report->details[i].run, i + 1);
    }
    return true;
}
