/* The report of `place`. */
#ifndef PLANNER_REPORT_PLACE_REPORT_H
#define PLANNER_REPORT_PLACE_REPORT_H

#include "costmodel/run/run.h"
#include "inputs/hosts/allocation.h"
#include "planner/report/figures.h"
#include "planner/report/format.h"
#include "solver/hosts/outliers.h"

typedef struct {

    const Job *job;
    struct json_t *job_json;
    const Notes *notes;
    const HostSet *hosts;
    const Ordering *ordering;
    const OutlierHosts *outliers;
    WholeRun placed_run;
    WholeRun given_run;
    int tasks_per_host; /* lines of the hostfile for each host; 0 for one for each device */
} PlaceReport;

/* Returns false if it ran out of memory. */
bool write_place_report(const Output *output, const PlaceReport *report);

/* Hosts as Slurm would fold them, with a space after each comma: gpu[01-04], gpu07. Free it. NULL
 * if memory ran out. */
char *fold_hosts(const HostSet *hosts, const int *numbers, int count);

#endif
