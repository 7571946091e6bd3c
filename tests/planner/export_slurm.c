/* What `export --to slurm` asks for. tests/launch/slurm.py puts the same to a real Slurm. */
#include "tests/support/jobs.h"
#include "tests/support/launches.h"

#include <stdio.h>

#define EXPORT "meshplan export --model llama3-8b --sequence 1024 --global-batch 1536 "
#define TWO_HOSTS "--cluster dgx-h100 --devices 16 --tp 8 "

static const char *script_for(const char *flags)
{
    return output_of(run(EXPORT "%s --to slurm -o job.sbatch && cat job.sbatch", flags), 0);
}

/* Runs the last script on hosts n1 to n4, with no topology. srun prints its words, one to a line,
 * and then how many lines each host has in its file. */
static const char *started(const char *variables)
{
    write_file("bin/scontrol", "#!/bin/sh\n[ \"$2\" = hostnames ] && seq -f n%g 4\n");
    write_file("bin/srun",
               "#!/bin/sh\nprintf '\\n%s' \"$@\" \"THREADS=$OMP_NUM_THREADS\" HOSTS=\n"
               "uniq -c \"${SLURM_HOSTFILE:-/dev/null}\" | awk '{ printf \"%s:%s \", $2, $1 }'\n"
               "echo\n");
    return output_of(run("chmod +x bin/*; ln -sf \"$MESHPLAN\" bin/meshplan\n"
                         "unset OMP_NUM_THREADS CPU_BIND SLURM_CPUS_PER_TASK SLURM_HOSTFILE\n"
                         "export SLURM_JOB_NODELIST='n[1-4]' SLURM_JOB_CPUS_PER_NODE='224(x4)' "
                         "%s\n" LAUNCH "job.sbatch",
                         variables),
                     0);
}

TestSuite(export_slurm, .init = write_stand_ins);

Test(export_slurm, asks_for_all_of_a_host)
{
    static const char *const clusters[] = {TWO_HOSTS, "--cluster v5e-32 --tp 4"};
    for (size_t i = 0; i < COUNT_OF(clusters); i++) {
        const char *script = script_for(clusters[i]);
        cr_assert(has_word(script, "#SBATCH --exclusive"));
        cr_assert(has_word(script, "#SBATCH --mem=0"));
        cr_assert(has_word(script, "#SBATCH --propagate=NONE"));
    }
}

Test(export_slurm, tasks_share_the_cpus_of_the_smallest_host)
{
    script_for(TWO_HOSTS);
    const char *words = started("");
    cr_assert(has_word(words, "--cpus-per-task=28") && has_word(words, "THREADS=28"), "%s", words);
    cr_assert(has_word(words, "--cpu-bind=none") && has_word(words, "--export=ALL"));
    cr_assert(has_word(started("SLURM_JOB_CPUS_PER_NODE='224(x2),96,128'"), "--cpus-per-task=12"));
    script_for("--cluster v5e-16 --tp 4"); /* one task on each */
    cr_assert(has_word(started("SLURM_JOB_CPUS_PER_NODE=112"), "--cpus-per-task=112"));
}

Test(export_slurm, the_users_own_cpu_settings_win)
{
    script_for(TWO_HOSTS);
    const char *words = started("SLURM_CPUS_PER_TASK=6 OMP_NUM_THREADS=1 CPU_BIND='cores; x'");
    cr_assert(has_word(words, "--cpus-per-task=6") && has_word(words, "THREADS=1"), "%s", words);
    cr_assert(has_word(words, "--cpu-bind=cores; x"));
}

Test(export_slurm, uneven_hosts_are_filled_in_turn_without_a_topology)
{
    script_for("--cluster dgx-h100 --devices 24 --per-domain 8 --tp 4");
    cr_assert(has_word(started(""), "--distribution=block"));
    script_for("--cluster dgx-h100 --devices 12 --per-domain 8 --tp 4");
    const char *words = started("");
    cr_assert(has_word(words, "--distribution=arbitrary"));
    assert_contains(words, "\nHOSTS=n1:8 n2:4 \n");
    script_for("--cluster gb200-nvl72 --devices 12 --per-domain 6 --tp 2");
    assert_contains(started(""), "\nHOSTS=n1:4 n2:2 n3:4 n4:2 \n");
}

static void assert_nodes(const char *flags, int nodes)
{
    char line[64];
    const char *script = script_for(flags);
    snprintf(line, sizeof line, "\n#SBATCH --nodes=%d\n", nodes);
    assert_contains(script, line);
    snprintf(line, sizeof line, " WORLD_SIZE=%d\n", nodes);
    assert_contains(script, line);
}

/* The numbers of VMs are those of Google Cloud's tables of slices. */
Test(export_slurm, a_slice_of_several_hosts_has_a_node_for_each_vm)
{
    assert_nodes("--cluster v6e-8 --tp 4", 1);
    assert_nodes("--cluster v5e-16 --tp 4", 4);
    assert_nodes("--cluster v5e-256 --tp 4", 64);
    assert_nodes("--cluster v6e-256 --tp 4", 64);
    assert_nodes("--cluster v6e-32 --devices 64 --tp 4", 2 * 8);
    assert_nodes("--cluster v6e-8 --devices 16 --tp 4", 2 * 1);
    assert_nodes("--cluster v5p-128 --tp 4", 16);
}

Test(export_slurm, vms_are_data_of_the_cluster)
{
    assert_nodes("--cluster '{base: tpu-v6e, name: ours}' --devices 32 --tp 4", 8);
    assert_nodes("--cluster v6e-32 --tp 4 --set cluster.host.vm_devices=8", 4);
    assert_nodes("--cluster \"$ROOT\"/tests/released/1/shown/clusters/tpu-v6e.yaml --devices 32 "
                 "--tp 4",
                 4);
}

Test(export_slurm, vms_that_cannot_be_are_ignored_with_a_warning)
{
    static const char *const wrong[] = {"--cluster v6e-16 --tp 4 --set cluster.host.vm_devices=3",
                                        TWO_HOSTS "--set cluster.host.vm_devices=4"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        Outcome outcome = run(EXPORT "%s --to slurm", wrong[i]);
        assert_contains(output_of(outcome, 0), "#SBATCH --nodes=2\n");
        assert_contains(outcome.err, "vm_devices: is ignored");
    }
}

/* Google Cloud's 4-chip VMs: 192 GB and half of 2 x 100 Gb/s on v5e, 720 GB and 400 Gb/s on v6e. */
Test(export_slurm, a_chip_has_its_share_of_a_vm)
{
    static const struct {
        const char *cluster;
        double memory_bytes;
        double network_bits_per_s;
    } vms[] = {{"v5e-64", 192e9, 100e9}, {"v6e-64", 720e9, 400e9}};
    for (size_t i = 0; i < COUNT_OF(vms); i++) {
        Job job = job_from("model: llama3-8b\ncluster: %s\n"
                           "training: {sequence: 1024, global_batch: 64}",
                           vms[i].cluster);
        const Host *host = &job.cluster.host;
        assert_near(host->memory_bytes / host->devices, vms[i].memory_bytes / 4, 1e-9);
        assert_near(8 * job.cluster.levels[1].bandwidth_bytes_per_s, vms[i].network_bits_per_s / 4,
                    1e-9);
    }
}
