"""Times plain loops of meshplan.evaluate() over pinned layouts."""

import importlib
import itertools
import shutil
import statistics
import sys
import time
import warnings
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, Optional

PACKAGE = Path(__file__).resolve().parents[2] / "planner/python/meshplan"
COLUMNS = ["Case", "Target", "Layouts a second", "A CPU-second"]
LOOP_S = 0.5

Job = dict[str, Any]


class Loop(NamedTuple):
    name: str
    target_per_s: Optional[int]
    jobs: list[Job]
    read: Callable[[Any], Any] = lambda report: report.plans[0].step_s


def import_package(library: Path, folder: Path) -> Any:
    """The package as it is installed, with this build of the library."""
    native = shutil.copytree(PACKAGE, folder / "meshplan") / "native"
    native.mkdir()
    shutil.copy(library, native)
    sys.path.insert(0, str(folder))
    return importlib.import_module("meshplan")


def list_loops(meshplan: Any) -> list[Loop]:
    job: Job = {"model": "llama3-70b", "cluster": "dgx-h100", "devices": 1024,
                "training": {"sequence": 8192, "global_batch": 512}}
    layouts = [{"tp": tp, "cp": 1, "pp": pp, "micro_batch": micro_batch, "recompute": recompute,
                "dp": 1024 // (tp * pp), "zero": 1, "shard": 1024 // (tp * pp), "chunks": 1,
                "schedule": "1f1b", "sequence_parallel": True, "order": ["tp", "cp", "dp", "pp"]}
               for tp, pp, micro_batch, recompute
               in itertools.product((2, 4, 8), (2, 4, 8, 16), (1, 2), ("none", "full"))]
    every: list[Job] = [{**job, "layout": layout} for layout in layouts]
    fitting = [one for one in every if meshplan.evaluate(one).fits]
    partly = [{**job, "layout": {key: layout[key] for key in ("tp", "cp", "pp", "micro_batch")}}
              for layout in layouts[::2]]
    new_models = [{**one, "model": {"base": "llama3-70b", "vocab": 128256 - 1024 * index}}
                  for index, one in enumerate(fitting)]
    return [
        Loop(f"Python, `step_s` of {len(fitting)} pinned layouts of Llama 3 70B on 1,024 H100",
             3000, fitting),
        Loop(f"Python, the same with {len(every) - len(fitting)} more that overflow", None, every),
        Loop("Python, another model each time", None, new_models),
        Loop("Python, each plan's whole JSON", None, fitting, lambda one: one.plans[0].to_dict()),
        Loop("Python, only tp, cp, pp and the micro-batch pinned", None, partly),
    ]


def time_loop(meshplan: Any, loop: Loop) -> tuple[float, float]:
    """Layouts in a second of the clock, and of the CPU."""
    count, start_s, start_cpu_s = 0, time.perf_counter(), time.process_time()
    while time.perf_counter() < start_s + LOOP_S:
        for job in loop.jobs:
            loop.read(meshplan.evaluate(job))
        count += len(loop.jobs)
    return count / (time.perf_counter() - start_s), count / (time.process_time() - start_cpu_s)


def measure_loops(library: Path, folder: Path, runs: int) -> Iterator[tuple[list[str], bool]]:
    """Each loop's row, and whether it met its target."""
    meshplan = import_package(library, folder)
    warnings.simplefilter("ignore", meshplan.PlanWarning)
    for loop in list_loops(meshplan):
        rates = [time_loop(meshplan, loop) for _ in range(runs)]
        per_s, per_cpu_s = (statistics.median(column) for column in zip(*rates))
        met = per_s >= (loop.target_per_s or 0)
        yield [loop.name + ("" if met else " (**missed**)"),
               f"{loop.target_per_s:,}" if loop.target_per_s else "",
               f"{round(per_s, -1):,.0f}", f"{round(per_cpu_s, -1):,.0f}"], met
