/* The stages of `meshplan calibrate`, in their order. Each changes calibration->fitted. They run
 * within one reading, so bad input ends them through reader_fail(). */
#ifndef PLANNER_ANALYSIS_CALIBRATE_STAGES_H
#define PLANNER_ANALYSIS_CALIBRATE_STAGES_H

#include "inputs/measurements/nccl_run.h"
#include "inputs/measurements/smi_topology.h"
#include "planner/report/calibration/calibration.h"

void calibrate_node(Calibration *calibration, const NodeTopology *topology);

/* `per_domain` is the flag's value, or 0. */
void calibrate_links(Calibration *calibration, const NcclTable *tables, NcclHints hints,
                     int per_domain);

void calibrate_steps(Calibration *calibration, const char *runs_path);

/* Writes the cluster file and reads it back into calibration->fitted, so that every figure
 * reported is the file's own. Returns the file on one line, as a setting's value. */
const char *settle_calibration(Calibration *calibration);

/* Prints a warning at once: there can be more of them than Notes holds. */
void calibration_warn(Calibration *calibration, Origin origin, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

_Noreturn void calibration_out_of_memory(const Calibration *calibration);

#endif
