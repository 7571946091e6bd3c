"""Submits the scripts of `export --to slurm` to a real Slurm, and checks what their tasks get.

usage: python3 -B tests/launch/slurm.py PATH/TO/meshplan

The controller and eight nodes with fake GPUs run from a temporary folder, in namespaces of their
own. Loopback is their only network, and the kernel ends them all when the check ends.
"""
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

# Each program that is needed, and its Debian package.
PACKAGES = {"slurmctld": "slurmctld", "slurmd": "slurmd", "sbatch": "slurm-client",
            "munged": "munge", "ip": "iproute2", "unshare": "util-linux", "setpriv": "util-linux",
            "prlimit": "util-linux"}
# bash is the first process, as it reaps orphans: a job is not over while one is a zombie.
ISOLATED = ["setpriv", "--pdeathsig=KILL", "unshare", "--net", "--pid", "--mount-proc",
            "--kill-child", "bash", "-c", '"$@"; exit', "init"]
PATIENCE_S = 15
GPUS = 8
CPUS = 32
MEMORY_MB = 64000
LOGIN_OPEN_FILES = 333  # a limit that no node has
# Names alternate between the leaves, so the allocation's order is the worst one.
LEAVES = {"odd": ["n1", "n3", "n5", "n7"], "even": ["n2", "n4", "n6", "n8"]}
NODES = sorted(LEAVES["odd"] + LEAVES["even"])

# A site whose defaults give little: 100 MB for a CPU, and one thread for a task. Its nodes claim
# more CPUs than this machine may have, so a step that is bound can also fail to start.
SLURM_CONF = """\
ClusterName=meshplan
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={site}/munge.socket
StateSaveLocation={site}/state
SlurmctldPidFile={site}/slurmctld.pid
SlurmdPidFile={site}/%n.pid
SlurmdSpoolDir={site}/spool-%n
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
TaskPlugin=task/affinity
TaskPluginParam=threads
TopologyPlugin=topology/tree
GresTypes=gpu
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
NodeName=DEFAULT Sockets=2 CoresPerSocket={cores} ThreadsPerCore=2
NodeName=DEFAULT RealMemory={memory_mb} Gres=gpu:{gpus}
{nodes}
PartitionName=all Nodes=ALL Default=YES
"""

# Stands in for the training script.
TRAIN = """\
{
    env
    printf 'ARGUMENTS=%s|%s\\n' "$@"
    echo "OPEN_FILES=$(ulimit -n)"
    sed -n 's/^Cpus_allowed_list:\\s*/AFFINITY=/p' /proc/self/status
} >"task-$SLURM_PROCID"
if ((SLURM_PROCID == 0)); then
    scontrol show step "$SLURM_JOB_ID.$SLURM_STEP_ID" >step
fi
"""
ARGUMENTS = ["--name", "two words; $(false)"]

Task = dict[str, str]


@dataclass(frozen=True)
class Case:
    name: str
    flags: str
    tasks: list[int]  # on each host, in rank order
    gpus: int = GPUS  # that each task sees; 0 where none are asked for
    cpus: int = 0  # of each task, if not its share of all the host's
    placed: bool = True  # `meshplan place` orders the hosts
    by_leaf: bool = False  # the order is known to keep each leaf's hosts together
    options: tuple[str, ...] = ()  # of sbatch
    topology: str = ""  # for the job, in place of Slurm's


DGX = "--cluster dgx-h100 --set cluster.levels.leaf.size=4 " \
      "--set cluster.levels.spine.oversubscription=4"
CASES = [
    Case("data parallel", f"{DGX} --devices 64 --dp 64 --zero 1 --shard 64", [8] * 8, by_leaf=True),
    Case("pipeline", f"{DGX} --devices 64 --tp 8 --pp 2 --dp 4", [8] * 8, by_leaf=True),
    Case("ragged last host", f"{DGX} --devices 20 --tp 4 --dp 5", [8, 8, 4]),
    Case("ragged, no topology", f"{DGX} --devices 20 --tp 4 --dp 5", [8, 8, 4], placed=False,
         topology="/dev/null"),
    Case("half a host, --export=NONE", f"{DGX} --devices 4 --tp 4", [4], gpus=4, placed=False,
         options=("--export=NONE",)),
    Case("--cpus-per-task=2", f"{DGX} --devices 16 --tp 8", [8, 8], cpus=2,
         options=("--cpus-per-task=2",)),
    Case("--hint=nomultithread", f"{DGX} --devices 16 --tp 8", [8, 8], cpus=2,
         options=("--hint=nomultithread",)),
    Case("NVL72", "--cluster gb200-nvl72 --devices 16 --tp 4 --dp 4", [4] * 4, gpus=4),
    Case("NVL72, 6 in a rack, no topology",
         "--cluster gb200-nvl72 --devices 12 --per-domain 6 --tp 2 --dp 6", [4, 2, 4, 2], gpus=4,
         placed=False, topology="/dev/null"),
    # Google's table of v5e slices has eight VMs for 4x8.
    Case("TPU v5e 4x8", "--cluster v5e-32 --tp 1 --dp 32", [1] * 8, gpus=0, placed=False),
]
JOB = "--model llama3-8b --sequence 2048 --global-batch 960 --top 1"


class Failure(Exception):
    pass


class Stuck(Exception):
    """Slurm is in no state for another case."""


def run(*command: str, folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE_S)
    if done.returncode != 0:
        raise Failure(f"{command[0]} exited with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def wait_for(what: str, happened: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not happened():
        if time.monotonic() > deadline:
            raise Stuck(f"gave up waiting for {what}")
        time.sleep(0.1)


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise Failure(f"{what}: {got}, not {wanted}")


def write_site(site: Path) -> None:
    nodes = "\n".join(f"NodeName={node} NodeHostname={node} NodeAddr=127.0.0.1 Port={7000 + i}"
                      for i, node in enumerate(NODES))
    (site / "slurm.conf").write_text(SLURM_CONF.format(
        site=site, nodes=nodes, cores=CPUS // 4, memory_mb=MEMORY_MB, gpus=GPUS))
    (site / "topology.conf").write_text(
        "".join(f"SwitchName={leaf} Nodes={','.join(hosts)}\n" for leaf, hosts in LEAVES.items())
        + f"SwitchName=spine Switches={','.join(LEAVES)}\n")
    (site / "gres.conf").write_text(f"Name=gpu File={site}/gpu[0-{GPUS - 1}]\n")
    for gpu in range(GPUS):
        (site / f"gpu{gpu}").symlink_to(os.devnull)  # Slurm wants a device
    (site / "munge.key").touch(mode=0o600)
    (site / "munge.key").write_bytes(os.urandom(128))
    (site / "train.sh").write_text(TRAIN)


def start(site: Path, *command: str) -> None:
    with open(site / "daemons.log", "a") as log:
        subprocess.Popen(command, cwd=site, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def start_slurm(site: Path) -> None:
    run("ip", "link", "set", "lo", "up")
    # glibc resolves no IPv4 name for Slurm while 127.0.0.1 is the only address.
    run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
    files = ("key-file", "key"), ("socket", "socket"), ("pid-file", "pid"), ("seed-file", "seed")
    start(site, "munged", "--foreground", "--force",
          *(f"--{option}={site}/munge.{ending}" for option, ending in files))
    wait_for("munged", (site / "munge.socket").exists)
    start(site, "slurmctld", "-D")
    wait_for("slurmctld", (site / "state/clustername").exists)
    for node in NODES:
        start(site, "slurmd", "-D", "-N", node)
    wait_for("the nodes", lambda: run("sinfo", "-hN", "-o%t").split() == ["idle"] * len(NODES))


def export(case: Case, folder: Path) -> str:
    """Writes plan.json and job.sbatch. Returns a remark on what this Slurm cannot be given."""
    run("meshplan", "plan", *f"{JOB} {case.flags} --format json -o plan.json".split(),
        folder=folder)
    script = run("meshplan", "export", "plan.json", "--to", "slurm", folder=folder)
    script, segments = re.subn(r"(?m)^#SBATCH --segment=.*\n", "", script)
    (folder / "job.sbatch").write_text(script)
    if not segments:
        return ""
    if "--segment" in run("sbatch", "--help"):
        return " (without --segment, which needs a block topology)"
    return " (without --segment, which this Slurm lacks)"


def submit(case: Case, folder: Path) -> str:
    """Returns Slurm's record of the job, once it has completed."""
    job = run("env", f"TOPOLOGY={case.topology}", "prlimit", f"--nofile={LOGIN_OPEN_FILES}:",
              "sbatch", "--parsable", "--output=log", *case.options, "job.sbatch",
              str(folder.parent / "train.sh"), *ARGUMENTS, folder=folder).strip()
    wait_for("the job", lambda: not run("squeue", "-h").strip())
    record = run("scontrol", "show", "job", job)
    if field(record, "JobState") != "COMPLETED":
        raise Failure(f"the job failed: {(folder / 'log').read_text().strip()[-600:]}")
    return record


def field(record: str, name: str) -> str:
    found = re.search(rf"\b{name}=([^\s,]+)", record)
    return found[1] if found else ""


def megabytes(size: str) -> float:
    return float(size[:-1]) * (1 << 10 * "MGT".index(size[-1])) if size else 0


def read_tasks(folder: Path) -> list[Task]:
    tasks = [dict(re.findall(r"(?m)^(\w+)=(.*)$", path.read_text()))
             for path in folder.glob("task-*")]
    return sorted(tasks, key=lambda task: int(task["SLURM_PROCID"]))


def host_order(case: Case, folder: Path, nodes: str) -> list[str]:
    if not case.placed:
        return run("scontrol", "show", "hostnames", nodes).split()
    return run("meshplan", "place", "plan.json", "--topology", "../topology.conf", "--nodes", nodes,
               "--hostfile", "-", folder=folder).split()


def expect_all(tasks: list[Task], name: str, wanted: object) -> None:
    expect(name, {task.get(name) for task in tasks}, {str(wanted)})


def check_ranks(case: Case, tasks: list[Task], hosts: list[str]) -> None:
    expect("hosts", len(hosts), len(case.tasks))
    expect("RANK", [task.get("RANK") for task in tasks], [str(i) for i in range(sum(case.tasks))])
    expect("host and LOCAL_RANK",
           " ".join(f"{task['SLURMD_NODENAME']}:{task.get('LOCAL_RANK')}" for task in tasks),
           " ".join(f"{host}:{i}" for host, count in zip(hosts, case.tasks) for i in range(count)))
    expect_all(tasks, "WORLD_SIZE", sum(case.tasks))
    expect_all(tasks, "MASTER_ADDR", hosts[0])
    expect_all(tasks, "ARGUMENTS", "|".join(ARGUMENTS))
    if case.by_leaf and sorted(hosts[:4]) not in LEAVES.values():
        raise Failure(f"the leaves are mixed: {hosts}")


def check_resources(case: Case, tasks: list[Task], job: str, step: str) -> None:
    for whose, record in ("job", job), ("step", step):
        expect(f"the {whose}'s MB", megabytes(field(record, "mem")), MEMORY_MB * len(case.tasks))
    share = case.cpus or CPUS // case.tasks[0]
    if int(field(step, "CPUs")) < share * sum(case.tasks):  # idle threads of its cores count too
        raise Failure(f"the step has only {field(step, 'CPUs')} CPUs")
    expect_all(tasks, "SLURM_CPUS_PER_TASK", share)
    expect_all(tasks, "OMP_NUM_THREADS", share)
    own = re.findall(r"Cpus_allowed_list:\s*(\S+)", Path("/proc/self/status").read_text())
    expect_all(tasks, "AFFINITY", own[0])
    if any(task["OPEN_FILES"] == str(LOGIN_OPEN_FILES) for task in tasks):
        raise Failure("the tasks have the login node's limits")
    if case.gpus:
        seen = {len(task.get("CUDA_VISIBLE_DEVICES", "").split(",")) for task in tasks}
        if min(seen) < case.gpus:
            raise Failure(f"a task sees {min(seen)} GPUs, not {case.gpus}")


def check(case: Case, folder: Path) -> str:
    folder.mkdir()
    remark = export(case, folder)
    job = submit(case, folder)
    tasks = read_tasks(folder)
    expect("tasks", len(tasks), sum(case.tasks))
    hosts = host_order(case, folder, tasks[0]["SLURM_JOB_NODELIST"])
    check_ranks(case, tasks, hosts)
    check_resources(case, tasks, job, (folder / "step").read_text())
    return f"{len(tasks)} tasks on {' '.join(hosts)}{remark}"


def check_all(site: Path) -> Iterator[bool]:
    for index, case in enumerate(CASES):
        try:
            print(f"ok    {case.name}: {check(case, site / f'case-{index}')}", flush=True)
            yield True
        except Failure as failure:
            print(f"FAIL  {case.name}: {' '.join(str(failure).split())}", flush=True)
            yield False


def inside(site: Path) -> int:
    write_site(site)
    try:
        start_slurm(site)
        print(f"{run('sbatch', '--version').strip()}, with {len(NODES)} nodes", flush=True)
        return 0 if all(list(check_all(site))) else 1
    except (Failure, Stuck, subprocess.TimeoutExpired) as failure:
        print(f"FAIL  {failure}", flush=True)
        for log in *site.glob("daemons.log"), *sorted(site.glob("case-*/log"))[-1:]:
            print(log.read_text()[-3000:], file=sys.stderr)
        return 1


def obstacle() -> str:
    missing = {package for program, package in PACKAGES.items() if not shutil.which(program)}
    if missing:
        return f"it needs the packages {' '.join(sorted(missing))}"
    if os.geteuid() != 0:
        return "slurmd needs root"
    try:
        run(*ISOLATED, "ip", "link", "set", "lo", "up")
    except Failure as failure:
        return f"this machine refuses the namespaces: {failure}"
    return ""


def outside(program: Path) -> int:
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if reason := obstacle():
        print(f"skipped: {reason}")
        return 0
    for ending in signal.SIGTERM, signal.SIGHUP:  # so that the folder is removed
        signal.signal(ending, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="meshplan-slurm-") as site:
        Path(site, "meshplan").symlink_to(program)
        # None of the caller's variables, which may point at a real cluster.
        variables = {"PATH": f"{site}:{os.environ['PATH']}", "SLURM_CONF": f"{site}/slurm.conf",
                     "TMPDIR": site}
        command = [*ISOLATED, sys.executable, "-B", __file__, "--inside", site]
        return 1 if subprocess.run(command, env=variables).returncode else 0


def main() -> int:
    if len(sys.argv) == 3 and sys.argv[1] == "--inside" and os.getppid() == 1:
        return inside(Path(sys.argv[2]))
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_file():
        print(__doc__, file=sys.stderr)
        return 2
    return outside(Path(sys.argv[1]).resolve())


if __name__ == "__main__":
    sys.exit(main())
