"""Fails if the program's accuracy has fallen back: guard.py BUILD_FOLDER MEASURED_FOLDER

Its left-out fits of training are the quick ones, so their figures are optimistic. With --converge,
it gives the published figures instead, and checks no limit."""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any

from constants import read_constants
from converged import report_converged
from free_search import free_figures, plan_freely
from learning import replay_figures
from mixers import mixer_figures
from pricer import Pricer
from scoring import TABLES, load_score
from serving import ServingRuns, serving_figures
from training import TrainingRuns, figures

Figures = dict[str, dict[str, float]]

# The range that each figure must stay in. Most leave about a point above today's figure.
LIMITS: dict[str, dict[str, tuple[float, float]]] = {
    "first, fitted": {
        "refused": (0, 0),
        "error gpu-dense": (0, 0.08),
        "error gpu-moe": (0, 0.11),
        "error tpu": (0, 0.07),
        "regret mean": (0, 0.025),
        "regret worst": (0, 0.15),
        "pairs in order": (0.86, 1),
        "ran, called too big": (0, 0.05),
        "overflowed, called fitting": (0, 0),
        "memory error tensors": (0, 0.025),
        "memory error reserved": (0, 0.18),
    },
    "field, fitted": {"refused": (0, 0), "settings left out": (0, 0)},
    "first, left out": {
        "error gpu-dense": (0, 0.11),
        "error gpu-moe": (0, 0.115),
        "error tpu": (0, 0.08),
        "inside the range": (0.75, 0.95),
    },
    "field, left out": {
        "error gpu-dense": (0, 0.125),
        "error gpu-moe": (0, 0.195),
        "error tpu": (0, 0.15),
        "error gpu-lora": (0, 0.1),
        "median bias over teams": (-0.04, 0.04),
        "regret mean": (0, 0.03),
        "regret worst": (0, 0.15),
        "ran, called too big": (0, 0.065),
        "overflowed, called fitting": (0, 0.08),
        "memory error tensors": (0, 0.125),
        "memory error reserved": (0, 0.135),
        "inside the range": (0.75, 0.88),
    },
    "field, learning": {
        "error after three runs": (0, 0.08),
        "inside the range": (0.75, 0.88),
        "regret mean": (0, 0.05),
        "regret worst": (0, 0.125),
    },
    "constants": {"on a limit": (0, 0), "resting on one team": (0, 0)},
    "free search": {
        "median claim": (0, 0.08),
        "median claim over measured": (0, 0.12),
        "claim of the top tenth": (0, 0.3),
        "winners with many chunks": (0, 0.3),
    },
    "mixers": {"error, usual kernels": (0, 0.15), "error, all": (0, 0.15)},
    "serving, fitted": {"refused": (0, 0), "error, first table": (0, 0.08), "TTFT": (0, 0.5)},
    "serving, left out": {
        "error, first table": (0, 0.11),
        "error, field table": (0, 0.15),
        "TTFT": (0, 0.55),
        "ran, called too big": (0, 0.04),
        "inside the range": (0.75, 0.88),
    },
    "collectives": {"refused": (0, 0), "error all": (0, 0.07)},
}


def score_program(score: ModuleType, binary: str, folder: Path) -> Figures:
    """With the constants of the presets."""
    found = {"collectives": score.score(binary, "collectives", folder)[1]}
    winners: list[dict[str, Any]] = []
    for table, place in TABLES.items():
        rows, own = score.score(binary, "training", folder / place)
        dropped = score.share(row["applied"] != score.settings_of(row) for row in rows)
        found[f"{table}, fitted"] = own | {"settings left out": dropped}
        winners += plan_freely(score, binary, folder / place, rows)
    return found | {"free search": free_figures(winners)}


def score_fit(score: ModuleType, library: Path, folder: Path) -> Figures:
    """Repeats the fit, and then leaves each team out of it. No preset is written."""
    pricer = Pricer(library)
    runs = TrainingRuns(pricer, score, folder)
    constants = read_constants(pricer)
    on_limit = [one for one in constants if one.data != "teams" and one.is_on_limit()]
    mechanisms = [constant for constant in constants if constant.data == "runs"]
    runs.fit(mechanisms)
    lonely = [one for one, teams in zip(mechanisms, runs.teams_behind()) if teams < 2]
    for constant in on_limit + lonely:
        print(f"{constant} is on a limit, or rests on one team")
    every_row = runs.predict_left_out(mechanisms, quirks=True)
    left_out = [row for row in every_row if row["family"] != "quirk"]
    field = [row for row in every_row if row["table"] == "field"]
    replayed = replay_figures(score, str(library.parent / "meshplan"), folder, field)
    return ({f"{table}, left out": figures(score, left_out, table) for table in TABLES} |
            {"field, learning": replayed["field"]} |
            {"constants": {"on a limit": len(on_limit) / len(constants),
                           "resting on one team": len(lonely) / len(mechanisms)}})


def score_serving(library: Path, folder: Path) -> Figures:
    """With the constants of the presets; and then fitted anew, with each cluster left out."""
    score = load_score(folder)
    pricer = Pricer(library)
    runs = ServingRuns(pricer, score, folder)
    fitted = serving_figures(score, runs.predict())
    tuned = [constant for constant in read_constants(pricer) if constant.data == "serving"]
    runs.fit(tuned)
    return {"serving, fitted": fitted,
            "serving, left out": serving_figures(score, runs.predict_left_out(tuned))}


def main(build: Path, folder: Path) -> int:
    score = load_score(folder)
    library = build / "libmeshplan.so"
    with ProcessPoolExecutor(1) as pool:  # each fit takes one core
        serving = pool.submit(score_serving, library, folder)
        found = score_fit(score, library, folder) | serving.result()
    found |= (score_program(score, str(build / "meshplan"), folder) |
              {"mixers": mixer_figures(library, folder)})
    failures = 0
    for part, limits in LIMITS.items():
        for name, (least, most) in limits.items():
            held = least <= found[part][name] <= most
            failures += not held
            verdict = "" if held else f"  FAILED: expected {least:.1%} to {most:.1%}"
            print(f"{part:19}{name:28}{found[part][name]:7.1%}{verdict}")
    print("training's left-out figures here are optimistic; --converge gives the published ones")
    return 1 if failures else 0


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[3:] not in ([], ["--converge"]):
        raise SystemExit("expected no option, or --converge")
    if sys.argv[3:]:
        report_converged(Path(sys.argv[1]), Path(sys.argv[2]))
    else:
        sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
