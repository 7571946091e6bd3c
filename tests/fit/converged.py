"""Training's published figures, for which every left-out fit is run until it settles. This prints
those of docs/accuracy.md and docs/learning.md and redraws the plot. No preset is written."""

from pathlib import Path

from constants import read_constants
from learning import pair_chances, print_chances, replay_figures
from plot import scatter
from pricer import Pricer
from printing import print_figures, print_sets
from prior import fit_prior, run_sets
from scoring import TABLES, load_score
from training import TrainingRuns, figures

PLOT = Path(__file__).resolve().parents[2] / "docs" / "accuracy.svg"


def report_converged(build: Path, folder: Path) -> None:
    score = load_score(folder)
    pricer = Pricer(build / "libmeshplan.so")
    runs = TrainingRuns(pricer, score, folder)
    fitted = runs.predict()
    mechanisms = [constant for constant in read_constants(pricer) if constant.data == "runs"]
    runs.fit(mechanisms)
    rows = runs.predict_left_out(mechanisms, quirks=True, converge=True)
    left_out = [row for row in rows if row["family"] != "quirk"]
    PLOT.write_text(scatter({"Fitted to all teams": fitted, "Each team left out": left_out}))
    for table in TABLES:
        print_figures(f"{table} table", figures(score, fitted, table),
                      figures(score, left_out, table))
    print_sets(score, fitted, left_out)

    sets = run_sets(rows, runs.deviations)
    priors = {team: fit_prior([own for own in sets if own.team != team])
              for team in {row["team"] for row in rows}}
    binary = str(build / "meshplan")
    for table, found in replay_figures(score, binary, folder, rows, priors).items():
        print(f"\nlearning: {table}, with each team left out")
        for name, value in found.items():
            print(f"{name:28}{value:8.1%}")
    print_chances(pair_chances(score, binary, rows, priors))
