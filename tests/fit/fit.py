"""Refits the constants that the presets mark `# fitted`, rewrites the presets, and prints the
figures of docs/accuracy.md other than training's: fit.py LIBMESHPLAN MEASURED_FOLDER PART

Each part is fitted on top of the earlier ones, as the library was built with them. Every search
starts from the priors, so the result does not depend on what the presets held."""

import sys
from functools import partial
from pathlib import Path
from typing import Callable

from benchmarks import fit_benchmarks
from constants import read_constants, round_constants, write_constants
from mixers import fit_mixers
from pricer import Pricer
from printing import print_figures, print_sets
from prior import fit_prior, run_sets, write_prior
from scoring import load_score
from serving import ServingRuns, serving_figures, spreads as serving_spreads
from training import TrainingRuns

SEE_FIGURES = "./dev accuracy --converge gives the errors with these presets, and redraws the plot"


def fit_serving(library: Path, folder: Path) -> None:
    score = load_score(folder)
    pricer = Pricer(library)
    runs = ServingRuns(pricer, score, folder)
    constants = [constant for constant in read_constants(pricer) if constant.section == "engine"]
    tuned = [constant for constant in constants if constant.data == "serving"]
    runs.fit(tuned)
    round_constants(tuned)
    found = serving_spreads(runs.predict_left_out(tuned))
    for constant in constants:
        constant.set(found.get(constant.key, constant.value))
    round_constants(constants)
    write_constants(constants)
    fitted, left_out = runs.predict(), runs.predict_left_out(tuned)  # with their ranges
    for constant in constants:
        print(f"{constant!s:40}{constant.prior:10.3g}{constant.value:10.3g}")
    print_figures("serving", serving_figures(score, fitted), serving_figures(score, left_out))
    print_sets(score, fitted, left_out)


def fit_training(library: Path, folder: Path) -> None:
    score = load_score(folder)
    pricer = Pricer(library)
    runs = TrainingRuns(pricer, score, folder)
    constants = read_constants(pricer)
    mechanisms = [constant for constant in constants if constant.data == "runs"]
    spreads = [constant for constant in constants if constant.data == "teams"]
    runs.fit(mechanisms)
    round_constants(mechanisms)
    found = runs.spreads(runs.predict_left_out(mechanisms))
    for constant in spreads:
        constant.set(found[constant.key])
    round_constants(spreads)
    write_constants(mechanisms + spreads)
    print(f"{'constant':40}{'prior':>10}{'fitted':>10}{'teams':>7}")
    for constant, teams in zip(mechanisms, runs.teams_behind()):
        print(f"{constant!s:40}{constant.prior:10.3g}{constant.value:10.3g}{teams:7}")
    print(SEE_FIGURES)


def fit_learning(library: Path, folder: Path) -> None:
    score = load_score(folder)
    pricer = Pricer(library)
    runs = TrainingRuns(pricer, score, folder)
    mechanisms = [constant for constant in read_constants(pricer) if constant.data == "runs"]
    runs.fit(mechanisms)
    rows = runs.predict_left_out(mechanisms, quirks=True)
    write_prior(fit_prior(run_sets(rows, runs.deviations)))
    print(SEE_FIGURES)


PARTS: dict[str, Callable[[Path, Path], None]] = {
    "benchmarks": partial(fit_benchmarks, leave_out=False),
    "benchmarks-left-out": partial(fit_benchmarks, leave_out=True),
    "mixers": fit_mixers,
    "training": fit_training,
    "prior": fit_learning,
    "serving": fit_serving,
}

if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[3] not in PARTS:
        raise SystemExit(f"expected one of: {', '.join(PARTS)}")
    PARTS[sys.argv[3]](Path(sys.argv[1]), Path(sys.argv[2]))
