"""Fits inputs/presets/prior.yaml: how well any three of a team's runs predict its others.

It uses the model of solver/learning/samples.c, made linear by each plan's shares of time."""

import random
import re
from typing import Any, Sequence

import numpy as np
from scipy.optimize import minimize

from constants import PRESETS
from pricer import Vector
from teams import KINDS

Row = dict[str, Any]

PATH = PRESETS / "prior.yaml"
# Where each starts. Each is drawn back there, as if that were known within a factor of e^0.5.
SPREADS = {"kind_share": 0.6, "step_spread": 0.06, "layout_spread": 0.08, "repeat_spread": 0.025}
DISTANCES = {"accelerator": 1.0, "model": 0.1, "width": 0.1, "precision": 0.3, "features": 0.2,
             "scale": 0.05, "degree": 0.2, "micro_batch": 0.1, "option": 0.1, "dispatcher": 0.3}
STARTS = np.log([*SPREADS.values(), *DISTANCES.values()])
OPTIONS = ("cp_mode", "zero", "offload", "schedule", "recompute")
PULL = 2.0
CARRIED_SHARE = 0.5  # as in the file
KNOWN = 3  # runs that predict the others
DRAWS = 24
FULL_SET = 15  # a larger set counts as this many runs
FREEDOM = 4
PRIOR_WEIGHT = 3  # as in solver/learning/steps.c
INSIDE = 0.8


def differences(a: Row, b: Row) -> list[float]:
    """By each of DISTANCES."""
    def doublings(value: Any) -> float:
        return abs(float(np.log2(float(value(a)) / float(value(b)))))

    def layout(key: str) -> Any:
        return lambda row: row["plan"]["layout"].get(key, 1)

    def differs(value: Any) -> bool:
        return bool(value(a) != value(b))

    return [
        differs(lambda row: row["accelerator"]) + differs(lambda row: row["software"]),
        differs(lambda row: row["model"]),
        doublings(lambda row: row["hidden"]),
        differs(lambda row: row["precision"]),
        differs(lambda row: (row["plan"]["features"], row["plan"]["overlap"])),
        doublings(lambda row: row["devices"]) + doublings(lambda row: row["sequence"]) +
        doublings(lambda row: row["plan"]["micro_batches"]),
        sum(doublings(layout(key)) for key in ("tp", "cp", "pp", "ep", "etp")),
        doublings(lambda row: layout("micro_batch")(row) * int(row["sequence"]) /
                  layout("cp")(row)),
        doublings(layout("chunks")) + sum(differs(layout(key)) for key in OPTIONS),
        differs(layout("moe_dispatcher")),
    ]


class RunSet:
    """One set's timed runs, as predicted without its team, and seeded draws of those known."""

    def __init__(self, rows: Sequence[Row], kind_spreads: Vector) -> None:
        self.team = rows[0]["team"]
        self.errors = np.log([row["measured"] / row["predicted"] for row in rows])
        shares = np.array([[row["plan"]["time_shares"][kind] for kind in KINDS[:-1]]
                           for row in rows]) * kind_spreads[:len(KINDS) - 1]
        self.by_kinds = shares @ shares.T
        self.apart = np.array([[differences(a, b) for b in rows] for a in rows], float)
        draws = random.Random(0)
        self.known = np.array([draws.sample(range(len(rows)), KNOWN) for _ in range(DRAWS)])
        self.unknown = (self.known[:, :, None] != np.arange(len(rows))).all(axis=1)
        self.weight = min(FULL_SET, len(rows)) / self.unknown.sum()

    def misses(self, logs: Vector) -> tuple[Vector, Vector]:
        """Of each prediction: its error, and the deviation that it claims."""
        kind_share, step, layout, repeat, *distances = np.exp(logs)
        covariance = ((step ** 2 + kind_share ** 2 * self.by_kinds) *
                      CARRIED_SHARE ** self.apart[:, :, 0] +
                      layout ** 2 * np.exp(-self.apart @ distances) +
                      repeat ** 2 * np.eye(len(self.errors)))
        across, seen = covariance[self.known], self.errors[self.known]
        inverse = np.linalg.inv(covariance[self.known[:, :, None], self.known[:, None, :]])
        pull = np.einsum("dij,dj->di", inverse, seen)
        scale = (PRIOR_WEIGHT + (pull * seen).sum(axis=1)) / (PRIOR_WEIGHT + KNOWN)
        variance = np.diag(covariance) - (across * (inverse @ across)).sum(axis=1)
        error = self.errors - np.einsum("di,din->dn", pull, across)
        return error[self.unknown], np.sqrt((scale[:, None] * variance)[self.unknown])


def run_sets(rows: Sequence[Row], kind_spreads: Vector) -> list[RunSet]:
    timed = [row for row in rows if row["measured"] and row["plan"]]
    sets = [[row for row in timed if row["set"] == name]
            for name in dict.fromkeys(row["set"] for row in timed)]
    return [RunSet(own, kind_spreads) for own in sets if len(own) > KNOWN]


def fit_prior(sets: Sequence[RunSet]) -> dict[str, Any]:
    """The keys of the file, by the likelihood of the held-out runs under Student's t."""
    def loss(logs: Vector) -> float:
        total = PULL * float(((logs - STARTS) ** 2).sum())
        for own in sets:
            error, deviation = own.misses(logs)
            total += own.weight * float((np.log(deviation) + (FREEDOM + 1) / 2 *
                                         np.log1p((error / deviation) ** 2 / FREEDOM)).sum())
        return total

    logs = minimize(loss, STARTS, method="L-BFGS-B", options={"ftol": 1e-6}).x
    scores = [np.abs(np.divide(*own.misses(logs))) for own in sets]
    weights = np.concatenate([np.full(len(found), own.weight) for own, found in zip(sets, scores)])
    every = np.concatenate(scores)
    order = np.argsort(every)
    width = np.interp(INSIDE, np.cumsum(weights[order]) / weights.sum(), every[order])
    values = [float(f"{value:.2g}") for value in np.exp(logs)]
    return (dict(zip(SPREADS, values)) | {"range_width": round(float(width), 2)} |
            {"distances": dict(zip(DISTANCES, values[len(SPREADS):]))})


def write_prior(prior: dict[str, Any]) -> None:
    values = prior | prior["distances"]
    PATH.write_text(re.sub(r"(\w+): \S+ # fitted",
                           lambda line: f"{line[1]}: {values[line[1]]} # fitted", PATH.read_text()))
