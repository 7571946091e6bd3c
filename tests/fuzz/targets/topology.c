/* Slurm's topology.conf, topology.yaml and `scontrol show topology`, and the CSV of hosts: the
 * reader tells them apart. The hosts that every seed has are then hung among a cluster's levels. */
#include "inputs/hosts/allocation.h"
#include "inputs/job/job_file.h"
#include "tests/fuzz/harness.h"

void fuzz(const char *text)
{
    (void)text;
    static const char *const clusters[] = {"{cluster: dgx-h100, devices: 8}",
                                           "{cluster: gb200-nvl72, devices: 8}"};
    static Job jobs[sizeof clusters / sizeof *clusters];
    for (size_t i = 0; i < sizeof clusters / sizeof *clusters; i++) {
        require(jobs[i].cluster.level_count > 0 ||
                    read_hardware(&(JobSource){.text = clusters[i]}, &jobs[i], fresh_notes()),
                "the preset can be read");
        Cluster cluster = jobs[i].cluster;
        HostSet hosts = {0};
        HostSource source = {
            .topology_path = INPUT_PATH, .nodes_text = "n[1-3,5]", .nodes_from = "--nodes"};
        Notes *notes = fresh_notes();
        check_outcome(read_hosts(&source, &cluster, &hosts, notes), notes);
        host_set_free(&hosts);
    }
}
