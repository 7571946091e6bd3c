"""The fitted constants. Each is a line of a preset that ends in `# fitted`."""

import copy
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, Callable, Iterator, Optional, Sequence

import numpy as np
import yaml
from scipy.optimize import least_squares

import benchmarks
from pricer import Case, Pricer, Vector

PRESETS = Path(__file__).resolve().parents[2] / "inputs" / "presets"
LINE = re.compile(r"^( *)(\w+): ([\d.e+-]+)(?: (us|ms|B|kB))? # fitted(.*)$", re.MULTILINE)
UNITS = {None: 1.0, "us": 1e-6, "ms": 1e-3, "B": 1.0, "kB": 1e3}
SECTIONS = {"software": "tuning", "accelerators": "kernels", "links": "links"}

# Where each search starts, what it is drawn towards where the data say little, and its limits.
PRIORS: dict[str, tuple[float, float, float]] = {
    "sustained_clock": (0.88, 0.4, 1),
    "quantised_speed": (1.1, 0.7, 1.6),
    "fine_scaled_speed": (0.86, 0.4, 1),  # DeepGEMM's, with its cast, over cuBLASLt's
    "expert_speed": (0.9, 0.2, 1.5),
    "flash_lag": (1.75, 1, 3),  # version 2 against cuDNN, on H200
    "memory_passes": (1.5, 0.3, 10),
    "score_passes": (1.2, 0.5, 5),
    "cast_passes": (1, 0.1, 10),
    "routing_passes": (1.1, 0.3, 20),  # routing.csv
    "unfused_routing": (3, 1, 10),  # 2.2 in routing.csv, and 5 in the frameworks' traces
    "routing_draws": (60, 3, 3000),
    "kernel_launch": (3e-5, 2e-6, 3e-4),
    "collective_launch": (1e-4, 5e-6, 1e-3),
    "expert_launch": (9e-6, 1e-6, 2e-4),  # Transformer Engine's floor in grouped_gemm.csv
    "routing_launch": (3e-3, 1e-4, 2e-2),  # some 80 operators, each a kernel_launch
    "routing_row": (5e4, 1e3, 2e6),
    "deepep_overlap_cost": (0.2, 0.02, 0.9),  # its kernels take 20 of 132 cores
    "host_sync": (1e-3, 1e-5, 1e-2),
    "chunk_time": (5e-4, 1e-5, 1e-2),
    "step_time": (1e-2, 1e-3, 0.2),
    "overlap_cost": (0.15, 0.01, 0.9),
    "fsdp_overlap_cost": (0.3, 0.01, 0.95),
    "tp_overlap_cost": (0.4, 0.05, 0.95),
    "straggler_spread": (0.015, 0.001, 0.1),
    "kernel_jitter": (0.02, 0.001, 0.2),
    "collective_gap": (3e-5, 1e-6, 1e-3),
    "spread": (1.15, 1, 2),
    "spread_above": (1.15, 1, 3),
    "pools_spread": (1.15, 1, 3),
    "ttft_spread": (1.5, 1, 10),
    "pools_ttft_spread": (1.5, 1, 20),
    "network_call": (3.3e-5, 1e-6, 3e-4),  # collective_gap
    "cast_kernel": (2.4e-6, 2e-7, 2e-5),  # a kernel's floor
    "bunching": (0.1, 0.005, 0.5),  # the measured lengths differ by a fifth
    "attention_speed": (0.8, 0.2, 1.2),
    "load_variance": (0.1, 0.001, 3),
    "admission_passes": (4, 0.5, 100),
    "handoff_passes": (10, 0.5, 200),
    "small_kernel": (2e-6, 3e-7, 2e-5),
    "routing_time": (1.5e-5, 2e-6, 2e-4),
    "request_time": (2e-5, 1e-6, 3e-4),
    "popularity_variance": (0.5, 0.01, 10),
} | benchmarks.PRIORS

# A search that starts where no pass waits for its launches would never learn of them.
ENGINE_PRIORS = {"kernel_launch": 6e-5}

# The standard deviation of a constant's log about its prior: less where a benchmark or a count
# gave that. The runs alone cannot tell routing_launch from host_sync, as both come with each layer.
PRIOR_DEVIATIONS = defaultdict(lambda: 0.5, {
    "quantised_speed": 0.05, "flash_lag": 0.1, "fine_scaled_speed": 0.15, "sustained_clock": 0.2,
    "collective_launch": 0.2, "expert_launch": 0.2, "attention_ramp_keys": 0.2,
    "attention_forward": 0.2, "attention_backward": 0.2, "routing_passes": 0.25,
    "routing_launch": 0.25, "host_sync": 0.25, "small_kernel": 1, "popularity_variance": 1,
    "admission_passes": 1, "handoff_passes": 1, "load_variance": 1})


@cache
def preset(folder: str, name: str) -> dict[str, Any]:
    loaded: dict[str, Any] = yaml.safe_load((PRESETS / folder / f"{name}.yaml").read_text())
    return loaded


def owner(folder: str, name: Optional[str], section: str, key: str) -> Optional[str]:
    """The nearest preset in the chain of bases that gives the key."""
    while name:
        own = preset(folder, name)
        if key in (own if folder == "links" else own.get(section, {})):
            return name
        name = own.get("base")
    return "vllm" if section == "engine" else None  # every engine starts from it


def base_of(value: Any) -> Optional[str]:
    return value if isinstance(value, str) else (value or {}).get("base")


def presets_in(case: Case, folder: str) -> Iterator[tuple[str, Optional[str]]]:
    """The presets of one kind that a case uses, each with its key in the job."""
    cluster = preset("clusters", base_of(case.job["cluster"]))
    if folder == "software":
        yield "software", base_of(case.job.get("software"))
    elif folder == "accelerators":
        own = case.job["cluster"] if isinstance(case.job["cluster"], dict) else {}
        yield "cluster.accelerator", base_of(own.get("accelerator")) or cluster["accelerator"]
    else:
        links = None
        for level in cluster["levels"]:
            links = level.get("links", links)  # an outer level follows the one below
            yield f"cluster.levels.{level['name']}", links


class Constant:
    def __init__(self, folder: str, name: str, key: str, value: float, note: str) -> None:
        serves = folder == "software" and key in preset(folder, name).get("engine", {})
        self.section = "engine" if serves else SECTIONS[folder]
        # What it is fitted to.
        runs = "serving" if serves else "runs"
        self.data = ("teams" if note.startswith(" between teams") else
                     f"left-out {runs}" if note.startswith(" to left-out runs") else
                     runs if folder == "software" or note.startswith(" to runs") else folder)
        self.folder, self.name, self.key, self.value = folder, name, key, value
        self.prior, self.least, self.most = PRIORS[key] if self.data != "teams" else (value, 0, 10)
        self.prior = ENGINE_PRIORS.get(key, self.prior) if serves else self.prior
        self.unit = ""
        # Each key with what it has over the constant: an outer level's latency follows the one
        # below by a fixed step.
        self.uses: dict[Case, dict[bytes, float]] = {}

    def __str__(self) -> str:
        return f"{self.name}.{self.key}"

    def is_on_limit(self) -> bool:
        return not 1.005 * self.least < self.value < 0.995 * self.most

    def bind(self, case: Case) -> None:
        for place, name in presets_in(case, self.folder):
            key = f"{place}.{self.section}.{self.key}".encode()
            # 0 is a feature that is absent.
            if owner(self.folder, name, self.section, self.key) == self.name and case.get(key) > 0:
                self.uses.setdefault(case, {})[key] = case.get(key) - self.value

    def set(self, value: float) -> None:
        if value != self.value:
            for case, keys in self.uses.items():
                for key, excess in keys.items():
                    case.set(key, value + excess)
        self.value = value


def read_constants(pricer: Pricer) -> list[Constant]:
    """Every fitted constant, tied to the cases that the pricer has open."""
    constants = []
    for folder in SECTIONS:
        for path in sorted((PRESETS / folder).glob("*.yaml")):
            for line in LINE.finditer(path.read_text()):
                constant = Constant(folder, path.stem, line[2], float(line[3]) * UNITS[line[4]],
                                    line[5])
                constant.unit = line[4] or ""
                for case in pricer.cases:
                    constant.bind(case)
                constants.append(constant)
    return constants


def section_of(place: Any, name: str) -> Any:
    """One of a mapping's, or a level of a list, which is added if it is missing."""
    if isinstance(place, list):
        place += [] if any(level["name"] == name for level in place) else [{"name": name}]
        return next(level for level in place if level["name"] == name)
    own = place.get(name, [] if name == "levels" else {})
    place[name] = {"base": own} if isinstance(own, str) else own
    return place[name]


def job_with_constants(case: Case, constants: Sequence[Constant]) -> dict[str, Any]:
    """The case's job, with these constants written into it as they now are."""
    job = copy.deepcopy(case.job)
    for constant in constants:
        for key in constant.uses.get(case, ()):
            *sections, last = key.decode().split(".")
            place: Any = job
            for section in sections:
                place = section_of(place, section)
            number = case.get(key) / UNITS[constant.unit or None]
            place[last] = f"{number:.9g} {constant.unit}".strip()
    return job


def round_constants(constants: Sequence[Constant]) -> None:
    for constant in constants:
        constant.set(float(f"{constant.value:.3g}"))


def write_constants(constants: Sequence[Constant]) -> None:
    for constant in constants:
        def rewritten(line: re.Match[str], own: Constant = constant) -> str:
            if line[2] != own.key:
                return line[0]
            number = np.format_float_positional(own.value / UNITS[line[4]], precision=3,
                                                fractional=False, trim="-")
            unit = f" {line[4]}" if line[4] else ""
            return f"{line[1]}{own.key}: {number}{unit} # fitted{line[5]}"

        path = PRESETS / constant.folder / f"{constant.name}.yaml"
        path.write_text(LINE.sub(rewritten, path.read_text()))


def solve(constants: Sequence[Constant], errors: Callable[[Vector], Vector], weights: Vector,
          pull: float, extras: Sequence[float] = ()) -> Vector:
    """Minimises the weighted mean of a robust loss of `errors`, which are logs of predicted over
    measured, plus pull^2 x the sum of each constant's squared log-distance from its prior.

    `extras` are positive unknowns of the measurements themselves, which `errors` is given."""
    count = len(constants)
    priors = np.log([constant.prior for constant in constants] + list(extras))
    scale = np.sqrt(weights / weights.sum())

    def residuals(logs: Vector) -> Vector:
        for constant, value in zip(constants, np.exp(logs)):
            constant.set(float(value))
        error = np.nan_to_num(errors(np.exp(logs[count:])))
        # Cauchy's loss: errors past about 10% are taken more and more for outliers.
        robust = np.sign(error) * 0.1 * np.sqrt(np.log1p((error / 0.1) ** 2))
        return np.concatenate([scale * robust, pull * (logs - priors)])

    least = np.log([constant.least for constant in constants] + [e / 100 for e in extras])
    most = np.log([constant.most for constant in constants] + [e * 100 for e in extras])
    start = np.log([constant.value for constant in constants] + list(extras))
    found = least_squares(residuals, np.clip(start, least + 1e-6, most - 1e-6),
                          bounds=(least, most), ftol=1e-4, xtol=1e-4, max_nfev=40)
    residuals(found.x)
    extra_values: Vector = np.exp(found.x[count:])
    return extra_values
