/* `meshplan calibrate` on other people's real logs. */
#include "solver/calibration/fitting.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"
#include "tests/support/nccl_logs.h"

#include <stdio.h>
#include <stdlib.h>

#define NCCL "\"$SHARED\"/samples/nccl/"
#define FIVE "all_reduce all_gather reduce_scatter all_to_all send_recv"

TestSuite(calibrate_samples, .init = need_shared_folder);

typedef struct {
    const char *log;
    const char *cluster; /* the nearest preset */
    int devices;
    int per_domain;
    const char *ops; /* of its runs, in order */
} Sample;

/* All but the failed run, and two whose source marks them as unfit for calibration. The log of two
 * racks lists rank 143, but its busbw / algbw is 2 x 127 / 128. */
static const Sample SAMPLES[] = {
    {"a100_1x8_all_reduce_old", "dgx-a100-40gb", 8, 8, "all_reduce"},
    {"a100_1x8_all_gather_old", "dgx-a100-40gb", 8, 8, "all_gather"},
    {"a100_1x8_reduce_scatter_old", "dgx-a100-40gb", 8, 8, "reduce_scatter"},
    {"a100_1x8_alltoall_old", "dgx-a100-40gb", 8, 8, "all_to_all"},
    {"a100_2x8_alltoall_hdr", "dgx-a100-40gb", 16, 8, "all_to_all"},
    {"a100_16x8_all_reduce_old", "dgx-a100-40gb", 128, 8, "all_reduce"},
    {"a100_p4d_all_reduce_old_mpirun_info", "dgx-a100-40gb", 16, 8, "all_reduce"},
    {"v100_1x4_all_reduce_old", "dgx-a100-40gb", 4, 4, "all_reduce"},
    {"v100_32x4_all_reduce_old", "dgx-a100-40gb", 128, 4, "all_reduce"},
    {"h100_1x8_five_collectives", "dgx-h100", 8, 8, FIVE},
    {"h100_10x1_five_collectives", "dgx-h100", 10, 1, FIVE},
    {"h100_10x8_five_collectives", "dgx-h100", 80, 8, FIVE},
    {"h100_2x1_alltoall_sendrecv", "dgx-h100", 2, 1, "all_to_all send_recv"},
    {"h100_p5_2x8_all_reduce_mpirun_info", "aws-p5", 16, 8, "all_reduce"},
    {"gh200_2x4_all_reduce_srun", "dgx-h100", 8, 4, "all_reduce"},
    {"gh200_128x4_all_reduce_srun", "dgx-h100", 512, 4, "all_reduce"},
    {"gb200_nvl72_1rack_all_reduce_excerpt", "gb200-nvl72", 72, 72, "all_reduce"},
    {"gb200_nvl72_2racks_all_reduce_excerpt", "gb200-nvl72", 128, 64, "all_reduce"},
    {"gb200_nvl72_20racks_all_reduce_excerpt", "gb200-nvl72", 1440, 72, "all_reduce"},
    {"mi300x_1x8_all_reduce_rccl", "mi300x", 8, 8, "all_reduce"},
    {"mi300x_2x8_all_reduce_rccl", "mi300x", 16, 8, "all_reduce"},
};

enum { SAMPLE_COUNT = sizeof SAMPLES / sizeof *SAMPLES, MAX_HELD_OUT = 64 };

/* Prints the log without every other size of each run, and writes those to the file `held` as
 * "collective bytes microseconds". It shares nothing with the program's reader. */
static const char SPLIT[] =
    "BEGIN { split(ops, op) }\n"
    "/ size +count / { table++; row = 0 }\n"
    "{ line = $0; gsub(/\\[[0-9,]*\\]<stdout>:|^ *[0-9]+: /, \" \", line); split(line, f) }\n"
    "f[3] ~ /^(float|double)$/ && f[1] > 0 && row++ % 2 != kept {\n"
    "  at = 4 + (f[4] ~ /^[a-z]/); at += f[at] == -1\n"
    "  print op[table], f[1], f[at] > \"held\"; next }\n"
    "{ print }\n";

static double held_out_error(const Sample *sample, int kept)
{
    Outcome outcome =
        run("awk -v kept=%d -v ops='%s' -f split.awk " NCCL "%s.log > half.log &&"
            "meshplan calibrate --cluster %s half.log -o fitted.yaml &&"
            "while read op bytes us; do echo measured $us; meshplan collective $op --bytes $bytes "
            "--cluster fitted.yaml --devices %d --per-domain %d --format json || exit; done < held",
            kept, sample->ops, sample->log, sample->cluster, sample->devices, sample->per_domain);
    cr_assert_eq(outcome.status, 0, "%s: %s", sample->log, outcome.err);
    double errors[MAX_HELD_OUT];
    int count = 0;
    for (const char *at = outcome.out; (at = strstr(at, "measured ")) && count < MAX_HELD_OUT;) {
        double measured_s = strtod(at + strlen("measured "), NULL) * 1e-6;
        at = strstr(at, "\"time_s\":");
        cr_assert(at);
        errors[count++] = fabs(strtod(at + strlen("\"time_s\":"), NULL) / measured_s - 1);
    }
    cr_assert(count >= 2, "%s has %d sizes held out", sample->log, count);
    return median_of(errors, count);
}

/* --verbose shows the figures. */
static void check_held_out(int kept)
{
    write_file("split.awk", SPLIT);
    double errors[SAMPLE_COUNT];
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        errors[i] = held_out_error(&SAMPLES[i], kept);
        cr_log_info("half %d: %4.1f%% %s", kept, 100 * errors[i], SAMPLES[i].log);
        cr_expect(errors[i] <= 0.10, "%s: %.1f%%", SAMPLES[i].log, 100 * errors[i]);
    }
    cr_log_info("half %d: %4.1f%% median", kept, 100 * median_of(errors, SAMPLE_COUNT));
}

Test(calibrate_samples, even_sizes_predict_odd_ones)
{
    check_held_out(0);
}

Test(calibrate_samples, odd_sizes_predict_even_ones)
{
    check_held_out(1);
}

/* The one shows 482 GB/s on links of 450, the other 488 GB/s through NICs of 50. */
Test(calibrate_samples, bus_bandwidth_is_never_taken_for_the_links_speed)
{
    run("sed '/concluded/q' " NCCL "h100_1x8_five_collectives.log > node.log");
    const char *const cases[] = {
        "--cluster aws-p5 node.log",
        "--cluster aws-p5 node.log --set cluster.levels.node.links.in_switch_efficiency=0",
        "--cluster aws-p5 " NCCL "h100_p5_2x8_all_reduce_mpirun_info.log",
    };
    Cluster base = cluster_from("aws-p5");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        Cluster found = calibrated(cases[i]);
        cr_assert_eq(found.levels[0].bandwidth_bytes_per_s, 450e9);
        cr_assert_eq(found.levels[1].bandwidth_bytes_per_s, 50e9);
        cr_assert_gt(found.levels[0].links.in_switch_efficiency, 0);
        cr_assert_leq(found.levels[0].links.efficiency, base.levels[0].links.efficiency);
        cr_assert_leq(found.levels[1].links.efficiency, base.levels[1].links.efficiency);
    }
}

Test(calibrate_samples, the_unfit_logs_get_a_warning_or_an_error)
{
    const char *const slow[] = {"a100_8x4_all_gather_slingshot", "a100_256x4_alltoall_slingshot"};
    for (size_t i = 0; i < sizeof slow / sizeof *slow; i++) {
        Outcome outcome = run("meshplan calibrate --cluster dgx-a100-40gb " NCCL "%s.log", slow[i]);
        cr_assert_eq(outcome.status, 0, "%s", outcome.err);
        assert_contains(outcome.err, "times slower");
    }
    assert_calibration_refused("--cluster dgx-a100 " NCCL "failed_run_no_table.log",
                               "the run failed");
}

Test(calibrate_samples, five_runs_are_known_without_their_names)
{
    Outcome named = run("meshplan calibrate --cluster dgx-h100 " NCCL "h100_10x8*");
    Outcome bare =
        run("grep -v Collective " NCCL "h100_10x8* | meshplan calibrate --cluster dgx-h100 -");
    cr_assert_eq(bare.status, 0, "%s", bare.err);
    cr_assert_str_eq(bare.out, named.out);
}
