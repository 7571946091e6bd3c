"""Fits constants to the runs of many teams, without letting any one team bend them.

The log of a run's measured over its predicted time is taken to be

    the sum over kinds of time of (its share x that kind's effect) + the whole step's effect
    + the job's effect + noise

Each team has such effects, and each of its sets has its own on top. All are drawn from one prior
with heavy tails and a mean of zero. They are integrated out, which leaves generalised least
squares: the constants follow the contrasts within a team closely, and its level only loosely."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Callable, Sequence

import numpy as np

from constants import PRIOR_DEVIATIONS, Constant
from pricer import Vector

Row = dict[str, Any]

KINDS = "matmul attention experts memory_bound host scale_up scale_out bubble".split()
STEP, JOB, NOISE = range(len(KINDS), len(KINDS) + 3)
# Standard deviations: where their estimates start, and what they are drawn towards with the weight
# of PRIOR_DRAWS observations.
DEVIATIONS = np.array([0.1, 0.2, 0.3, 0.3, 0.3, 0.3, 0.3, 0.2, 0.05, 0.05, 0.05])
PRIOR_DRAWS = 4
TEAM_SHARE = 0.5  # of an effect's variance; the rest lies between a team's sets
FREEDOM = 4  # of Student's t, for effects and noise alike
FULL_SET = 15  # a larger set repeats its own errors, so it counts as this many runs
# A set's mean error e also adds LEVEL_WEIGHT x |e| to the loss, rounded off below LEAST_LEVEL
# and flattened past FAR_LEVEL, so that the estimate lies among the bulk of the sets.
LEVEL_WEIGHT = 70
LEAST_LEVEL = 0.05
FAR_LEVEL = 0.12
JOB_KEYS = "set model cluster devices sequence precision".split()


def indicators(labels: Sequence[Any]) -> Vector:
    """A column for each distinct label."""
    return np.array([[label == one for one in dict.fromkeys(labels)] for label in labels], float)


class Team:
    """One team's runs, as places in the list of all, and what is known of its effects."""

    def __init__(self, rows: Sequence[Row], places: Sequence[int]) -> None:
        self.places = np.array(places)
        own = [rows[place] for place in places]
        shares = np.array([[row["plan"]["time_shares"][kind] for kind in KINDS] + [1]
                           for row in own])
        sets = self.sets = indicators([row["set"] for row in own])
        jobs = indicators([tuple(row[key] for key in JOB_KEYS) for row in own])
        self.design = np.hstack([shares * np.sqrt(TEAM_SHARE), jobs] +
                                [shares * np.sqrt(1 - TEAM_SHARE) * one[:, None] for one in sets.T])
        effects = list(range(STEP + 1))
        self.kinds = np.array(effects + [JOB] * jobs.shape[1] + effects * sets.shape[1])
        sizes = Counter(row["set"] for row in own)
        self.repeats = np.array([max(1, sizes[row["set"]] / FULL_SET) for row in own])
        self.effect_weights = np.ones(len(self.kinds))
        self.noise_weights = np.ones(len(own))
        self.precision: Vector = np.eye(len(own))

    def update(self, errors: Vector, deviations: Vector) -> tuple[Vector, Vector]:
        """One round of expectation-maximisation, in which outliers lose weight. Returns, for each
        deviation, the sum of the squares seen and the number of draws that they amount to."""
        own = errors[self.places]
        prior = deviations[self.kinds] ** 2 / self.effect_weights
        noise = deviations[NOISE] ** 2 * self.repeats / self.noise_weights
        self.precision = np.linalg.inv((self.design * prior) @ self.design.T + np.diag(noise))
        pull = self.precision @ own
        effects = prior * (self.design.T @ pull)
        seen = prior * np.einsum("ij,ij->j", self.design, self.precision @ self.design)
        residuals = noise * pull
        free = noise * np.diag(self.precision)
        squares = np.bincount(self.kinds, self.effect_weights * effects ** 2, NOISE + 1)
        draws = np.bincount(self.kinds, seen, NOISE + 1)
        squares[NOISE] = np.sum(self.noise_weights * residuals ** 2 / self.repeats)
        draws[NOISE] = np.sum(free / self.repeats)
        expected = (effects ** 2 + prior * (1 - seen)) / deviations[self.kinds] ** 2
        self.effect_weights = (FREEDOM + 1) / (FREEDOM + expected)
        self.noise_weights = (FREEDOM + 1) / (FREEDOM + (residuals / deviations[NOISE]) ** 2)
        for members in self.sets.T:
            mean = members * self.noise_weights / (members @ self.noise_weights)
            level = abs(mean @ own)
            self.precision += (LEVEL_WEIGHT * np.outer(mean, mean) / max(level, LEAST_LEVEL) /
                               (1 + (level / FAR_LEVEL) ** 2))
        return squares.astype(float), draws.astype(float)


def learn_deviations(teams: Sequence[Team], errors: Vector, start: Vector,
                     rounds: int = 8) -> Vector:
    deviations = start
    for _ in range(rounds):
        squares, draws = np.sum([team.update(errors, deviations) for team in teams], axis=0)
        deviations = np.sqrt((squares + PRIOR_DRAWS * DEVIATIONS ** 2) / (draws + PRIOR_DRAWS))
    return deviations


@dataclass
class Problem:
    """`errors` gives log(measured / predicted) of every run, under the constants as they are."""

    constants: Sequence[Constant]
    errors: Callable[[], Vector]

    def logs(self) -> Vector:
        return np.log([constant.value for constant in self.constants])

    def errors_at(self, logs: Vector) -> Vector:
        for constant, log in zip(self.constants, logs):
            constant.set(float(np.clip(np.exp(log), constant.least, constant.most)))
        return self.errors()

    def slopes(self) -> Vector:
        """Of each run's log time, by the log of each constant."""
        step, here = 0.02, self.errors()
        columns = []
        for constant in self.constants:
            value = constant.value
            constant.set(value * np.exp(-step))
            columns.append((self.errors() - here) / step)
            constant.set(value)
        return np.array(columns).T

    def descend(self, teams: Sequence[Team], slopes: Vector, steps: int) -> None:
        """Gauss-Newton steps on these slopes, each halved until it helps."""
        priors = np.log([constant.prior for constant in self.constants])
        least, most = np.log([[constant.least, constant.most] for constant in self.constants]).T
        strength = np.array([PRIOR_DEVIATIONS[constant.key] ** -2 for constant in self.constants])

        def loss(errors: Vector) -> float:
            return float(sum(errors[team.places] @ team.precision @ errors[team.places]
                             for team in teams) + strength @ (self.logs() - priors) ** 2)

        weighted = [slopes[team.places].T @ team.precision for team in teams]
        curvature = sum(own @ slopes[team.places] for own, team in zip(weighted, teams))
        errors = self.errors()
        for _ in range(steps):
            start, before = self.logs(), loss(errors)
            pull = sum(own @ errors[team.places] for own, team in zip(weighted, teams))
            pull += strength * (priors - start)
            free = ~((start >= most - 1e-9) & (pull > 0) | (start <= least + 1e-9) & (pull < 0))
            move = np.zeros(len(start))
            move[free] = np.linalg.solve((curvature + np.diag(strength))[np.ix_(free, free)],
                                         pull[free])
            for scale in (1, 0.5, 0.2, 0.05, 0):
                errors = self.errors_at(start + scale * move)
                if loss(errors) <= before:
                    break
            if before - loss(errors) < 0.05:
                return
