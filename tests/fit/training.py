"""The measured training runs: fits constants to them, and predicts each team's without it."""

from pathlib import Path
from statistics import median
from types import ModuleType
from typing import Any, Optional, Sequence

import numpy as np

from constants import Constant, job_with_constants, preset
from pricer import Case, Pricer, Vector
from scoring import TABLES
from settling import Shape, settle
from teams import DEVIATIONS, JOB, KINDS, NOISE, STEP, Problem, Team, learn_deviations

Row = dict[str, Any]

ROUNDS = 5
SLACK = 2  # on the tolerance of a converged left-out fit
TAIL = 0.1  # of the runs, on either side of the range
LEAST_SLOPE = 0.01  # at which a constant matters to a run


def figures(score: ModuleType, every_row: Sequence[Row], table: str) -> dict[str, float]:
    """Those of score.py for one table, and the median over teams of their median bias."""
    rows = [row for row in every_row if row["table"] == table]
    timed = [row for row in rows if row["measured"] and row["predicted"]]
    biases = [median(row["predicted"] / row["measured"] - 1 for row in own)
              for own in score.grouped(timed, "team").values()]
    found: dict[str, float] = score.time_figures(rows) | score.training_figures(rows)
    return found | {"median bias over teams": median(biases)}


class TrainingRuns:
    def __init__(self, pricer: Pricer, score: ModuleType, folder: Path) -> None:
        teams = {row["set"]: row["team"] for row in score.read_table(folder / "teams.csv")}
        self.rows: list[Row] = []
        self.cases = []
        # Runs with something that no job can state. They teach the prior, but no mechanism.
        self.quirks: list[tuple[Row, Case]] = []
        for table, place in TABLES.items():
            models = {row["model"]: row for row in score.read_table(folder / place / "models.csv")}
            for row in score.read_table(folder / place / "training.csv"):
                row |= {"table": table, "team": teams[row["set"]],
                        "measured": float(row["step_s"] or 0), "applied": score.settings_of(row)}
                if row["family"] not in score.UNSCORED_FAMILIES:
                    self.rows.append(row)
                    self.cases.append(pricer.open(score.training_job(row, models)))
                elif row["family"] == "quirk":
                    self.quirks.append((row, pricer.open(score.training_job(row, models))))
                cluster = preset("clusters", score.cluster_of(row)["base"])
                row |= {"hidden": models[row["model"]]["hidden"],
                        "accelerator": cluster["accelerator"]}
        self.timed = [i for i, row in enumerate(self.rows) if row["measured"]]
        self.measured_s = np.array([self.rows[i]["measured"] for i in self.timed])
        self.deviations = DEVIATIONS
        self.observed: list[Row] = []
        self.teams: dict[str, Team] = {}
        self.slopes: Vector = np.zeros(0)

    def predict(self, team: Optional[str] = None) -> list[Row]:
        """Chooses what each source leaves unsaid, and returns the rows as score.py has them."""
        plans = [(row, case.choose()) for row, case in zip(self.rows, self.cases)
                 if team in (None, row["team"])]
        return [row | {"plan": plan, "predicted": plan and plan["step_s"]} for row, plan in plans]

    def errors(self) -> Vector:
        """With the layouts as last chosen."""
        predicted_s = [self.cases[i].step_s() for i in self.timed]
        errors: Vector = np.nan_to_num(np.log(self.measured_s / predicted_s))
        return errors

    def fit(self, constants: Sequence[Constant]) -> None:
        """From the priors. The layouts and their shares of time depend on the constants, so the
        two alternate."""
        for constant in constants:
            constant.set(constant.prior)
        problem = Problem(constants, self.errors)
        for _ in range(ROUNDS):
            predicted = self.predict()
            rows = self.observed = [predicted[i] for i in self.timed]
            self.teams = {name: Team(rows, [i for i, row in enumerate(rows)
                                            if row["team"] == name and row["plan"]])
                          for name in dict.fromkeys(row["team"] for row in rows)}
            teams = list(self.teams.values())
            for _ in range(2):
                self.deviations = learn_deviations(teams, self.errors(), self.deviations)
                self.slopes = problem.slopes()
                problem.descend(teams, self.slopes, steps=4)

    def settle_without(self, problem: Problem, name: str) -> None:
        """From the priors, with its own slopes, weights and deviations. Of the fit to all teams,
        only the layouts and their shares of time remain."""
        def shape() -> Shape:
            slopes = problem.slopes()
            return Shape(slopes, np.zeros_like(slopes))

        others = [Team(self.observed, list(team.places))
                  for other, team in self.teams.items() if other != name]
        problem.errors_at(np.log([constant.prior for constant in problem.constants]))
        settle(problem, others, DEVIATIONS, shape, slack=SLACK)

    def predict_left_out(self, constants: Sequence[Constant], quirks: bool = False,
                         converge: bool = False) -> list[Row]:
        """After fit(): each team's rows, under constants fitted to the other teams alone. Each has
        its `job`, with those constants in it. Unless they `converge`, those fits take a few steps
        from the fit to all teams, on its slopes and weights, which flatters their errors."""
        problem = Problem(constants, self.errors)
        fitted = problem.logs()
        runs = list(zip(self.rows, self.cases)) + (self.quirks if quirks else [])
        rows = []
        for name in dict.fromkeys(row["team"] for row, _ in runs):
            if converge:
                self.settle_without(problem, name)
            else:
                others = [team for other, team in self.teams.items() if other != name]
                problem.descend(others, self.slopes, steps=8)
            for row, case in (run for run in runs if run[0]["team"] == name):
                plan = case.choose()
                rows.append(row | {"plan": plan, "predicted": plan and plan["step_s"],
                                   "job": job_with_constants(case, constants)})
            problem.errors_at(fitted)
            self.predict(name)
        return rows

    def teams_behind(self) -> list[int]:
        """After fit(): for each constant, how many teams have a run that it matters to."""
        counts = sum(np.abs(self.slopes[team.places]).max(axis=0) >= LEAST_SLOPE
                     for team in self.teams.values())
        return list(np.array(counts, int))

    def spreads(self, left_out: Sequence[Row]) -> dict[str, float]:
        """The prior's keys. The range's two sides hold all but TAIL of the left-out runs each, with
        every team's sets weighing the same."""
        whole = float(np.linalg.norm(self.deviations[[STEP, JOB, NOISE]]))
        timed = [row for row in left_out if row["measured"] and row["plan"]]
        shares = np.array([[row["plan"]["time_shares"][kind] for kind in KINDS] for row in timed])
        deviation = np.sqrt(whole ** 2 + ((shares * self.deviations[:STEP]) ** 2).sum(axis=1))
        scores = np.log([row["measured"] / row["predicted"] for row in timed]) / deviation
        sets = [row["set"] for row in timed]
        weights = np.array([1 / sets.count(name) for name in sets])
        order = np.argsort(scores)
        below, above = np.interp([TAIL, 1 - TAIL], np.cumsum(weights[order]) / weights.sum(),
                                 scores[order])
        return ({f"{kind}_spread": float(self.deviations[i]) for i, kind in enumerate(KINDS)} |
                {"step_spread": whole, "range_below": -below, "range_above": above})
