/* Made-up nccl-tests logs, and the small cluster that they are calibrated on. */
#ifndef TESTS_SUPPORT_NCCL_LOGS_H
#define TESTS_SUPPORT_NCCL_LOGS_H

#include "costmodel/hardware/collective.h"

/* Writes lab.yaml: 4 devices to a `box` at 100 GB/s, and 4 boxes to a `net` at 10 GB/s, under a
 * `core`. Both have efficiencies of 0.8 (0.5 for trees), a ramp of 100 kB and a launch of 10 us,
 * and no switch reduces. Latencies are 1 us and 5 us. */
void write_lab_cluster(void);

/* Reads a cluster: a file in the test's folder, or a mapping. */
Cluster cluster_from(const char *value);

/* The cost model's answer for `ranks` ranks, `per_host` to a domain. */
CollectiveCost cost_on(const Cluster *cluster, Op op, int ranks, int per_host, double bytes);

/* Writes the log of a run on `machine`, in today's columns but without the program's name, at
 * sizes from 1 KiB to 4 GiB. */
void write_nccl_log(const char *name, const Cluster *machine, Op op, int ranks, int per_host);

/* Runs `meshplan calibrate` with these arguments, and reads back what it printed. */
Cluster calibrated(const char *arguments);

/* Expects `meshplan calibrate` to refuse these arguments with this in its message. */
void assert_calibration_refused(const char *arguments, const char *message);

#endif
