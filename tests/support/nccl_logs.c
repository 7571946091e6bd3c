#include "tests/support/nccl_logs.h"

#include "inputs/job/job_file.h"
#include "tests/support/command.h"

#include <criterion/criterion.h>
#include <stdio.h>

void write_lab_cluster(void)
{
    write_file("lab.yaml",
               "accelerator: {base: h100-sxm, kernels: {sustained_clock: 0.9}}\n"
               "host: {link: 32 GB/s}\n"
               "levels:\n"
               "  - name: box\n"
               "    size: 4\n"
               "    bandwidth: 100 GB/s\n"
               "    links: &links {efficiency: 0.8, send_efficiency: 0.8, tree_efficiency: 0.5,\n"
               "      all_to_all_efficiency: 0.8, in_switch_efficiency: 0, ramp: 100 kB,\n"
               "      launch: 10 us, latency: 1 us}\n"
               "  - {name: net, size: 4, bandwidth: 10 GB/s, links: {<<: *links, latency: 5 us}}\n"
               "  - {name: core}\n");
}

Cluster cluster_from(const char *value)
{
    Setting settings[] = {{"cluster", value, "--cluster"}, {"devices", "{max: 4}", "--devices"}};
    Job job;
    Notes notes = {0};
    cr_assert(read_hardware(&(JobSource){.settings = settings, .setting_count = 2}, &job, &notes),
              "%s", notes.error);
    return job.cluster;
}

CollectiveCost cost_on(const Cluster *cluster, Op op, int ranks, int per_host, double bytes)
{
    Grid grid;
    cr_assert(grid_packed(cluster, ranks, per_host, NULL, &grid) && !grid.ragged);
    LevelFactors all = factors_of_grid(&grid);
    Span span = span_of_factors(cluster, &grid, &all);
    return collective_cost(cluster, &span, (Collective){.bytes = bytes, .op = op});
}

void write_nccl_log(const char *name, const Cluster *machine, Op op, int ranks, int per_host)
{
    bool split = op != OP_ALL_REDUCE && op != OP_SEND_RECV;
    double factor = op == OP_SEND_RECV ? 1 : (split ? 1.0 : 2.0) * (ranks - 1) / ranks;
    write_file(name, "# nThread 1 nGpus 1\n");
    FILE *file = fopen(name, "a");
    cr_assert(file);
    for (int rank = 0; rank < ranks; rank++) {
        fprintf(file, "#  Rank %d Group 0 Pid 1 on host%d device 0 [0x01] Lab GPU\n", rank,
                rank / per_host);
    }
    fputs("# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n", file);
    for (long long bytes = 1024; bytes <= 1LL << 32; bytes *= 2) {
        double time_s = cost_on(machine, op, ranks, per_host, (double)bytes).time_s;
        double rate = (double)bytes / time_s / 1e9;
        fprintf(file, "%lld %lld float %s -1 %.2f %.2f %.2f 0 %.2f %.2f %.2f %s\n", bytes,
                bytes / 4 / (split ? ranks : 1),
                op == OP_ALL_GATHER || op == OP_ALL_TO_ALL ? "none" : "sum", time_s * 1e6, rate,
                rate * factor, time_s * 1e6, rate, rate * factor,
                op == OP_ALL_TO_ALL || op == OP_SEND_RECV ? "N/A" : "0");
    }
    cr_assert(fclose(file) == 0);
}

Cluster calibrated(const char *arguments)
{
    Outcome outcome = run("meshplan calibrate %s > calibrated.yaml", arguments);
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    return cluster_from("calibrated.yaml");
}

void assert_calibration_refused(const char *arguments, const char *message)
{
    Outcome outcome = run("meshplan calibrate %s", arguments);
    cr_assert_eq(outcome.status, 2, "%s\n%s", arguments, outcome.err);
    cr_assert_str_empty(outcome.out);
    assert_contains(outcome.err, message);
}
