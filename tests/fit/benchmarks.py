"""Fits the accelerators' kernel curves and the links' curves to micro-benchmarks."""

import re
from collections import Counter
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from constants import Constant, solve
from pricer import Case, Pricer, Vector

Row = dict[str, Any]

# The tables' names for accelerators, as a cluster's `accelerator`.
ACCELERATORS: dict[str, Any] = {
    "a100-80gb": "a100-80gb",
    "a100-80gb-pcie": {"base": "a100-80gb", "memory_bandwidth": "1.935 TB/s"},
    "h100-80gb": "h100-sxm",
    "h200": "h200-sxm",
    "b200": "b200",
    "gb200": "gb200",
    "gb300": "gb300",
    "tpu-v7-core": {"base": "tpu-v7-chip", "memory_bandwidth": "3.69 TB/s", "cores": 2,
                    "peak": {"bf16": "1153.5 TFLOP/s"}},
}
PRECISIONS = {"fp16": "bf16", "fp8-block": "mxfp8"}


class Timing(NamedTuple):
    """One measurement, and its prediction given the unknowns of its benchmark."""

    kind: str
    group: str  # groups weigh the same
    case: Case
    measured_s: float
    predict_s: Callable[[Vector], float]


# What benchmarks measure beside the kernel: the bytes per element and the launches of quantising
# the input, by blocks or as a whole; and how much slower inference's attention is than training's.
BLOCK_BYTES, BLOCK_S, TENSOR_BYTES, TENSOR_S, INFERENCE = range(5)
EXTRAS = [3, 2e-6, 6, 1e-5, 1.2]


def matmul_timing(case: Case, row: Row) -> Timing:
    m, n, k = (float(row[side]) for side in "mnk")
    precision = PRECISIONS.get(row["precision"], row["precision"])
    quantises = row["set"] == "aic-gemm" and precision != "bf16"
    per_tensor = row["precision"] == "fp8"  # it first finds the tensor's maximum
    matmul_s = case.timer(f"matmul.{precision}", m, n, k)

    def predict_s(extras: Vector) -> float:
        time_s = matmul_s()
        if quantises:
            moved = m * k * extras[TENSOR_BYTES if per_tensor else BLOCK_BYTES]
            time_s += case.timer("elementwise", moved)()
            time_s += extras[TENSOR_S if per_tensor else BLOCK_S]
        return time_s

    group = f"{row['accelerator']} {row['precision']} {row['set'].split('-')[0]}"
    return Timing("matmul", group, case, float(row["time_us"]) / 1e6, predict_s)


def attention_timing(case: Case, row: Row) -> Timing:
    queries = float(row["seq"])
    sizes = (float(row["batch"]) * float(row["heads"]), queries,
             queries / (2 if row["causal"] == "1" else 1), float(row["head_dim"]))
    time_s = case.timer("attention_backward" if row["pass"] == "bwd" else "attention_forward",
                        *sizes)

    def predict_s(extras: Vector) -> float:
        return time_s() * (float(extras[INFERENCE]) if row["set"] == "aic-attn" else 1)

    group = f"{row['accelerator']} {row['pass']} {row['set']}"
    return Timing("attention", group, case, float(row["time_us"]) / 1e6, predict_s)


def kernel_timings(pricer: Pricer, score: ModuleType, folder: Path) -> list[Timing]:
    """Leaves out what training on these parts does not run: best-shape ceilings, block scales
    without hardware for them, the power-capped PCIe card's matmuls, decoding, 8-bit attention and
    superseded releases."""
    cases = {name: pricer.open({"cluster": {"base": "dgx-h100", "accelerator": accelerator},
                                "devices": 1}) for name, accelerator in ACCELERATORS.items()}
    timings = [matmul_timing(cases[row["accelerator"]], row)
               for row in score.read_table(folder / "gemm.csv")
               if row["accelerator"] in cases and row["set"] != "mamf-best"
               and "pcie" not in row["accelerator"]
               and (row["precision"] != "fp8-block" or "b200" in row["accelerator"])]
    return timings + [attention_timing(cases[row["accelerator"]], row)
                      for row in score.read_table(folder / "attention.csv")
                      if row["precision"] == "bf16" and row["pass"] != "decode"
                      and not row["set"].endswith("2024")]


def collective_timing(pricer: Pricer, cases: dict[str, Case], row: Row) -> Timing:
    name = f"{row['cluster']} {row['devices']} {row['per_domain']}"
    if name not in cases:
        cases[name] = pricer.open({"cluster": row["cluster"], "devices": int(row["devices"]),
                                   "layout": {"per_domain": int(row["per_domain"])}})
    copies = [row["copies"]] if row.get("copies") else []
    time_s = cases[name].timer(row["op"], float(row["bytes"]), *copies)
    return Timing(row.get("kind", "collective"), f"{row['set']} {row['cluster']}", cases[name],
                  float(row["time_us"]) / 1e6, lambda _: time_s())


def dispatch_rows(folder: Path) -> list[Row]:
    """The table of HybridEP against plain all-to-all: 4096 tokens of 7168 in 16 bits, taken to be
    sent to 8 experts each."""
    rows = []
    pattern = r"^\| (\d+) \| (?:dispatch|combine) \| (\d+) \| (\d+) \| (\d+) \| (\d+) \|$"
    for ep, *times in re.findall(pattern, (folder / "alltoall.md").read_text(), re.MULTILINE):
        for column, time_us in enumerate(times):
            rack = column < 2
            rows.append({"kind": "dispatch", "set": "dispatch", "op": "all_to_all", "devices": ep,
                         "cluster": "gb200-nvl72" if rack else "dgx-h100",
                         "per_domain": ep if rack else 8, "bytes": 4096 * 7168 * 2 * 8,
                         "copies": 0 if column % 2 else 8, "time_us": time_us})
    return rows


def link_timings(pricer: Pricer, score: ModuleType, folder: Path) -> list[Timing]:
    cases: dict[str, Case] = {}
    rows = score.read_table(folder / "collectives.csv") + dispatch_rows(folder)
    return [collective_timing(pricer, cases, row) for row in rows]


def fit_timings(constants: Sequence[Constant], timings: Sequence[Timing],
                extras: Sequence[float] = ()) -> dict[str, tuple[int, float]]:
    """Returns the number of timings of each kind, and their median error."""
    sizes = Counter(timing.group for timing in timings)
    weights = np.array([1 / max(sizes[timing.group], 20) for timing in timings])
    measured_s = np.array([timing.measured_s for timing in timings])

    def errors(values: Vector) -> Vector:
        logs: Vector = np.log([timing.predict_s(values) for timing in timings] / measured_s)
        return logs

    final = np.abs(np.expm1(errors(solve(constants, errors, weights, 0.002, extras))))
    kinds = np.array([timing.kind for timing in timings])
    return {kind: (int((kinds == kind).sum()), float(np.median(final[kinds == kind])))
            for kind in dict.fromkeys(kinds)}
