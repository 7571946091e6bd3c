"""Solves the problem of teams.py to a tolerance, for a model with kinks.

A serving pass lasts as long as the slower of its host and its device, and the best constants lie
where some runs change over. A line search stalls there, at a point that depends on its path. So
this looks for where the pull on every constant is zero, with slopes taken across the kinks."""

from dataclasses import dataclass
from typing import Callable, Optional, Sequence

import numpy as np

from constants import PRIOR_DEVIATIONS
from pricer import Vector
from teams import Problem, Team, learn_deviations

REACH = 0.7  # how far a log may move on one set of slopes
TOLERANCE = 0.15  # of the last move of all the constants together, in standard errors
MOST_SLOPES = 40
STEPS = 3  # on each set of slopes


@dataclass
class Shape:
    """The first and second derivatives of each run's log time, by the log of each constant."""

    slopes: Vector
    bends: Vector


def settle(problem: Problem, teams: Sequence[Team], deviations: Vector,
           shape_here: Callable[[], Shape], first: Optional[Shape] = None,
           slack: float = 1) -> Vector:
    """Moves the constants and the teams' weights until both rest, and returns the deviations.
    `first` is the shape at the start, if it is known. `slack` multiplies TOLERANCE."""
    constants = problem.constants
    priors = np.log([constant.prior for constant in constants])
    least, most = np.log([[constant.least, constant.most] for constant in constants]).T
    strength = np.array([PRIOR_DEVIATIONS[constant.key] ** -2 for constant in constants])
    brakes, last = np.zeros(len(constants)), np.zeros(len(constants))
    for _ in range(MOST_SLOPES):
        start, shape = problem.logs(), first or shape_here()
        low, high = np.maximum(least, start - REACH), np.minimum(most, start + REACH)
        for _ in range(STEPS):
            logs, errors = problem.logs(), problem.errors()
            deviations = learn_deviations(teams, errors, deviations, rounds=2)
            weighted, curvature = np.zeros(len(errors)), np.diag(strength)
            for team in teams:
                own = shape.slopes[team.places]
                weighted[team.places] = team.precision @ errors[team.places]
                curvature += own.T @ team.precision @ own
            # Gauss-Newton leaves this term out, and so jumps to and fro across a kink.
            stiffness = np.maximum(0, -weighted @ shape.bends) + brakes
            pull = weighted @ shape.slopes + strength * (priors - logs) + stiffness * (start - logs)
            free = ~((logs >= high - 1e-9) & (pull > 0) | (logs <= low + 1e-9) & (pull < 0))
            step = np.zeros(len(logs))
            step[free] = np.linalg.solve((curvature + np.diag(stiffness))[np.ix_(free, free)],
                                         pull[free])
            problem.errors_at(np.clip(logs + step, low, high))
            if step @ curvature @ step < (TOLERANCE / 3) ** 2:
                break
        move = problem.logs() - start
        if move @ curvature @ move < (slack * TOLERANCE) ** 2:
            return deviations
        # A constant that turns back by more than half of its last move is held more firmly.
        turned = move * last < -0.5 * last ** 2
        brakes = np.where(turned, 2 * brakes + 1 / np.diag(np.linalg.inv(curvature)), brakes / 2)
        first, last = None, move
    raise SystemExit(f"the fit has not settled after {MOST_SLOPES} sets of slopes")
