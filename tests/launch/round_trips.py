"""Exports every listed plan of seeded jobs from the saved report, and imports it again.

usage: round_trips.py MESHPLAN [SEED...]

The export must state the listed step time. The import must give the listed layout, parameters, step
time and peak, unless the export warned that the framework does not run what was priced.
"""

import concurrent.futures
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from random_jobs import Keys, random_job

SEEDS = int(150 * float(os.environ.get("MESHPLAN_TEST_SCALE", 1)))
TARGETS = {"megatron": "megatron", "torchtitan": "torchtitan", "deepspeed": "deepspeed",
           "accelerate": "accelerate", "accelerate-deepspeed": "accelerate", "maxtext": "maxtext",
           "jax": "jax", "megatron-fork": "slurm", "generic": "jax"}
NO_IMPORT = ("jax", "slurm")  # they hold only a mesh, or only an allocation
PROFILES = [*TARGETS, "megatron", "torchtitan", "torchtitan", "maxtext", "maxtext"]
SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "min": 60}
DEGREES = ("tp", "cp", "pp", "dp", "ep", "etp", "shard", "micro_batch", "recompute", "stage_layers")


def meshplan(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.argv[1], *arguments], capture_output=True, text=True, timeout=60)


def succeeded(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    done = meshplan(*arguments)
    assert done.returncode == 0, f"{arguments[0]}: {done.stderr.strip()}"
    return done


def check_import(target: str, script: Path, report: Keys, listed: Keys, exact: bool) -> None:
    job = script.with_suffix(".yaml")
    warnings = succeeded("import", "--from", target, script, "-o", job).stderr.splitlines()
    assert all(line.startswith("warning: Ignored") for line in warnings), warnings
    done = meshplan("eval", job, "--format", "json")
    assert done.returncode == 0 or (done.returncode == 1 and not exact), f"eval: {done.stderr}"
    again = json.loads(done.stdout)
    plan = again["plans"][0]
    for key in DEGREES:
        assert plan["layout"].get(key) == listed["layout"].get(key), f"{key} differs"
    for key in ("devices", "global_batch"):
        assert plan[key] == listed[key], f"{key} differs"
    assert again["software"] == report["software"], "the profile differs"
    ratios = {"parameters": again["model"]["parameters"] / report["model"]["parameters"],
              "step": plan["step_s"] / listed["step_s"],
              "peak": plan["memory"]["peak_bytes"] / listed["memory"]["peak_bytes"]}
    # An export is silent on a switch that the job names and it must do without, if that saves under
    # 1%. Nor can it give a zero stage where only experts have a second copy.
    named = report["job"]["software"]
    unsaid = (any(named.get(key) for key in ("cuda_graphs", "ep_overlap", "tp_overlap")) or
              (listed["layout"]["shard"] == 1 and listed["layout"]["zero"] > 0))
    tolerance = 0.01 if unsaid else 1e-6
    for name, ratio in ratios.items():
        assert abs(ratio - 1) < tolerance or not (exact or name == "parameters"), (
            f"imported again, the {name} is {ratio:.4f} times the listed")


def check_plan(target: str, saved: Path, report: Keys, listed: Keys) -> bool:
    """Returns whether the export was without a warning that the run would differ."""
    script = saved.with_name("script")
    done = succeeded("export", saved, "--rank", str(listed["rank"]), "--to", target, "-o", script)
    number, unit = re.findall(r"Predicted step time: ([\d.]+) (\w+)", script.read_text())[0]
    assert abs(float(number) * SECONDS[unit] / listed["step_s"] - 1) < 0.0051, (
        f"the export states {number} {unit}, and the report {listed['step_s']:.4g} s")
    exact = "the estimate assumes" not in done.stderr
    if target not in NO_IMPORT:
        check_import(target, script, report, listed, exact)
    return exact


def check_seed(seed: int) -> Counter[str]:
    profile = PROFILES[seed % len(PROFILES)]
    job = random_job(seed, profile)
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        path, saved = Path(folder, "job.json"), Path(folder, "report.json")
        path.write_text(json.dumps(job))
        status = meshplan("plan", path, "--format", "json", "-o", saved).returncode
        if status in (1, 2):
            return counts
        report = json.loads(saved.read_text())
        counts.update(["jobs", profile])
        for listed in report["plans"]:
            try:
                counts["warned"] += not check_plan(TARGETS[profile], saved, report, listed)
                counts["plans"] += 1
            except AssertionError as error:
                print(f"FAIL seed {seed}, {profile}, rank {listed['rank']}: {error!s:.400}\n"
                      f"    {json.dumps(job)}", flush=True)
                return counts + Counter(failed=1)
    return counts


def main() -> bool:
    seeds = [int(word) for word in sys.argv[2:]]
    with concurrent.futures.ProcessPoolExecutor(os.cpu_count()) as pool:
        counts = sum(pool.map(check_seed, seeds or range(SEEDS)), Counter[str]())
    print(f"{counts['plans']} plans of {counts['jobs']} jobs were exported as listed, "
          f"{counts['warned']} with a warning that the run differs; {counts['failed']} jobs failed")
    print("jobs: " + ", ".join(f"{name} {counts[name]}" for name in TARGETS))
    return not counts["failed"] and (bool(seeds) or counts["jobs"] >= SEEDS / 2)


if __name__ == "__main__":
    sys.exit(not main())
