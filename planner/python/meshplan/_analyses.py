"""A function for each command."""

from __future__ import annotations

import datetime
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Optional, Union

from ._answers import USUAL, WITH_BEST, Answer, answer_in_text
from ._errors import InputError
from ._reports import Calibration, Evaluation, PlanReport, Report, TuneReport
from ._request import Request, mapping
from ._values import Job, PathLike, axis_text, flag_text, is_file_text, several

Settings = Optional[Mapping[str, Any]]
Seconds = Union[float, str, datetime.timedelta, None]
Paths = Union[PathLike, Iterable[PathLike], None]
Cluster = Union[PathLike, Mapping[str, Any], Calibration]
Listed = Union[PathLike, Mapping[str, Any], Iterable[Mapping[str, Any]], None]


def plan(job: Job, *, top: int | None = None, settings: Settings = None, runs: Listed = None,
         time_limit: Seconds = None, solver: str | None = None) -> PlanReport:
    """Ranks the layouts that fit, and recommends one.

    If none fits, `plans` is empty, `fits` is false, and `reason` and `advice` say why and what
    would. That is an answer, so nothing is raised.

    Args:
        job: a mapping with a job file's keys, such a file's path or text, or an earlier report.
        top: how many plans to list; 10 by default.
        settings: values to lay over the job, by dotted key: `{"layout.tp": 8}`.
        runs: measured runs to learn from first, as for `tune`.
        time_limit: seconds after which to give the best so far, unproved.
        solver: "glpk"; or "enumerate" or "exhaustive", to check it.

    Raises:
        InputError: the job or an argument cannot be used.
    """
    request = Request("plan", job, settings).add(top=top, time_limit=time_limit, solver=solver)
    return PlanReport(Answer(request.add_list("runs", runs)).start(USUAL))


def evaluate(job: Job, *, settings: Settings = None, measured_step: Seconds = None,
             trace: PathLike | None = None, versus_best: bool = False, runs: Listed = None,
             time_limit: Seconds = None, solver: str | None = None) -> PlanReport:
    """Prices the layout that the job pins, as `plans[0]`, even if it does not fit.

    What the job leaves open is chosen. The parts of the report that search other layouts, such as
    `changes`, are worked out when they are first read, so a loop over many layouts is fast.

    Args:
        measured_step: what a step really takes; the report shows what could explain the gap.
        trace: a PyTorch profiler's trace, to set beside the estimate.
        versus_best: adds `best`, the best layout without the pins.

    The other arguments are as for `plan`.
    """
    request = Request("eval", job, settings).add_list("runs", runs)
    request.add(measured_step=measured_step, trace=trace, time_limit=time_limit, solver=solver)
    parts = WITH_BEST if versus_best else USUAL
    # These would be slow to repeat, or would not give the same answer again.
    all_at_once = versus_best or not (time_limit is None and trace is None and runs is None)
    answer = Answer(request)
    return Evaluation(answer.start(parts) if all_at_once else answer.start_with_figures(), parts)


def sweep(job: Job, over: Mapping[str, Any], *, scaling: str | None = None, top: int | None = None,
          threads: int | None = None, settings: Settings = None, runs: Listed = None,
          time_limit: Seconds = None, solver: str | None = None) -> Report:
    """Finds the best plan at each point of a grid. Each of `points` has a `plan` or a `reason`.

    Args:
        over: up to five job keys, each with its values: `{"devices": [64, 128]}`. A key may be
            dotted or short, as "leaf.bandwidth" is, and the values may be a range in text, as
            "100..800Gb/s" is. There may be 1,024 points.
        scaling: over devices, "strong" keeps the batch and "weak" grows it with them.
        top: plans for each point; 1 by default.
        threads: points to plan at once; by default one for each core.

    The other arguments are as for `plan`.
    """
    request = Request("sweep", job, settings).add_list("runs", runs)
    for key, values in mapping(over, "over").items():
        if not isinstance(values, str):
            values = [request.as_file(key, value) for value in several(values)]
        request.add(over=axis_text(key, values))
    request.add(scaling=scaling, top=top, threads=threads, time_limit=time_limit, solver=solver)
    return Report(Answer(request).start(USUAL))


def compare(job: Job, clusters: Iterable[Cluster], *,
            equal: str | None = None, top: int | None = None, threads: int | None = None,
            settings: Settings = None, runs: Listed = None, time_limit: Seconds = None,
            solver: str | None = None) -> Report:
    """Finds the best plan on each cluster, as `points`, and gives a `verdict`.

    Args:
        clusters: two to eight, each as in a job. One with settings of its own is a mapping that
            has the key "cluster": `{"cluster": "tpu-v5p", "precision": "int8"}`.
        equal: what the sides have alike: "devices", the default, "flops" or "price".

    The other arguments are as for `sweep`.
    """
    request = Request("compare", job, settings).add_list("runs", runs)
    for side in several(clusters):
        own = dict(side) if isinstance(side, Mapping) and "cluster" in side else {"cluster": side}
        request.add(cluster=flag_text(request.as_file("cluster", own.pop("cluster")), "clusters"))
        request.add_each("with", _assignments(own))
    request.add(equal=equal, top=top, threads=threads, time_limit=time_limit, solver=solver)
    return Report(Answer(request).start(USUAL))


def tune(job: Job | None = None, logs: Paths = None, *, runs: Listed = None,
         candidates: Listed = None, top: int | None = None, scripts: bool | PathLike = False,
         trial_devices: int | None = None, trial_micro_batches: int | None = None,
         settings: Settings = None, time_limit: Seconds = None,
         solver: str | None = None) -> TuneReport:
    """Learns from runs, and says which layouts to try `next` and which is the `best` so far.

    Args:
        job: as for `plan`, or the first log. Without a job, it is that of the first run.
        logs: the logs or traces of runs.
        runs: a file of runs, or a list of them:
            `[{"job": {"layout": {"tp": 4}}, "step_time": "4.2 s"}, {"log": "trial.log"}]`.
        candidates: a file or a list of the only jobs that may be tried, each laid over `job`.
        top: trials to propose; 3 by default.
        scripts: gives the report's `scripts` each trial's launch script. If it is a folder and not
            just True, they are also written there.
        trial_devices, trial_micro_batches: try each layout with only so many.
    """
    files = several(logs)
    if any(isinstance(file, Mapping) for file in files):
        raise InputError("holds a mapping; expected paths, with any list of runs as runs=", "logs")
    if isinstance(job, (str, os.PathLike)) and not is_file_text(job):
        job, files = None, [job, *files]  # the library tells a job's file from a log
    folder = scripts if isinstance(scripts, (str, os.PathLike)) else None
    request = Request("tune", job, settings).add_each("file", files)
    request.add_list("runs", runs).add_list("candidates", candidates)
    request.add(top=top, scripts=folder or (os.curdir if scripts else None), time_limit=time_limit,
                trial_devices=trial_devices, trial_micro_batches=trial_micro_batches, solver=solver)
    report = TuneReport(Answer(request).start(USUAL))
    if folder:
        os.makedirs(folder, exist_ok=True)
        for name, text in report.scripts.items():
            Path(folder, name).write_text(text, encoding="utf-8")
    return report


def export(job: Job, to: str, *, rank: int | str | None = None, settings: Settings = None,
           runs: Listed = None, time_limit: Seconds = None, solver: str | None = None) -> str:
    """Returns a plan's launch script or settings.

    Args:
        job: as for `plan`. A report gives its own plans, with no new search.
        to: "megatron", "torchtitan", "accelerate", "deepspeed", "maxtext", "jax", "slurm", "vllm"
            or "sglang".
        rank: which plan, from 1, or "recommended"; the first by default.

    Raises:
        NoFitError: there is no plan that the framework can run.
    """
    request = Request("export", job, settings, keeps_files=False).add_list("runs", runs)
    request.add(to=to, rank=rank, time_limit=time_limit, solver=solver)
    return answer_in_text(request, "text")[0]


def place(job: Job, topology: PathLike, *, nodes: PathLike | Iterable[str] | None = None,
          topology_name: str | None = None, tasks_per_host: int | str | None = None,
          rank: int | str | None = None, settings: Settings = None, time_limit: Seconds = None,
          solver: str | None = None) -> Report:
    """Says which host takes which ranks. `render("hostfile")` gives the hosts in rank order.

    Args:
        topology: Slurm's topology.conf or topology.yaml, or a CSV of hosts and their switches.
        nodes: the hosts, as a list, as in "gpu[001-016]", or in a file; by default Slurm's own.
        topology_name: which of a topology.yaml's.
        tasks_per_host: lines for each host in the hostfile, or "all" for one to a device.
        rank: places just this plan of the ranking or of a report, or the "recommended" one.
    """
    if nodes is not None and not isinstance(nodes, (str, os.PathLike)):
        nodes = ",".join(flag_text(node, "nodes") for node in several(nodes))
    request = Request("place", job, settings)
    request.add(topology=topology, nodes=nodes, topology_name=topology_name, rank=rank,
                tasks_per_host=tasks_per_host, time_limit=time_limit, solver=solver)
    request.add_each("env", [f"{name}={os.environ[name]}" for name
                             in ("SLURM_JOB_NODELIST", "SLURM_NODELIST") if name in os.environ][:1])
    return Report(Answer(request).start(USUAL))


def collective(op: str, bytes: float | str, *, cluster: Cluster,
               devices: int | None = None, settings: Settings = None) -> Report:
    """Prices one collective, as `time_s`.

    Args:
        op: "all_reduce", "all_gather", "reduce_scatter", "all_to_all" or "send_recv".
        bytes: its size as nccl-tests counts it: 1048576 or "1 GiB".
    """
    request = Request("collective", {"cluster": cluster, "devices": devices}, settings)
    return Report(Answer(request.add(op=op, bytes=bytes)).start(()), ())


def calibrate(files: Paths = None, *, cluster: PathLike | Mapping[str, Any] | None = None,
              runs: Listed = None, collective: str | None = None,
              settings: Settings = None) -> Calibration:
    """Fits a cluster to measurements.

    Args:
        files: the output of nccl-tests, rccl-tests or `nvidia-smi topo -m`.
        cluster: the one to start from.
        runs: measured step times, as for `tune`.
        collective: what a log measured, if its columns do not tell.
    """
    given = {**({} if cluster is None else {"cluster": cluster}), **(settings or {})}
    if isinstance(given.get("cluster"), Calibration) or is_file_text(given.get("cluster")):
        raise InputError("is not saved; expected a file, which the result names as its base",
                         "cluster")
    request = Request("calibrate", None, given, keeps_files=False)
    request.add_each("file", files).add_list("runs", runs).add(collective=collective)
    return Calibration(*answer_in_text(request, "yaml", "text"))


def import_job(file: PathLike, framework: str, *, arguments: Iterable[str] = (),
               env: Mapping[str, Any] | None = None, settings: Settings = None) -> str:
    """Returns the job, in YAML, that a launch script, a config or a log describes. Nothing is run.

    Args:
        framework: "megatron", "torchtitan", "maxtext", "accelerate" or "deepspeed".
        arguments: the script's own.
        env: the variables that the script expects to find set.
        settings: what the file cannot say, such as `{"cluster": "dgx-h100"}`.
    """
    request = Request("import", None, settings, keeps_files=False).add(file=file)
    request.add_each("from", [framework]).add_each("argument", arguments)
    request.add_each("env", _assignments(mapping(env or {}, "env")))
    return answer_in_text(request, "yaml")[0]


def presets(kind: str | None = None) -> Report:
    """Lists the presets, as `models`, `clusters`, `software`, `accelerators` and `links`, or only
    those of one of these kinds. Each has a `name` and a `summary`."""
    return Report(Answer(Request("list").add(kind=kind)).start(()), ())


def show(name: PathLike) -> str:
    """Returns a preset, or a Hugging Face config.json or its folder, as YAML to edit."""
    return answer_in_text(Request("show", keeps_files=False).add(name=name), "yaml")[0]


def check(job: Job, *, settings: Settings = None) -> None:
    """Only reads the job: gives its warnings, and raises InputError if it cannot be used."""
    answer_in_text(Request("check", job, settings, keeps_files=False))


def _assignments(values: Mapping[str, Any]) -> list[str]:
    return [f"{key}={flag_text(values[key], key)}" for key in values]
