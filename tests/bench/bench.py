"""Times the program on a fixed set of jobs, and prints the tables of docs/speed.md in Markdown."""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Optional

import python_loops
from cases import Case, list_cases

ROOT = Path(__file__).resolve().parents[2]
MEMORY_TARGET_BYTES = 200e6
COLUMNS = ["Case", "Target", "Wall", "CPU", "Memory", "Configs", "Programs", "Enumerate",
           "Exhaustive"]


@dataclass(frozen=True)
class Run:
    wall_s: float
    cpu_s: float
    peak_bytes: int
    status: int  # negative if a signal ended it
    output: bytes
    errors: bytes


def run_once(command: list[str], cap_s: float) -> Run:
    """Kills the command after `cap_s`."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        timer = threading.Timer(cap_s, os.kill, (process.pid, signal.SIGKILL))
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            timer.cancel()
        wall_s = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(wall_s, usage.ru_utime + usage.ru_stime, peak_bytes, process.returncode,
                   output.read(), errors.read())


def show_time(seconds: float) -> str:
    return f"{seconds * 1000:.2g} ms" if seconds < 0.0995 else f"{seconds:.2f} s"


def show_target(seconds: Optional[float]) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1000:g} ms" if seconds < 0.1 else f"{seconds:g} s"


def rates(report: dict[str, Any]) -> list[float]:
    return [plan["tokens_per_s"] for plan in report["plans"]]


def against(solver: str, command: list[str], report: dict[str, Any], wall_s: float,
            cap_s: float) -> str:
    """How many times longer another solver takes. If it ends, it must agree."""
    run = run_once(command + ["--solver", solver], cap_s)
    if run.status == -signal.SIGKILL:
        return f"> {int(run.wall_s / wall_s):,}×"
    if run.status != 0:
        sys.exit(f"bench: --solver {solver} failed: {run.errors.decode()}")
    found, other = rates(report), rates(json.loads(run.output))
    if len(found) != len(other) or any(abs(a / b - 1) > 1e-6 for a, b in zip(found, other)):
        sys.exit(f"bench: --solver {solver} disagrees on {' '.join(command)}")
    ratio = run.wall_s / wall_s
    return f"{ratio:,.{0 if ratio >= 10 else 1}f}×"


def measure(case: Case, options: argparse.Namespace) -> tuple[list[str], bool]:
    """Returns the case's row, and whether it met its targets."""
    command = [options.binary, *case.arguments, "--format", "json"]
    runs = [run_once(command, 600) for _ in range(options.runs)]
    if any(run.status != case.status or (case.proved and run.output != runs[0].output)
           for run in runs):
        sys.exit(f"bench: {case.name}: exit {runs[0].status}, or the output varies\n"
                 + runs[0].errors.decode())
    report = json.loads(runs[0].output)
    search = report.get("search", {}) if case.status == 0 and case.proved else {}
    ranks = bool(search) and case.arguments[0] == "plan"
    if ranks and not search["optimal"]:
        sys.exit(f"bench: {case.name}: the ranking is not proved")
    wall_s = statistics.median(run.wall_s for run in runs)
    peak_bytes = max(run.peak_bytes for run in runs)
    met = peak_bytes <= MEMORY_TARGET_BYTES and (case.target_s is None or wall_s <= case.target_s)
    ratios = [against(solver, command, report, wall_s, max(options.cap, 25 * wall_s))
              if wanted and options.cap > 0 else ""
              for solver, wanted in (("enumerate", ranks), ("exhaustive", case.against_exhaustive))]
    return [
        case.name + ("" if met else " (**missed**)"),
        show_target(case.target_s),
        show_time(wall_s),
        show_time(statistics.median(run.cpu_s for run in runs)),
        f"{peak_bytes / 1e6:.0f} MB",
        *(f"{search[key]:,}" if key in search else "" for key in ("candidates", "programs")),
        *ratios,
    ], met


def print_table(columns: list[str], rows: Iterable[tuple[list[str], bool]]) -> bool:
    """Returns whether every row met its targets."""
    print("| " + " | ".join(columns) + " |\n|---|" + "--:|" * (len(columns) - 1))
    all_met = True
    for row, met in rows:
        print("| " + " | ".join(row) + " |", flush=True)
        all_met &= met
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the meshplan program, with the library beside it")
    parser.add_argument("--only", default="", metavar="TEXT",
                        help="cases with this in their name; or python or page, for their tables")
    parser.add_argument("--runs", type=int, default=5, help="runs to take the median of (5)")
    parser.add_argument("--cap", type=float, default=15, metavar="SECONDS",
                        help="stop each other solver then, or at 25 times the usual "
                        "search's time if that is later; 0 skips them (15)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cases = [c for c in list_cases(Path(folder)) if options.only.lower() in c.name.lower()]
        loops = options.only.lower() in ("", "python")
        page = options.only.lower() in ("", "page")
        if not (cases or loops or page) or options.runs < 1:
            parser.error("there is nothing to run")
        met = not cases or print_table(COLUMNS, (measure(case, options) for case in cases))
        if loops:
            library = Path(options.binary).with_name("libmeshplan.so")
            print(end="\n" if cases else "")
            met &= print_table(python_loops.COLUMNS,
                               python_loops.measure_loops(library, Path(folder), options.runs))
    if page:
        print(end="\n" if cases else "", flush=True)
        subprocess.run([ROOT / "dev", "web"], check=True)
        met &= subprocess.call([sys.executable, "-B", ROOT / "tests/browser/timing.py",
                                ROOT / "build/web/index.html", str(options.runs)]) == 0
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
