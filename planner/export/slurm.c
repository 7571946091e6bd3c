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

/* One process drives all of a host's chips on a torus. */
static int tasks_per_host(const Cluster *cluster, Hosts hosts)
{
    return cluster->torus.dimensions ? 1 : hosts.devices;
}

/* --exclusive gives a node's CPUs, but only the site's default of its memory. Without
 * --propagate=NONE the tasks get the login node's limits, such as on the memory that RDMA locks. */
static void write_request(FILE *out, const Launch *launch, Hosts hosts)
{
    const Cluster *cluster = &launch->job->cluster;
    write_job_name(out, launch->job->model.name);
    fprintf(out, "#SBATCH --nodes=%d\n", hosts.count);
    if (cluster->torus.dimensions) {
        fputs("#SBATCH --ntasks-per-node=1\n", out);
    } else {
        fprintf(out,
                "#SBATCH --ntasks=%d\n#SBATCH --ntasks-per-node=%d\n#SBATCH --gpus-per-node=%d\n",
                launch->plan.config.devices, hosts.devices, hosts.devices);
    }
    fputs("#SBATCH --exclusive\n#SBATCH --mem=0\n#SBATCH --propagate=NONE\n", out);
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

/* Left to itself, srun deals 20 tasks to three hosts as 7, 7 and 6, which cuts through groups. The
 * plan fills each host, and starts each domain on a new one. */
static void write_filling(FILE *out, const Cluster *cluster, const Grid *grid, Hosts hosts)
{
    int domain = hosts.per_domain > 1 ? grid_domain_devices(cluster, grid, 0) : hosts.devices;
    fprintf(out,
            "\n# The hosts run different numbers of tasks, so name the host of each.\n"
            "export SLURM_HOSTFILE=$WORK/filled\n"
            "scontrol show hostnames \"$SLURM_JOB_NODELIST\" | awk '{\n"
            "    for (i = 0; i < %d && rank < %d; i++) { print; if (++rank %% %d == 0) break }\n"
            "}' >\"$SLURM_HOSTFILE\"\n"
            "DISTRIBUTION=--distribution=arbitrary\n",
            hosts.devices, grid->devices, domain);
}

/* Sets DISTRIBUTION, and MASTER_ADDR to the host of rank 0. */
static bool write_distribution(FILE *out, const Launch *launch, Hosts hosts)
{
    const Job *job = launch->job;
    bool fills = !hosts.even && !job->cluster.torus.dimensions;
    fputs("MASTER_ADDR=$(scontrol show hostnames \"$SLURM_JOB_NODELIST\" | sed -n 1p)\n"
          "DISTRIBUTION=--distribution=block\n",
          out);
    if (fills || orders_hosts(job)) {
        fputs("WORK=$(mktemp -d)\ntrap 'rm -rf \"$WORK\"' EXIT\n", out);
    }
    if (fills) {
        write_filling(out, &job->cluster, &launch->plan.placement.grid, hosts);
    }
    if (!orders_hosts(job)) {
        return true;
    }
    fputs("\n# Order the hosts by the switches that they are under.\n", out);
    bool written = write_pinned_job(out, launch);
    fputs(ORDERING, out);
    return written;
}

/* The cluster does not say how many CPUs a host has, so the job reads that from a list such as
 * 224(x3),192. Unbound tasks would each start an OpenMP thread for every CPU of the host. */
static void write_cpu_share(FILE *out, int tasks)
{
    fprintf(out,
            "\n# Share the CPUs of the smallest host among its tasks.\n"
            "CPUS=$(tr , '\\n' <<<\"$SLURM_JOB_CPUS_PER_NODE\" | sort -n | sed -n '1s/(.*//;1p')\n"
            "CPUS=${SLURM_CPUS_PER_TASK:-$((CPUS / %d))}\n"
            "export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$CPUS}\n",
            tasks);
}

/* A site may bind each task to one core, or to a socket that is not its GPU's, and may have srun
 * pass no variables on. */
static const char STARTING[] =
    "# shellcheck disable=SC2016 # each task reads its own rank\n"
    "srun \"$DISTRIBUTION\" --ntasks=\"$WORLD_SIZE\" --kill-on-bad-exit=1 --export=ALL \\\n"
    "    --cpus-per-task=\"$CPUS\" --cpu-bind=\"${CPU_BIND:-none}\" \\\n"
    "    bash -c 'RANK=$SLURM_PROCID LOCAL_RANK=$SLURM_LOCALID exec bash \"$@\"' task \"$@\"\n";

static bool write_slurm(FILE *out, const Launch *launch)
{
    const Job *job = launch->job;
    Hosts hosts = count_hosts(&job->cluster, &launch->plan.placement.grid);
    fputs("#!/bin/bash\n", out);
    write_request(out, launch, hosts);
    fputs("#\n", out);
    write_header(out, launch,
                 "Submit it with your account, partition and time limit, followed by the script "
                 "that `meshplan export` wrote for the framework (train.sh if none is named) "
                 "and that script's own arguments.");
    fputs("set -euo pipefail\n\n(($#)) || set -- train.sh\n", out);
    bool written = write_distribution(out, launch, hosts);
    write_cpu_share(out, tasks_per_host(&job->cluster, hosts));
    fprintf(out, "\nexport MASTER_ADDR MASTER_PORT=${MASTER_PORT:-29500} WORLD_SIZE=%d\n",
            job->cluster.torus.dimensions ? hosts.count : launch->plan.config.devices);
    fputs(STARTING, out);
    return written;
}

const Exporter SLURM_EXPORTER = {
    .name = "slurm",
    .title = "Slurm 22.05 or later (24.05 for --segment)",
    .prepare = prepare,
    .write = write_slurm,
};
