/* What `calibrate` found. Each writer returns false if it ran out of memory. */
#ifndef PLANNER_REPORT_CALIBRATION_H
#define PLANNER_REPORT_CALIBRATION_H

#include "costmodel/hardware/span.h"
#include "planner/report/figures.h"
#include "planner/report/format.h"

typedef struct Calibration Calibration;

/* The cluster file: the base, and whatever differs from it. */
bool write_calibrated_cluster(const Output *output, const Calibration *calibration);
bool write_calibration_tables(const Output *output, const Calibration *calibration);

/* "16 (2 x 8)" */
Figure show_ranks(const Span *span);

#endif
