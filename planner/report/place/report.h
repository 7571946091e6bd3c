/* The report of `place`. */
#ifndef PLANNER_REPORT_PLACE_REPORT_H
#define PLANNER_REPORT_PLACE_REPORT_H

#include "inputs/hosts/allocation.h"
#include "planner/report/figures.h"
#include "planner/report/format.h"
#include "solver/hosts/outliers.h"

#include <stdio.h>

typedef struct {
    Format format;
    bool colour;
    const Job *job;
    const char *job_json;
    const Notes *notes;
    const HostSet *hosts;
    const Ordering *ordering;
    const OutlierHosts *outliers;
    int tasks_per_host; /* lines of the hostfile for each host; 0 for one for each device */
} PlaceReport;

/* Each takes a PlaceReport, and returns false if it ran out of memory. The first picks by its
 * format. */
bool write_place_report(FILE *out, const void *report);
bool write_hostfile(FILE *out, const void *report);

bool write_place_page(FILE *out, const PlaceReport *report);

/* The devices that the job uses in a slot. */
int slot_devices(const PlaceReport *report, int slot);

/* The switch above a host on a level; "" if the topology does not name it. */
const char *switch_above(const HostSet *hosts, int level, int host);

/* Hosts as Slurm would fold them, with a space after each comma: gpu[01-04], gpu07. Free it. NULL
 * if memory ran out. */
char *fold_hosts(const HostSet *hosts, const int *numbers, int count);

#endif
