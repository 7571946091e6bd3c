"""Records what a released meshplan writes, and the checks that later versions must pass.

Usage: freeze.py PROGRAM FOLDER. released.c describes a check.
"""
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
JSON = " --format json"
TRAIN = "--model llama3-8b --cluster dgx-h100 --sequence 4096 --global-batch 64"
SERVE = "--model llama3-8b --cluster dgx-h100 --input-tokens 1024 --output-tokens 128"
PINNED = "--tp 8 --cp 1 --pp 1 --zero 1 --micro-batch 1 --recompute full"
HOSTS = "--topology examples/parts/topology.conf --nodes 'gpu[01-07,10]'"
RUN = ("--total-tokens 1T --price 2"
       " --set 'cluster.failures={device_mtbf: 50000 h, restart: 10 min}'"
       " --set 'cluster.storage={bandwidth: 200 Gb/s per host, total_bandwidth: 40 GB/s,"
       " shares: leaf}' --set 'cluster.management={bandwidth: 10 Gb/s per host}'")
# A refitted model may move a pinned layout over the memory limit; eval still prices it.
FITS_OR_NOT = [0, 1]
# The keys inside these are names from the job, or depend on which plan wins.
MAPS = {"job", "set", "values", "switches", "level_load", "placement", "strides"}
# Values for the flags that check theirs as they are parsed, and would refuse a 1.
VALUES = {"--set": "devices=1", "--solver": "glpk", "--format": "json"}


class Release:
    def __init__(self, program: str, folder: str) -> None:
        self.program = str(Path(program).resolve())
        self.folder = Path(folder)
        self.group = ""

    def run(self, command: str, exits: list[int] | None = None) -> str:
        done = subprocess.run(["sh", "-c", 'meshplan() { "$MESHPLAN" "$@"; }\n' + command],
                              cwd=self.folder, env=os.environ | {"MESHPLAN": self.program},
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode not in (exits or [0]):
            sys.exit(f"{command}\ngives exit {done.returncode}:\n{done.stderr}")
        return done.stdout

    def report(self, command: str, exits: list[int] | None = None) -> Any:
        return json.loads(self.run(command, exits))

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def check(self, command: str, exits: list[int] | None = None, **expected: Any) -> None:
        self.run(command, exits)
        assert all(expected.values()), f"{command} has an empty expectation"
        with open(self.folder / "checks" / f"{self.group}.jsonl", "a") as file:
            print(json.dumps({"run": command, "exit": exits or [0]} | expected), file=file)


def only(mapping: Any, *keys: str) -> Any:
    return {key: mapping[key] for key in keys if key in mapping}


def stated(report: Any) -> Any:
    """What a report repeats of its inputs. Latencies are left out, as they are fitted."""
    facts = json.loads(json.dumps(only(report, "model", "cluster", "software", "serving")))
    for level in facts["cluster"]["levels"]:
        del level["latency_s"]
    if re.fullmatch(r"[a-z0-9-]+", str(report["job"]["cluster"])):  # A preset, and no file.
        facts["cluster"] = only(facts["cluster"], "name", "accelerator")
    return facts


def pinned(report: Any) -> Any:
    """The inputs, and the layout keys that the job gave as plain values."""
    plan = report["plans"][0]
    given = report["job"].get("layout", {})
    layout = {key: value for key, value in plan["layout"].items() if given.get(key) == value}
    counts = {"devices": report["job"].get("devices"),
              "global_batch": report["job"].get("training", {}).get("global_batch")}
    return stated(report) | {"plans": [{"layout": layout} | {
        key: plan[key] for key, value in counts.items() if isinstance(value, (int, str))}]}


def check_export(release: Release, arguments: str) -> None:
    command = "meshplan export " + arguments
    lines = [line.strip() + ("" if line.startswith("#") else "\n")
             for line in release.run(command).splitlines()]
    release.check(command, prints=[line for line in lines if re.search(
        r"^# (Job|Degrees|Placement|Options)\b|^[^#]*parallel\S*[ =:]+\d|micro_batch_size", line)])


def freeze_reports(release: Release) -> None:
    roomy = " --memory-margin 25%"
    for name, command, targets in [
        ("plan", f"plan {TRAIN} --devices 64 --top 2" + roomy, ["megatron", "slurm"]),
        ("eval", "eval examples/pinned-layout.yaml --recompute full --measured-step 9",
         ["megatron"]),
        ("own-files", "plan examples/switched-tree.yaml --model examples/parts/tiny-llama"
         " --software torchtitan --top 1" + roomy, ["torchtitan"]),
        ("experts", "plan examples/experts.yaml --top 1" + roomy, ["megatron"]),
        ("torus", "plan examples/torus.yaml --top 1" + roomy, ["maxtext", "jax"]),
        ("serving", f"plan {SERVE} --devices 8 --concurrency 16 --top 1", ["vllm"]),
        ("place", f"place {TRAIN} --devices 64 {PINNED} {HOSTS}", ["megatron"]),
    ]:
        path = f"reports/{name}.json"
        release.write(path, release.run(f"meshplan {command}" + JSON))
        saved = release.report(f"cat {path}")
        plans = saved.get("plans") or [saved["plan"]]
        # eval takes a report's job, so it is given the saved layout as the manual says.
        first = only(plans[0], "devices", "global_batch", "layout")
        again = f"meshplan eval {path} --set 'layout={json.dumps(first['layout'])}'" + JSON
        release.check(again, states=stated(release.report(again)) | {"plans": [first]})
        again = f"meshplan plan {path} --top 1" + JSON
        release.check(again, states=only(release.report(again), "job"))
        for target in targets:
            check_export(release, f"{path} --to {target}")
        if len(plans) > 1:
            check_export(release, f"{path} --to megatron --rank 2")
        if name in ("plan", "place", "own-files"):
            layout = dict(plans[-1]["layout"])
            layout.pop("placement", None)
            release.check(f"meshplan place {path} --rank {len(plans)} {HOSTS}" + JSON,
                          states={"plan": {"devices": 64, "layout": layout}})


def nccl_log(ranks: int, latency_s: float, rate: float) -> str:
    """A made-up all-reduce, with a slow patch in the middle that only a curve can fit."""
    lines = ["# nThread 1 nGpus 1"]
    lines += [f"#  Rank {r} Group 0 Pid 1 on host{r // 4} device {r % 4} [0x01] Lab GPU"
              for r in range(ranks)]
    lines += ["# size count type redop root time algbw busbw #wrong time algbw busbw #wrong"]
    bus = 2 * (ranks - 1) / ranks
    for size in (4 ** n for n in range(5, 17)):
        time_s = (latency_s + size * bus / rate) * (2 if 2 ** 20 <= size <= 2 ** 22 else 1)
        speed = size / time_s / 1e9
        lines += [f"{size} {size // 4} float sum -1" +
                  f" {time_s * 1e6:.2f} {speed:.2f} {speed * bus:.2f} 0" * 2]
    return "\n".join(lines) + "\n"


def freeze_calibrated(release: Release) -> None:
    release.write("measured/node.log", nccl_log(4, 15e-6, 200e9))
    release.write("measured/network.log", nccl_log(16, 90e-6, 70e9))
    release.write("measured/topo.txt", "GPU0 GPU1 GPU2 GPU3 NIC0 NIC1\n"
                  "GPU0 X NV6 NV6 NV6 PIX SYS\nGPU1 NV6 X NV6 NV6 PIX SYS\n"
                  "GPU2 NV6 NV6 X NV6 SYS PIX\nGPU3 NV6 NV6 NV6 X SYS PIX\n")
    release.write("measured/runs.yaml",
                  "runs:\n  - {job: ../examples/pinned-layout.yaml, step_time: 5 s}\n")
    job = f"{TRAIN} --devices 16 --tp 4 --cp 1 --pp 1 --zero 1 --recompute full"
    collective = "collective all_reduce --devices 16 --per-domain 4 --bytes 4M"
    for name, inputs, undo in [
        ("node", "measured/topo.txt", None),
        ("links", "measured/node.log measured/network.log",
         (collective, "levels.leaf.links.corrections.all_reduce=[]")),
        ("steps", "--runs measured/runs.yaml",
         ("eval examples/pinned-layout.yaml", "accelerator.kernels.sustained_clock=1")),
    ]:
        path = f"calibrated/{name}.yaml"
        command = f"meshplan calibrate --cluster dgx-h100 {inputs}"
        release.write(path, release.run(command))
        release.check(command, prints=["base: "])
        command = "meshplan eval " + job.replace("dgx-h100", path) + JSON
        release.check(command, states=only(stated(release.report(command)), "cluster"))
        if undo:  # The fitted figure is in effect: overriding it changes the answer.
            price = f"meshplan {undo[0]} --cluster {path} --format csv"
            release.check(f"{price} >a.csv && {price} --set 'cluster.{undo[1]}' >b.csv && "
                          "! cmp -s a.csv b.csv && rm a.csv b.csv")
    # A base that is a file is named by its absolute path.
    text = release.run("meshplan calibrate --cluster examples/parts/our-cluster.yaml"
                       " measured/topo.txt")
    release.write("calibrated/on-a-file.yaml", text.replace(str(release.folder.resolve()), "@PWD@"))
    command = ('sed "s|@PWD@|$PWD|" calibrated/on-a-file.yaml >here.yaml && meshplan eval '
               + job.replace("dgx-h100", "here.yaml") + JSON + " && rm here.yaml")
    release.check(command, states={"cluster": only(stated(release.report(command))["cluster"],
                                                   "accelerator", "levels", "paths")})


def freeze_imported(release: Release) -> None:
    sources = [(f"examples/launch/{path.name}", "" if path.stem == "maxtext" else
                " --cluster dgx-h100") for path in sorted(release.folder.glob("examples/launch/*"))]
    for framework, job in [("megatron", "reports/experts.json"), ("maxtext", "reports/torus.json"),
                           ("torchtitan", f"{TRAIN} --devices 16 --software torchtitan")]:
        path = f"exported/{framework}.sh"
        release.write(path, release.run(f"meshplan export {job} --to {framework}"))
        sources.append((path, ""))
    for source, flags in sources:
        command = f"meshplan import --from {Path(source).stem} {source}{flags}"
        if source.endswith(".yml"):
            command += " --cluster v5p-128"
        if source.startswith("exported"):
            command += " | meshplan eval -" + JSON
        else:
            path = f"imported/{Path(source).name.replace('.', '-')}.yaml"
            release.write(path, release.run(command))
            release.check(command, prints=["layout:"])
            command = f"meshplan eval {path}" + JSON
        report = release.report(command, FITS_OR_NOT)
        facts = pinned(report)
        facts["plans"][0] |= only(report["plans"][0], "overlap")
        release.check(command, FITS_OR_NOT, states=facts)


def freeze_shown(release: Release) -> None:
    presets = release.report("meshplan list" + JSON)
    names = {kind: [preset["name"] for preset in presets[kind]]
             for kind in ("models", "clusters", "software", "accelerators", "links")}
    release.check("meshplan list", prints=[f"\n{name} " for kind in names for name in names[kind]])
    names["models"].append("examples/parts/tiny-llama/config.json")
    names["clusters"].append("v5p-128")
    small = "--model llama3-8b --sequence 1024 --global-batch 64 --devices 64 --tp 1 --cp 1 --pp 1"
    for kind in names:
        for name in names[kind]:
            path = f"shown/{kind}/{Path(name).name.replace('.', '-')}.yaml"
            text = release.run(f"meshplan show {name}")
            release.write(path, text)
            flags = {
                "models": small.replace("llama3-8b", path) + " --cluster dgx-b200",
                "clusters": f"{small} --cluster {path}",
                "software": (f"{SERVE} --devices 1 --concurrency 8" if "memory_fraction" in text
                             else f"{small} --cluster dgx-h100") + f" --software {path}",
                "accelerators": f"{small} --cluster dgx-h100 --set cluster.accelerator={path}",
                "links": f"{small} --cluster dgx-h100 --set cluster.levels.node.links={path}",
            }[kind]
            command = f"meshplan eval {flags}" + JSON
            report = release.report(command, FITS_OR_NOT)
            plan = report["plans"][0]
            release.check(command, FITS_OR_NOT, states={
                "models": only(report, "model"),
                "clusters": only(stated(report), "cluster"),
                "software": only(report, "software", "serving"),
                "accelerators": {"cluster": only(report["cluster"], "accelerator"), "plans": [
                    {"memory": only(plan["memory"], "capacity_bytes"),
                     "run": only(plan["run"], "power_w")}]},
                "links": {"cluster": {"levels": [
                    only(report["cluster"]["levels"][0], "latency_s"), {}, {}]}},
            }[kind])


def freeze_examples(release: Release) -> None:
    for path in sorted(release.folder.glob("examples/*.yaml")):
        command = f"meshplan plan examples/{path.name} --top 1" + JSON
        release.check(command, states=pinned(release.report(command)))


def freeze_flags(release: Release) -> None:
    """The help lists each flag, and the command takes it: an unknown one is refused first."""
    commands = re.findall(r"^  ([a-z]+)  ", release.run("meshplan --help"), re.M)
    release.check("meshplan --help", prints=[f"  {command} " for command in commands])
    for command in commands:
        flags = re.findall(r"^  (-\S+)( [^ \[])?", release.run(f"meshplan {command} --help"), re.M)
        given = " ".join(f"{flag} {VALUES.get(flag, 1)}" if value else flag
                         for flag, value in flags)
        release.check(f"meshplan {command} {given} --help", prints=[flag for flag, _ in flags])
    # Each flag of a job still sets the same key.
    for flags_text in [
        "--model mixtral-8x7b --cluster dgx-h100 --devices 128 --per-domain 8 --software generic"
        " --precision fp8 --memory-margin 5% --sequence 4096 --global-batch 256 --grad-precision"
        " bf16 --optimizer adam_8bit --total-tokens 1T --price 2 --objective cost --tp 2 --cp 2"
        " --pp 4 --dp 8 --ep 4 --etp 1 --zero 1 --shard 16 --micro-batch 1 --chunks 2 --schedule"
        " interleaved --stage-layers 4,4,4,4,4,4,4,4 --recompute full --recompute-layers 2"
        " --offload none --sequence-parallel --cp-mode ring --moe-dispatcher alltoall"
        " --order=tp,cp,dp,pp",
        f"{SERVE} --devices 16 --concurrency 32 --precision fp8 --kv-precision fp8 --max-ttft 9s"
        " --max-tpot 500ms --disaggregated",
    ]:
        command = f"meshplan eval {flags_text}" + JSON
        release.check(command, states=only(release.report(command), "job"))


def freeze_commands(release: Release) -> None:
    freeze_flags(release)
    job = f"{TRAIN} --devices 16"
    for command, text in [
        ("--version", "meshplan "), ("--manual", ".TH"),
        (f"plan {job} --format text", "llama3-8b"), (f"plan {job} --format markdown", "\n|"),
        (f"plan {job} --format html", "<html"), (f"plan {job} --format svg", "<svg"),
        (f"plan {job} {PINNED} --solver exhaustive --time-limit 60 --output out && cat out"
         " && rm out", "llama3-8b"),
        (f"plan {job} --solver glpk --write-lp out -o /dev/null && cat out && rm out", "Minimize"),
        ("plan - <examples/dense.yaml", "llama3-8b"),
        (f"export {job} --to deepspeed --software deepspeed", "zero_optimization"),
        (f"place {TRAIN} --devices 64 {PINNED} {HOSTS} --hostfile - --tasks-per-host all",
         "gpu10\ngpu10\n"),
        (f"sweep {job} {PINNED} --over devices=8..16 --scaling weak --threads 1", "llama3-8b"),
    ] + [(f"collective {op} --cluster dgx-h100 --devices 16 --bytes 1GiB", "node") for op in
         ("all_reduce", "all_gather", "reduce_scatter", "all_to_all", "send_recv")]:
        assert text in release.run(f"meshplan {command}"), command
        release.check(f"meshplan {command}", prints=[text])
    too_big = job.replace("llama3-8b", "llama3-405b")
    for command, status in [
        (f"plan {too_big}", 1), (f"eval {too_big}", 1), (f"export {too_big} --to megatron", 1),
        ("frobnicate", 2), ("plan --frobnicate", 2), ("plan absent.yaml", 2), ("show absent", 2),
        (f"plan {TRAIN} --devices many", 2), (f"plan {job} >/dev/full", 3),
    ]:
        release.check(f"meshplan {command}", [status])


def key_types(value: Any, path: str, found: dict[tuple[str, str], str]) -> None:
    items = (value.items() if isinstance(value, dict) else
             [("*", item) for item in value] if isinstance(value, list) else [])
    for key, item in items:
        kind = {dict: "object", list: "array", str: "string", int: "integer", float: "number",
                bool: "boolean"}.get(type(item), "any")
        if found.get((path, key), "any") == "any" or kind == "number":
            found[path, key] = kind
        if key not in MAPS:
            key_types(item, f"{path}.{key}", found)


def freeze_keys(release: Release) -> None:
    """Each job makes its optional sections appear by a wide margin, so that a refit keeps them."""
    job = f"{TRAIN} --devices 16"
    too_big = job.replace("llama3-8b", "llama3-405b")
    sides = f"{TRAIN} --devices 16 {PINNED} --with price=2 --cluster dgx-b200 --with price=4"
    for command, status, has_csv in [
        (f"plan {job.replace('batch 64', 'batch 16')} --tp 1 --cp 1 --pp 8 --chunks 1 --zero 1"
         f" --offload optimizer --top 1 {RUN}", 0, True),
        ("eval examples/experts.yaml --ep 8 --pp 2 --chunks 2 --recompute full --versus-best"
         " --measured-step 60", 0, True),
        ("eval examples/torus.yaml --tp 2 --cp 1 --pp 1", 0, False),
        (f"plan {too_big}", 1, False),
        (f"plan {SERVE} --devices 16 --top 1 --price 2", 0, True),
        (f"plan {SERVE} --devices 16 --top 1 --disaggregated", 0, True),
        (f"sweep {TRAIN} --pp 1 --cp 1 --over devices=1,8,16 --top 2", 0, True),
        (f"sweep {SERVE} --devices 8 --over concurrency=8,16", 0, True),
        (f"compare {sides} --equal price", 0, True),
        ("place --model llama3-8b --cluster aws-p5 --devices 40 --sequence 1024 --global-batch 20"
         f" {PINNED} --topology examples/parts/topology.conf --nodes 'gpu[01-03,05,07]'", 0, True),
        ("collective all_reduce --cluster dgx-h100 --devices 16 --bytes 1GiB", 0, True),
        ("list", 0, True),
    ]:
        command = "meshplan " + command
        types: dict[tuple[str, str], str] = {}
        key_types(release.report(command + JSON, [status]), "", types)
        keys: dict[str, list[str]] = {}
        for (path, key), kind in types.items():
            keys.setdefault(f"{path} {kind}", []).append(key)
        release.check(command + JSON, [status], states={"format": 1},
                      keys={place: " ".join(names) for place, names in keys.items()})
        if has_csv:
            header = release.run(command + " --format csv").splitlines()[0]
            release.check(command + " --format csv", columns=header.split(","))


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    release = Release(sys.argv[1], sys.argv[2])
    (release.folder / "checks").mkdir(parents=True)
    shutil.copytree(ROOT / "docs/examples", release.folder / "examples")
    for freeze in (freeze_reports, freeze_calibrated, freeze_imported, freeze_shown,
                   freeze_examples, freeze_commands, freeze_keys):
        release.group = freeze.__name__.removeprefix("freeze_")
        freeze(release)


if __name__ == "__main__":
    main()
