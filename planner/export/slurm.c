#include "costmodel/integers.h"
#include "planner/export/script.h"
#include "planner/report/plan/json_plan.h"

#include <ctype.h>

/* JAX numbers the devices itself, and its mesh assumes the hosts in the network's order. */
static bool orders_hosts(const Job *job)
{
    return !job->cluster.torus.dimensions && !job->software.behaviour.compiled;
}

static bool prepare(Launch *launch)
{
    const Job *job = launch->job;
    return !orders_hosts(job) || job->software.rules.any_placement || settle_rank_order(launch);
}

/* sbatch splits its header's lines by rules of its own, so a name keeps only plain characters. */
static void write_job_name(FILE *out, const char *name)
{
    fputs("#SBATCH --job-name=", out);
    for (const char *c = name; *c; c++) {
        fputc(isalnum((unsigned char)*c) || *c == '.' || *c == '-' ? *c : '_', out);
    }
    fputs(*name ? "\n" : "meshplan\n", out);
}

/* A domain of several hosts is a block, of which the job wants a whole segment. Otherwise it wants
 * as few leaves as the plan uses. */
static void write_locality(FILE *out, const Cluster *cluster, const Grid *grid, Hosts hosts)
{
    if (hosts.per_domain > 1) {
        fprintf(out, "#SBATCH --segment=%d\n", int_gcd(hosts.per_domain, hosts.count));
        return;
    }
    for (int level = 1; level < cluster->level_count && hosts.count > 1; level++) {
        int devices = grid_domain_devices(cluster, grid, level);
        if (devices > hosts.devices) {
            if (cluster->allocation == ALLOCATION_PACKED) {
                fprintf(out, "#SBATCH --switches=%d\n", ceil_div(grid->devices, devices));
            }
            return;
        }
    }
}

static void write_request(FILE *out, const Launch *launch, Hosts hosts)
{
    const Cluster *cluster = &launch->job->cluster;
    write_job_name(out, launch->job->model.name);
    fprintf(out, "#SBATCH --nodes=%d\n", hosts.count);
    if (cluster->torus.dimensions) { /* one process drives a host's chips */
        fputs("#SBATCH --ntasks-per-node=1\n", out);
    } else {
        fprintf(out,
                "#SBATCH --ntasks=%d\n#SBATCH --ntasks-per-node=%d\n#SBATCH --gpus-per-node=%d\n",
                launch->plan.config.devices, hosts.devices, hosts.devices);
    }
    fputs("#SBATCH --exclusive\n", out);
    write_locality(out, cluster, &launch->plan.placement.grid, hosts);
}

/* The job with this plan pinned, but for where it lies. JSON on one line cannot end a quoted
 * here-document, whatever its names hold. */
static bool write_pinned_job(FILE *out, const Launch *launch)
{
    const ParallelConfig *config = &launch->plan.config;
    json_t *job = json_deep_copy(launch->job_json);
    json_t *layout = json_layout(launch->job, &launch->plan);
    json_object_del(layout, "placement");
    bool written = json_object_set_new(job, "layout", layout) == 0 &&
                   json_object_set_new(job, "devices", json_integer(config->devices)) == 0 &&
                   json_object_set_new(json_object_get(job, "training"), "global_batch",
                                       json_integer(config->global_batch)) == 0;
    fputs("cat >\"$WORK/job.json\" <<'JOB'\n", out);
    written = written && json_dumpf(job, out, 0) == 0;
    fputs("\nJOB\n", out);
    json_decref(job);
    return written;
}

static const char ORDERING[] =
    "if [[ -z ${TOPOLOGY:-} ]]; then\n"
    "    TOPOLOGY=$WORK/topology.txt\n"
    "    scontrol show topology >\"$TOPOLOGY\" || true\n"
    "fi\n"
    "if meshplan place \"$WORK/job.json\" --topology \"$TOPOLOGY\" --nodes \"$SLURM_JOB_NODELIST\" "
    "\\\n"
    "    --hostfile \"$WORK/hosts\" --tasks-per-host all; then\n"
    "    export SLURM_HOSTFILE=$WORK/hosts\n"
    "    MASTER_ADDR=$(head -n 1 \"$SLURM_HOSTFILE\")\n"
    "    DISTRIBUTION=--distribution=arbitrary\n"
    "else\n"
    "    echo 'The hosts stay in the order of the allocation, which may be slower.' >&2\n"
    "fi\n";

static bool write_slurm(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    Hosts hosts = count_hosts(&job->cluster, &launch->plan.placement.grid);
    bool written = true;
    fputs("#!/bin/bash\n", out);
    write_request(out, launch, hosts);
    fputs("#\n", out);
    write_header(out, launch,
                 "Submit it with your account, partition and time limit, followed by the script "
                 "that `meshplan export` wrote for the framework (train.sh if none is named) "
                 "and that script's own arguments.");
    fputs("set -euo pipefail\n\n(($#)) || set -- train.sh\n"
          "MASTER_ADDR=$(scontrol show hostnames \"$SLURM_JOB_NODELIST\" | sed -n 1p)\n"
          "DISTRIBUTION=--distribution=block\n",
          out);
    if (orders_hosts(job)) {
        fputs("\n# Order the hosts by the switches that they are under.\n"
              "WORK=$(mktemp -d)\ntrap 'rm -rf \"$WORK\"' EXIT\n",
              out);
        written = write_pinned_job(out, launch);
        fputs(ORDERING, out);
    }
    fprintf(
        out,
        "\nexport MASTER_ADDR MASTER_PORT=${MASTER_PORT:-29500} WORLD_SIZE=%d\n"
        "# shellcheck disable=SC2016 # each task reads its own rank\n"
        "srun \"$DISTRIBUTION\" --ntasks=\"$WORLD_SIZE\" --kill-on-bad-exit=1 \\\n"
        "    bash -c 'RANK=$SLURM_PROCID LOCAL_RANK=$SLURM_LOCALID exec bash \"$@\"' task \"$@\"\n",
        job->cluster.torus.dimensions ? hosts.count : launch->plan.config.devices);
    return written;
}

const Exporter SLURM_EXPORTER = {
    .name = "slurm",
    .title = "Slurm, at commit 284c3b95 (2026-08-20)",
    .prepare = prepare,
    .write = write_slurm,
};
