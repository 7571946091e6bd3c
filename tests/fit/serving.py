"""The measured serving runs: fits the engines' constants to them, and predicts each kind of
hardware's without it."""

from functools import partial
from pathlib import Path
from statistics import median
from types import ModuleType
from typing import Any, Callable, Collection, Mapping, Optional, Sequence

import numpy as np

from constants import Constant, preset
from pricer import Case, Pricer, Vector
from scoring import TABLES
from settling import Shape, settle
from teams import DEVIATIONS, KINDS, Problem, Team

Row = dict[str, Any]

SLACKS = (20, 4, 1)  # for each choice of the layouts; only the last fit need be exact
TAIL = 0.1  # of the runs, on either side of a range
# A run is overloaded if its requests spend more than this share of their time waiting to start.
MOST_WAITING = 0.2
# The times have kinks or steps in these constants, so their slopes are taken across WIDE on both
# sides of the log. For the others, NARROW on one side will do.
KINKED = ("kernel_launch", "load_variance", "bunching")
WIDE, NARROW = 0.05, 0.02
TTFT_SCALE = 5  # its logs scatter so many times as widely as TPOT's


def time_shares(plan: Row) -> dict[str, float]:
    """A token's time by the kinds that teams differ in. Others' prompts count as a bubble."""
    decode = plan["phases"]["decode"]
    times_s = {"matmul": decode["compute_s"], "memory_bound": decode["hbm_s"],
               "host": decode["overhead_s"], "bubble": plan["tpot_s"] - decode["time_s"],
               "scale_up": decode["link_bandwidth_s"] + decode["link_latency_s"]}
    return {kind: times_s.get(kind, 0) / plan["tpot_s"] for kind in KINDS}


def family(chip: str) -> str:
    """The first of the presets that an accelerator's is based on. Those share their kernels."""
    base = preset("accelerators", chip).get("base")
    return family(base) if base else chip


def ttft_error(row: Row) -> float:
    return float(np.log(row["ttft_s"] / row["plan"]["ttft_s"]))


def weighted_quantile(rows: Sequence[Row], values: Sequence[float], share: float) -> float:
    """With every set weighing the same."""
    sets = [row["set"] for row in rows]
    weights = np.array([1 / sets.count(name) for name in sets])
    order = np.argsort(values)
    return float(np.interp(share, np.cumsum(weights[order]) / weights.sum(),
                           np.array(values)[order]))


def spreads(left_out: Sequence[Row]) -> dict[str, float]:
    """The profile's keys of these names. Each leaves TAIL of the runs beyond it."""
    errors = [np.log(row["measured"] / row["predicted"]) for row in left_out]
    pools = [row for row in left_out if row["pools"]]
    shortfalls = [np.log(row["plan"]["tokens_per_s"] / float(row["output_tokens_per_s"]))
                  for row in pools]
    logs = {"spread": -weighted_quantile(left_out, errors, TAIL),
            "spread_above": weighted_quantile(left_out, errors, 1 - TAIL),
            "pools_spread": weighted_quantile(pools, shortfalls, 1 - TAIL)}
    for key, apart in (("ttft_spread", False), ("pools_ttft_spread", True)):
        own = [abs(ttft_error(row)) for row in left_out if row["calm"] and row["pools"] == apart]
        logs[key] = float(np.quantile(own, 1 - 2 * TAIL))
    return {key: float(np.exp(log)) for key, log in logs.items()}


def serving_figures(score: ModuleType, every_row: Sequence[Row]) -> dict[str, float]:
    """score.py's error on each table. A TTFT's figure is the median factor between it and the
    measured one, less 1, over the runs that are not overloaded."""
    found = {f"error, {table} table": score.time_figures(rows)["error all"]
             for (table,), rows in score.grouped(every_row, "table").items()}
    calm = [row for row in every_row if row["calm"] and row["plan"]]
    for name, rows in {"TTFT": calm,
                       "TTFT, together": [row for row in calm if not row["pools"]],
                       "TTFT, apart": [row for row in calm if row["pools"]]}.items():
        found[name] = float(np.expm1(median(abs(ttft_error(row)) for row in rows)))
    priced = [row for row in every_row if row["plan"]]
    ranges = [(row["plan"]["step_range_s"], row["measured"]) for row in priced]
    return found | {"refused": 1 - len(priced) / len(every_row),
                    "ran, called too big": score.share(not row["plan"]["fits"] for row in priced),
                    "inside the range": score.share(low <= s <= high for (low, high), s in ranges)}


class ServingRuns:
    def __init__(self, pricer: Pricer, score: ModuleType, folder: Path) -> None:
        """A run's step is its time per output token. A team is an engine on one family of chips, as
        one table has it."""
        self.rows: list[Row] = []
        self.cases = []
        for table, place in TABLES.items():
            models = {row["model"]: row for row in score.read_table(folder / place / "models.csv")}
            for row in score.read_table(folder / place / "serving.csv"):
                tpot_s, ttft_s = float(row["tpot_ms"]) / 1e3, float(row["ttft_ms"]) / 1e3
                chip = preset("clusters", row["cluster"])["accelerator"]
                self.rows.append(row | {
                    "table": table, "team": (table, row["software"], family(chip)),
                    "measured": tpot_s, "ttft_s": ttft_s, "pools": bool(row.get("prefill_devices")),
                    "calm": "separate run" not in row["note"] and
                    ttft_s <= MOST_WAITING * (ttft_s + int(row["output_len"]) * tpot_s),
                    "sequence": (row["input_len"], row["output_len"])})
                self.cases.append(pricer.open(score.serving_job(row, models)))
        self.calm = [i for i, row in enumerate(self.rows) if row["calm"]]
        self.ttfts = [self.cases[i].timer("ttft") for i in self.calm]
        # Each case's times, with their places among the errors.
        self.timers: dict[Case, dict[int, Callable[[], float]]] = {
            case: {index: case.step_s} for index, case in enumerate(self.cases)}
        for index, (i, ttft) in enumerate(zip(self.calm, self.ttfts), len(self.rows)):
            self.timers[self.cases[i]][index] = ttft
        self.measured_s = np.array([row["measured"] for row in self.rows] +
                                   [self.rows[i]["ttft_s"] for i in self.calm])
        self.scales = np.array([1] * len(self.rows) + [TTFT_SCALE] * len(self.calm))
        self.deviations = DEVIATIONS
        self.observed: list[Row] = []

    def predict(self, cluster: Optional[str] = None) -> list[Row]:
        """Chooses what each source leaves unsaid, and returns the rows as score.py has them."""
        plans = [(row, case.choose()) for row, case in zip(self.rows, self.cases)
                 if cluster in (None, row["cluster"])]
        return [row | {"plan": plan, "predicted": plan and plan["tpot_s"]} for row, plan in plans]

    def errors(self) -> Vector:
        """Of every TPOT and then of the TTFTs, with the layouts as last chosen."""
        predicted_s = [case.step_s() for case in self.cases] + [ttft() for ttft in self.ttfts]
        errors: Vector = np.nan_to_num(np.log(self.measured_s / predicted_s)) / self.scales
        return errors

    def errors_with(self, constant: Constant, value: float, cases: Collection[Case]) -> Vector:
        """As errors() would be with this value, but only these cases are priced. The rest are 0."""
        predicted_s, before = self.measured_s.copy(), constant.value
        constant.set(value)
        for case in cases:
            for place, timer in self.timers[case].items():
                predicted_s[place] = timer()
        constant.set(before)
        errors: Vector = np.nan_to_num(np.log(self.measured_s / predicted_s)) / self.scales
        return errors

    def moved_by(self, constant: Constant) -> set[Case]:
        """The cases whose times depend on it, with the layouts as last chosen."""
        change = (self.errors_with(constant, constant.most, constant.uses) -
                  self.errors_with(constant, constant.least, constant.uses))
        return {case for case in constant.uses if change[list(self.timers[case])].any()}

    def shape(self, moved: Mapping[Constant, Collection[Case]]) -> Shape:
        """For each constant, of the cases that are given with it."""
        here = self.errors()
        slopes, bends = np.zeros((2, len(here), len(moved)))
        for column, (constant, cases) in enumerate(moved.items()):
            own = [place for case in cases for place in self.timers[case]]
            sides = (-WIDE, WIDE) if constant.key in KINKED else (-NARROW,)
            rises = [(here - self.errors_with(constant, constant.value * np.exp(side), cases))[own]
                     for side in sides]
            slopes[own, column] = np.mean([rise / side for rise, side in zip(rises, sides)], axis=0)
            if constant.key in KINKED:
                bends[own, column] = sum(rises) / WIDE ** 2
        return Shape(slopes, bends)

    def teams(self, left_out: Optional[str] = None) -> list[Team]:
        places: dict[Any, list[int]] = {}
        for place, row in enumerate(self.observed):
            if row["cluster"] != left_out:
                places.setdefault(row["team"], []).append(place)
        return [Team(self.observed, own) for own in places.values()]

    def observe(self) -> None:
        """A team's TTFTs are off in their own way, so they count as another team's."""
        rows = self.predict()
        for row in rows:
            row["plan"]["time_shares"] = time_shares(row["plan"])
        whole = {"plan": {"time_shares": dict.fromkeys(KINDS, 0)}}
        self.observed = rows + [rows[i] | whole | {"team": ("ttft", rows[i]["team"])}
                                for i in self.calm]

    def fit(self, constants: Sequence[Constant]) -> None:
        """From the priors. The layouts and their shares of time depend on the constants, so the
        two alternate."""
        for constant in constants:
            constant.set(constant.prior)
        problem = Problem(constants, self.errors)
        shape = partial(self.shape, {constant: constant.uses for constant in constants})
        for slack in SLACKS:
            self.observe()
            self.deviations = settle(problem, self.teams(), self.deviations, shape, slack=slack)

    def predict_left_out(self, constants: Sequence[Constant]) -> list[Row]:
        """After fit(): each cluster's rows, under constants fitted to the other clusters alone.
        Each such fit starts from the priors, since one that starts from the fit to all the
        clusters can stay in a hollow that the left-out one made. All have that fit's layouts."""
        problem = Problem(constants, self.errors)
        fitted, priors = problem.logs(), np.log([constant.prior for constant in constants])
        moved = {constant: self.moved_by(constant) for constant in constants}
        problem.errors_at(priors)
        first = self.shape(moved)
        found = {}
        for cluster in dict.fromkeys(row["cluster"] for row in self.rows):
            own = {case for row, case in zip(self.rows, self.cases) if row["cluster"] == cluster}
            shape = partial(self.shape, {one: cases - own for one, cases in moved.items()})
            problem.errors_at(priors)
            settle(problem, self.teams(cluster), DEVIATIONS, shape, first)
            found[cluster] = problem.logs()
        rows = []
        for cluster, logs in found.items():
            problem.errors_at(logs)
            rows += self.predict(cluster)
        problem.errors_at(fitted)
        return rows
