"""Chooses tiny jobs that cover every pair of choices that a profile allows, and exports them."""

import dataclasses
import itertools
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Job = dict[str, Any]
Choices = dict[str, dict[str, Job]]  # for each factor, what each of its values lays over the job

SHARDINGS: dict[str, Job] = {
    "ddp": {"layout": {"dp": 2, "zero": 0}},
    "zero1": {"layout": {"dp": 2, "zero": 1, "shard": 2}},
    "zero2": {"layout": {"dp": 2, "zero": 2, "shard": 2}},
    "zero3": {"layout": {"dp": 2, "zero": 3, "shard": 2}},
    "hybrid": {"layout": {"dp": 4, "zero": 3, "shard": 2}}}
SCHEDULES = ("gpipe", "1f1b", "interleaved", "zero_bubble", "zero_bubble_v", "dualpipe",
             "dualpipe_v")
CHOICES: Choices = {
    "schedule": {"unpiped": {}, **{
        name: {"layout": {"pp": 2, "schedule": name,
                          "chunks": 1 if name in ("gpipe", "1f1b", "dualpipe") else 2}}
        for name in SCHEDULES}},
    "sharding": SHARDINGS,
    "recompute": {name: {"layout": {"recompute": name}} for name in ("none", "selective", "full")},
    "cp": {"whole": {}, **{name: {"layout": {"cp": 2, "cp_mode": name}}
                           for name in ("ring", "all_gather", "all_to_all")}},
    "compile": {"eager": {"software": {"compile": False}},
                "compiled": {"software": {"compile": True}}}}
MODEL = {"layers": 4, "hidden": 64, "heads": 4, "kv_heads": 2, "head_dim": 16, "ffn": 128,
         "vocab": 256}
EXPERTS = {"experts": 4, "top_k": 2, "expert_ffn": 32}
STEPS = 2
MICRO_BATCHES = 4  # that DualPipeV needs on two ranks


@dataclasses.dataclass
class Case:
    name: str
    report: Any  # of `plan`

    @property
    def job(self) -> Any:
        return self.report["job"]

    @property
    def layout(self) -> Any:
        return self.report["plans"][0]["layout"]

    @property
    def ranks(self) -> int:
        return int(self.job["devices"])


def merged(*layers: Job) -> Job:
    whole: Job = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, dict) and isinstance(whole.get(key), dict)
            whole[key] = merged(whole[key], value) if both else value
    return whole


def tiny_job(profile: str, *layers: Job) -> Job:
    """cp shards the weights with dp, so it takes the place of half of dp where it can."""
    job = merged({"model": MODEL, "cluster": "dgx-h100", "software": {"base": profile},
                  "layout": {"tp": 1, "cp": 1, "pp": 1, "dp": 1, "micro_batch": 1}}, *layers)
    layout = job["layout"]
    if layout["cp"] > 1 and layout["dp"] > 1:
        layout["dp"] //= 2
    micro_batches = MICRO_BATCHES if layout["pp"] > 1 else 2
    batch = {"sequence": 256 if layout["cp"] > 1 else 32,
             "global_batch": layout["dp"] * layout["micro_batch"] * micro_batches}
    devices = layout["tp"] * layout["cp"] * layout["pp"] * layout["dp"]
    return merged({"training": batch, "devices": devices}, job)


def meshplan(*arguments: str, text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.argv[1], *arguments], input=text, capture_output=True, text=True)


def planned(name: str, job: Job) -> Case | None:
    """None if the profile refuses the job, or does without a part of it."""
    done = meshplan("plan", "-", "--top", "1", "--format", "json", text=json.dumps(job))
    refused = done.returncode != 0 or "plans do without" in done.stderr
    return None if refused else Case(name, json.loads(done.stdout))


def pairwise(profile: str) -> list[Case]:
    """Greedily takes the case with the most pairs that are still open, for what it costs."""
    allowed = {}
    for names in itertools.product(*CHOICES.values()):
        layers = (values[name] for values, name in zip(CHOICES.values(), names))
        case = planned("-".join(names), tiny_job(profile, *layers))
        if case:
            allowed[names] = case
    pairs = {names: set(itertools.combinations(names, 2)) for names in allowed}
    left = set().union(*pairs.values())
    chosen = []
    while left:
        best = max(allowed, key=lambda names: len(pairs[names] & left) / math.sqrt(
            (2 + allowed[names].ranks) * (3 if "compiled" in names else 1)))
        chosen.append(allowed[best])
        left -= pairs[best]
    return chosen


def named_cases(profile: str, jobs: dict[str, list[Job]]) -> list[Case]:
    cases = []
    for name, layers in jobs.items():
        job = tiny_job(profile, *layers)
        case = planned(name, job)
        if not case:
            sys.exit(f"{name} has no plan: {meshplan('plan', '-', text=json.dumps(job)).stderr}")
        cases.append(case)
    return cases


def export(case: Case, target: str) -> str:
    done = meshplan("export", "-", "--to", target, text=json.dumps(case.report))
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return done.stdout


def started_by(script: str, launcher: str, folder: Path, **variables: str) -> tuple[
        list[str], dict[str, str]]:
    """Runs the script up to its launcher, and returns that one's arguments and environment."""
    (folder / "script.sh").write_text(script)
    (folder / "bin").mkdir()
    (folder / "bin" / launcher).write_text(
        '#!/bin/bash\nprintf "%s\\0" "$@" >arguments\nenv -0 >environment\n')
    (folder / "bin" / launcher).chmod(0o755)
    path = f"{folder}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
    with (folder / "launch.log").open("w") as log:
        subprocess.run(["bash", "script.sh"], cwd=folder, check=True, stderr=log,
                       env=os.environ | variables | {"PATH": path, "TMPDIR": str(folder)})
    entries = (folder / "environment").read_text().split("\0")[:-1]
    return ((folder / "arguments").read_text().split("\0")[:-1],
            dict(entry.split("=", 1) for entry in entries))


def check_tune(case: Case, folder: Path) -> str:
    """`tune` must find the plan and a step time in all that the script and its ranks printed."""
    done = meshplan("tune", "-", "--top", "1", "--format", "json", "--time-limit", "0",
                    text="".join(log.read_text() for log in sorted(folder.glob("*.log"))))
    run = json.loads(done.stdout)["runs"][0] if done.returncode == 0 else {}
    matched = run.get("layout") == case.report["plans"][0]["layout"] and "differ" not in done.stderr
    return "" if matched and run["step_s"] else f"    tune read {run}: {done.stderr}"


def check_all(title: str, cases: list[Case], step: Callable[[Case, Path], str]) -> bool:
    """`step` returns what went wrong. Words after the program's path choose among the cases."""
    failures = 0
    cases = [case for case in cases if any(word in case.name for word in sys.argv[2:] or [""])]
    for case in cases:
        start_s = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            fault = step(case, Path(folder))
        print(f"{'FAIL' if fault else 'ok  '} {title} {case.name}: {case.ranks} ranks, "
              f"{time.monotonic() - start_s:.0f} s{fault and chr(10) + fault}", flush=True)
        failures += bool(fault)
    print(f"{title}: {len(cases) - failures} of {len(cases)} exports took real steps")
    return failures == 0
