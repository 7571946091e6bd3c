/* The report of `meshplan collective`, in every format. */
#ifndef PLANNER_REPORT_COLLECTIVE_REPORT_H
#define PLANNER_REPORT_COLLECTIVE_REPORT_H

#include "costmodel/hardware/collective_study.h"
#include "inputs/syntax/notes.h"
#include "planner/report/format.h"

typedef struct {

    const Cluster *cluster;
    const Notes *notes;
    CollectiveStudy study;
} CollectiveReport;

/* Returns false if it ran out of memory. */
bool write_collective_report(const Output *output, const CollectiveReport *report);

#endif
