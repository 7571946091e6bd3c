"""Refits every constant that a preset marks `# fitted`, rewrites the presets and the plot, and
prints the figures of docs/accuracy.md: fit.py LIBMESHPLAN MEASURED_FOLDER [serving]

Every search starts from the priors, so the result does not depend on what the presets held."""

import sys
from collections import Counter
from itertools import combinations
from operator import itemgetter
from pathlib import Path
from statistics import median
from types import ModuleType
from typing import Any, Sequence

import numpy as np

import benchmarks
from constants import Constant, read_constants, round_constants, write_constants
from plot import scatter
from pricer import Pricer
from runs import Runs
from scoring import load_score

Row = dict[str, Any]

PLOT = Path(__file__).resolve().parents[2] / "docs" / "accuracy.svg"
COVERAGE = 0.8
SPREAD_FAMILIES = {"megatron.spread": "gpu-dense", "megatron.spread_with_experts": "gpu-moe",
                   "maxtext.spread": "tpu"}
GAPS = (0, 0.02, 0.05, 0.1, 0.2, np.inf)


def spread_of(rows: Sequence[Row]) -> float:
    """The factor within which COVERAGE of the runs lie, with every set weighing the same."""
    sizes = Counter(row["set"] for row in rows)
    errors = sorted((abs(np.log(row["measured"] / row["predicted"])), 1 / sizes[row["set"]])
                    for row in rows)
    shares = np.cumsum([weight for _, weight in errors]) / len(sizes)
    return float(np.exp(np.interp(COVERAGE, shares, [error for error, _ in errors])))


def fit_spreads(constants: Sequence[Constant], left_out: Sequence[Row]) -> None:
    for constant in constants:
        family = SPREAD_FAMILIES[str(constant)]
        constant.set(spread_of([row for row in left_out
                                if row["family"] == family and row["measured"]]))
        print(f"{constant}: {constant.value:.2f}")


def print_figures(score: ModuleType, fitted: list[Row], left_out: list[Row]) -> None:
    print(f"\n{'':28}{'fitted':>8}{'left out':>10}")
    both = [score.time_figures(rows) | score.training_figures(rows) for rows in (fitted, left_out)]
    for name in both[0]:
        if name != "inside the range":  # score.py has it, once the program is rebuilt
            print(f"{name:28}{both[0][name]:8.1%}{both[1][name]:10.1%}")
    print_sets(score, fitted, left_out)


def print_sets(score: ModuleType, fitted: list[Row], left_out: list[Row]) -> None:
    print()
    for name in dict.fromkeys(row["set"] for row in fitted):
        own = [[row for row in rows if row["set"] == name and row["measured"]]
               for rows in (fitted, left_out)]
        errors = [median(map(score.error, rows)) for rows in own]
        print(f"{name:22}{len(own[0]):6}{errors[0]:8.1%}{errors[1]:10.1%}")
    print("\nthe worst runs")
    timed = [row for row in fitted if row["measured"]]
    for row in sorted(timed, key=score.error, reverse=True)[:12]:
        print(f"  {row['id']}: {row['predicted'] / row['measured'] - 1:+.0%}")


def print_closeness(score: ModuleType, rows: Sequence[Row]) -> None:
    """How often the layout predicted to be faster really is, by the predicted gap."""
    sweeps = score.grouped((row for row in rows if row["measured"]), *score.SWEEP_KEYS).values()
    pairs = [(b["predicted"] / a["predicted"] - 1, a["measured"] < b["measured"])
             for sweep in sweeps if len(sweep) >= score.SMALLEST_SWEEP
             for a, b in combinations(sorted(sweep, key=itemgetter("predicted")), 2)]
    print("\nleft-out pairs in the right order, by predicted gap")
    for low, high in zip(GAPS, GAPS[1:]):
        right = [is_right for gap, is_right in pairs if low < gap <= high]
        print(f"  {low:.0%} to {high:.0%}: {np.mean(right):.0%} of {len(right)}")


def fit_serving(library: Path, folder: Path) -> None:
    """The engines' constants, on the kernels and links as the library was built with them."""
    score = load_score(folder)
    pricer = Pricer(library)
    runs = Runs(pricer, score, folder, "serving")
    constants = [constant for constant in read_constants(pricer) if constant.section == "engine"]
    tuned = [constant for constant in constants if constant.data == "serving"]
    runs.fit(tuned)
    round_constants(tuned)
    fitted = runs.predict()
    left_out = runs.predict_left_out(tuned)
    for constant in constants:
        if constant not in tuned:
            constant.set(spread_of(left_out))
        print(f"{constant}: {constant.value:.3g}")
    write_constants(constants)
    errors = [score.time_figures(rows)["error all"] for rows in (fitted, left_out)]
    print(f"\n{'':28}{'fitted':>8}{'left out':>10}\n{'error':28}{errors[0]:8.1%}{errors[1]:10.1%}")
    print_sets(score, fitted, left_out)


def fit_training(library: Path, folder: Path) -> None:
    score = load_score(folder)
    pricer = Pricer(library)
    timings = {"accelerators": benchmarks.kernel_timings(pricer, score, folder),
               "links": benchmarks.link_timings(pricer, score, folder)}
    runs = Runs(pricer, score, folder, "training")
    constants = [constant for constant in read_constants(pricer) if constant.section != "engine"]

    def fitted_to(data: str) -> list[Constant]:
        return [constant for constant in constants if constant.data == data]

    print("constants by what they are fitted to:", dict(Counter(c.data for c in constants)))
    for constant in constants:
        constant.set(constant.prior)
    for data, own in timings.items():
        extras = benchmarks.EXTRAS if data == "accelerators" else []
        errors = benchmarks.fit_timings(fitted_to(data), own, extras)
        round_constants(fitted_to(data))
        for kind, (count, error) in errors.items():
            print(f"{kind}: {count} timings, median error {error:.1%}", flush=True)
    runs.fit(fitted_to("runs"))
    round_constants(fitted_to("runs"))
    fitted = runs.predict()
    left_out = runs.predict_left_out(fitted_to("runs"))
    fit_spreads(fitted_to("left-out runs"), left_out)
    write_constants(constants)
    PLOT.write_text(scatter({"Fitted to all sets": fitted, "Each set left out": left_out}))
    print_figures(score, fitted, left_out)
    print_closeness(score, left_out)


if __name__ == "__main__":
    (fit_serving if sys.argv[3:] == ["serving"] else fit_training)(*map(Path, sys.argv[1:3]))
