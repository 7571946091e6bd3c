"""Fits the accelerators' kernel curves and the links' curves to micro-benchmarks, and rewrites
those constants in the presets."""

import math
import re
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Callable, NamedTuple, Sequence

import numpy as np

from pricer import Case, Pricer, Vector
from scoring import load_score

if TYPE_CHECKING:  # constants.py takes PRIORS from here, so functions import it when they run
    from constants import Constant

Row = dict[str, Any]

# Where each search starts, what it is drawn towards where the data say little, and its limits.
PRIORS: dict[str, tuple[float, float, float]] = {
    "floor": (3e-6, 5e-7, 2e-5),
    "memory_efficiency": (0.8, 0.3, 1),
    "matmul_efficiency": (0.75, 0.2, 1),
    "matmul_efficiency_8bit": (0.7, 0.2, 1),
    "matmul_efficiency_4bit": (0.6, 0.2, 1),
    "matmul_ramp": (250, 10, 5000),
    "wave_loss": (0.3, 0.01, 1),
    "grouped_efficiency": (0.85, 0.3, 1),
    "attention_forward": (0.65, 0.1, 1),
    "attention_backward": (0.55, 0.1, 1),
    "attention_ramp_keys": (500, 10, 10000),
    "efficiency": (0.8, 0.3, 1),
    "send_efficiency": (0.6, 0.2, 1),
    "all_to_all_efficiency": (0.8, 0.3, 1),
    "tree_efficiency": (0.6, 0.02, 1),
    "in_switch_efficiency": (0.6, 0.2, 1),
    "ramp": (5e5, 1e3, 1e8),
    "launch": (1e-5, 1e-6, 2e-4),
    "latency": (2e-6, 2e-7, 1e-4),
}

# What benchmarks measure beside the kernel, with a first guess. The fit finds these too.
UNKNOWNS: dict[str, float] = {
    # Quantising a matmul's input, by blocks or as a whole: bytes per element, and its launches.
    "block bytes": 3, "block seconds": 2e-6, "tensor bytes": 6, "tensor seconds": 1e-5,
    # Inference's attention against training's; it also writes the cache.
    "inference slowdown": 1.2, "inference seconds": 5e-6,
    # Of a B200 whose kernels run long enough to meet its power limit.
    "throttled matmul slowdown": 1.3, "throttled attention slowdown": 1.1,
    # The rest of a whole expert layer: bytes per routed element, and its launches.
    "aic-moe-trtllm bytes": 8, "aic-moe-trtllm seconds": 2e-5,
    "aic-moe-sglang bytes": 8, "aic-moe-sglang seconds": 2e-5,
    "aiter-moe bytes": 8, "aiter-moe seconds": 2e-5,
}
EXTRAS = list(UNKNOWNS.values())

# The tables' names for accelerators, as a cluster's `accelerator`. Where a table leaves the part
# open, its best timings match those published for the one chosen here.
ACCELERATORS: dict[str, Any] = {
    **{name: name for name in ("a100-80gb", "a100-80gb-pcie", "b200", "b300", "gb200", "gb300",
                               "gh200")},
    "h100-80gb": "h100-sxm",
    "h200": "h200-sxm",
    "h800": "h800-sxm",
    "h20": "h20-sxm",
    "l40s": "l40s-48gb",
    "rtx-pro-6000": "rtx-pro-6000-96gb",
    "mi300x": "mi300x-oam",
    "mi355x": "mi355x-oam",
    "mi350x-or-mi355x": "mi355x-oam",
    "tpu-v7-core": {"base": "tpu-v7-chip", "memory_bandwidth": "3.69 TB/s", "cores": 2,
                    "peak": {"bf16": "1153.5 TFLOP/s"}},
}
BLACKWELLS = ("b200", "b300", "gb200", "gb300")
CACHE_BYTES = {"l40s": 96 * 2**20, "rtx-pro-6000": 128 * 2**20}  # their L2
ELEMENT_BYTES = {"bf16": 2, "nvfp4": 0.5, "mxfp4": 0.5}  # otherwise 1
TILE_ROWS = 128
GROUPED_KINDS = ("grouped matmul", "expert layer")
LOOP_KIND = "matmul for each group"


class Timing(NamedTuple):
    """One measurement, and its prediction given the values of its unknowns."""

    kind: str
    hardware: str
    source: str
    variant: str  # timings that agree in all of these four are a group, and groups weigh the same
    case: Case
    measured_s: float
    predict_s: Callable[..., Any]  # takes a float for each unknown
    unknowns: tuple[str, ...] = ()


def seconds(row: Row) -> float:
    return float(row["time_us"]) / 1e6


def precision_of(row: Row) -> str:
    """Blackwell scales blocks in hardware. On Hopper, DeepGEMM's run as fast as plain fp8."""
    blocks = "mxfp8" if row["accelerator"] in BLACKWELLS else "fp8"
    return str({"fp16": "bf16", "fp8-block": blocks}.get(row["precision"], row["precision"]))


def kernel_timing(kind: str, case: Case, row: Row, predict_s: Callable[..., Any],
                  *unknowns: str) -> Timing:
    """A throttled source's slowdown is an unknown, lest it pass for the kernels' own."""
    source = re.sub(r"-(fwd|dgrad|wgrad)$", "", row["set"])
    variant = f"{row['precision']} {row['pass'] if kind == 'attention' else ''}"
    timing = Timing(kind, row["accelerator"], source, variant, case, seconds(row), predict_s,
                    unknowns)
    if row["accelerator"] == "b200" and (source.startswith("simumax")
                                         or row.get("kernel") == "torch._grouped_mm"):
        unknown = f"throttled {'attention' if kind == 'attention' else 'matmul'} slowdown"
        return timing._replace(predict_s=lambda factor: factor * predict_s(), unknowns=(unknown,))
    return timing


def matmul_timing(case: Case, row: Row) -> Timing:
    m, n, k = (float(row[side]) for side in "mnk")
    matmul_s = case.timer(f"matmul.{precision_of(row)}", m, n, k)
    if row["set"] != "aic-gemm" or row["precision"] == "bf16":
        return kernel_timing("matmul", case, row, matmul_s)
    cast = "tensor" if row["precision"] == "fp8" else "block"  # the first finds the maximum too
    pass_s = case.timer("elementwise", m * k)
    return kernel_timing("matmul", case, row,
                         lambda moved, launch_s: matmul_s() + moved * pass_s() + launch_s,
                         f"{cast} bytes", f"{cast} seconds")


def runs_in_training(row: Row) -> bool:
    """Not ceilings over all shapes, nor block scales that neither the hardware nor DeepGEMM
    applies, nor operands that a benchmark's loop keeps in a large cache."""
    if row["precision"] == "fp8-block":
        return row["accelerator"] in BLACKWELLS + ("h800", "h20")
    m, n, k = (float(row[side]) for side in "mnk")
    operand_bytes = (m + n) * k * ELEMENT_BYTES.get(row["precision"], 1)
    cached = 1e6 < operand_bytes < CACHE_BYTES.get(row["accelerator"], 0) and m < 2 * TILE_ROWS
    return row["set"] != "mamf-best" and not cached


def attention_timing(case: Case, row: Row) -> Timing:
    queries = float(row["seq"])
    sizes = (float(row["batch"]) * float(row["heads"]), queries,
             queries / (2 if row["causal"] == "1" else 1), float(row["head_dim"]))
    time_s = case.timer("attention_backward" if row["pass"] == "bwd" else "attention_forward",
                        *sizes)
    if row["set"] == "aic-attn":
        return kernel_timing("attention", case, row,
                             lambda slowdown, launch_s: slowdown * time_s() + launch_s,
                             "inference slowdown", "inference seconds")
    return kernel_timing("attention", case, row, time_s)


def is_current_attention(row: Row) -> bool:
    """16-bit kernels that sum in 32 bits, unless a later release supersedes them, or cuDNN's is
    twice as fast."""
    return (row["precision"] == "bf16" and row["pass"] != "decode"
            and not row["set"].endswith(("2024", "atomic16"))
            and (row["accelerator"], row["set"]) != ("rtx-pro-6000", "aic-attn"))


def group_rows(row: Row) -> float:
    """The model adds half a tile to uneven groups. Even ones are padded to whole tiles instead."""
    rows = float(row["m_per_group"])
    if row["routing"] != "even" or float(row["groups"]) == 1 or rows <= TILE_ROWS / 2:
        return rows
    return (math.ceil(rows / TILE_ROWS) - 0.5) * TILE_ROWS


def grouped_timing(case: Case, row: Row) -> Timing:
    """Transformer Engine runs a dense kernel for each group, which adds its weight gradient to a
    32-bit sum."""
    what = f"matmul.{precision_of(row)}"
    groups, m, n, k = (float(row[size]) for size in ("groups", "m_per_group", "n", "k"))
    if row["kernel"] == "transformer-engine":
        one_s = case.timer(what, *{"fwd": (m, n, k), "dgrad": (m, k, n),
                                   "wgrad": (n, k, m, 1, 8)}[row["pass"]])
        return kernel_timing(LOOP_KIND, case, row, lambda: groups * one_s())
    shapes = {"fwd": (group_rows(row), n, k), "dgrad": (group_rows(row), k, n), "wgrad": (n, k, m)}
    passes = [case.timer(what, *shapes[name], groups) for name in row["pass"].split("+")]
    return kernel_timing("grouped matmul", case, row, lambda: sum(time_s() for time_s in passes))


def expert_layer_timing(case: Case, row: Row) -> Timing:
    """Two grouped matmuls, with sorting, the activation and the weighted sum around them."""
    what, groups, hidden = f"matmul.{precision_of(row)}", float(row["groups"]), float(row["hidden"])
    width = float(row["expert_ffn"]) / float(row["etp"])
    up_s = case.timer(what, group_rows(row), 2 * width, hidden, groups)
    down_s = case.timer(what, group_rows(row), hidden, width, groups)
    pass_s = case.timer("elementwise", float(row["rows"]) * (hidden + width))
    return kernel_timing("expert layer", case, row,
                         lambda moved, launch_s: up_s() + down_s() + moved * pass_s() + launch_s,
                         f"{row['set']} bytes", f"{row['set']} seconds")


def grouped_timings(cases: dict[str, Case], rows: Sequence[Row]) -> list[Timing]:
    """Of whole layers, those of tuned kernels in 16 bits or plain fp8, with enough rows to reach
    every expert. Of two timings of one weight gradient, the faster does not add to the sum."""
    layers = [row for row in rows if row["op"] == "fused_moe" and "triton" not in row["kernel"]
              and row["precision"] in ("bf16", "fp8") and float(row["m_per_group"]) >= 16]
    slowest = {(row["accelerator"], row["groups"], row["m_per_group"], row["n"]): row
               for row in sorted(rows, key=seconds) if row["pass"] == "wgrad"}
    matmuls = [row for row in rows if row["op"] == "grouped_gemm"
               and "quantising" not in row["kernel"]
               and (row["pass"] != "wgrad" or row in slowest.values())]
    return ([grouped_timing(cases[row["accelerator"]], row) for row in matmuls]
            + [expert_layer_timing(cases[row["accelerator"]], row) for row in layers])


def kernel_timings(pricer: Pricer, score: ModuleType, folder: Path) -> list[Timing]:
    """Of the parts in ACCELERATORS; the others have only ceilings, block scales or a power cap."""
    cases = {name: pricer.open({"cluster": {"base": "dgx-h100", "accelerator": accelerator},
                                "devices": 1}) for name, accelerator in ACCELERATORS.items()}

    def rows(*tables: str) -> list[Row]:
        return [row for table in tables for row in score.read_table(folder / table)
                if row["accelerator"] in cases]

    return ([matmul_timing(cases[row["accelerator"]], row)
             for row in rows("gemm.csv", "field/gemm.csv") if runs_in_training(row)]
            + [attention_timing(cases[row["accelerator"]], row)
               for row in rows("attention.csv", "field/attention.csv") if is_current_attention(row)]
            + grouped_timings(cases, rows("field/grouped_gemm.csv")))


def collective_timing(pricer: Pricer, cases: dict[str, Case], row: Row) -> Timing:
    name = f"{row['cluster']} {row['devices']} {row['per_domain']}"
    if name not in cases:
        cases[name] = pricer.open({"cluster": row["cluster"], "devices": int(row["devices"]),
                                   "layout": {"per_domain": int(row["per_domain"])}})
    copies = [row["copies"]] if row.get("copies") else []
    time_s = cases[name].timer(row["op"], float(row["bytes"]), *copies)
    return Timing(row.get("kind", "collective"), row["cluster"], row["set"], "", cases[name],
                  seconds(row), time_s)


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


def grouped(timings: Sequence[Timing], *keys: str) -> dict[tuple[Any, ...], list[int]]:
    """The places of the timings that agree in these keys."""
    places = defaultdict(list)
    for place, timing in enumerate(timings):
        places[tuple(getattr(timing, key) for key in keys)].append(place)
    return places


def log_errors(constants: Sequence["Constant"],
               timings: Sequence[Timing]) -> Callable[[Vector], Vector]:
    """From the unknowns to log(predicted / measured). A search moves one constant at a time, so
    only the timings that depend on it are priced anew."""
    def part(case: Case, unknowns: tuple[str, ...], places: list[int]) -> Callable[[Vector], Any]:
        own = [constant for constant in constants if case in constant.uses]
        indices = [list(UNKNOWNS).index(name) for name in unknowns]

        @lru_cache(maxsize=32)
        def priced(_constants: tuple[float, ...], values: tuple[float, ...]) -> Any:
            return np.log([timings[at].predict_s(*values) / timings[at].measured_s
                           for at in places])

        return lambda extras: priced(tuple(constant.value for constant in own),
                                     tuple(float(extras[index]) for index in indices))

    parts = [(np.array(places), part(key[0], key[1], places))
             for key, places in grouped(timings, "case", "unknowns").items()]

    def errors(extras: Vector) -> Vector:
        logs = np.zeros(len(timings))
        for places, own_errors in parts:
            logs[places] = own_errors(extras)
        return logs

    return errors


def fit_once(constants: Sequence["Constant"], timings: Sequence[Timing], unknowns: Sequence[float],
             held: Sequence[str] = ()) -> Vector:
    """The unknowns named in `held` keep their values."""
    from constants import solve

    weights = np.zeros(len(timings))
    for places in grouped(timings, "kind", "hardware", "source", "variant").values():
        weights[places] = 1 / max(len(places), 20)  # a very small group weighs less
    errors = log_errors(constants, timings)
    keeps = np.isin(list(UNKNOWNS)[:len(unknowns)], held)
    found = solve(constants, lambda values: errors(np.where(keeps, unknowns, values)), weights,
                  0.002, unknowns)
    return np.where(keeps, unknowns, found)


def fit(constants: Sequence["Constant"], timings: Sequence[Timing], extras: Sequence[float],
        held: Sequence[str] = ()) -> Vector:
    """Sets the constants, starting from their priors, and returns the unknowns. Grouped matmuls
    come second, so that they do not bend the dense curves. Loops of dense kernels are a check."""
    for constant in constants:
        constant.set(constant.prior)
    first = [timing for timing in timings if timing.kind not in (*GROUPED_KINDS, LOOP_KIND)]
    second = [timing for timing in timings if timing.kind in GROUPED_KINDS]
    dense = [constant for constant in constants if constant.key != "grouped_efficiency"]
    unknowns = fit_once(dense, first, extras, held)
    if not second:
        return unknowns
    return fit_once([c for c in constants if c not in dense], second, list(unknowns),
                    [*held, *{name for timing in first for name in timing.unknowns}])


def median_error(logs: Vector) -> float:
    return float(np.median(np.abs(np.expm1(logs))))


def left_out_errors(constants: Sequence["Constant"], timings: Sequence[Timing],
                    unknowns: Vector) -> Vector:
    """Each source's errors under a fit to the others, with the unknowns as they were found. They
    are NaN where no other source times that kind of kernel on the same hardware."""
    fitted = [constant.value for constant in constants]
    logs = np.full(len(timings), np.nan)
    for (source,), places in grouped(timings, "source").items():
        others = [timing for timing in timings if timing.source != source]
        timed = grouped(others, "kind", "hardware", "variant")
        places = [at for at in places
                  if (timings[at].kind, timings[at].hardware, timings[at].variant) in timed]
        if places:
            fit(constants, others, list(unknowns), held=list(UNKNOWNS))
            logs[places] = log_errors(constants, [timings[at] for at in places])(unknowns)
            for constant, value in zip(constants, fitted):
                constant.set(value)
    return logs


def print_errors(timings: Sequence[Timing], logs: Vector, left_out: Vector) -> None:
    print(f"\n{'':44}{'timings':>8}{'error':>8}{'bias':>8}{'left out':>16}")
    rows = grouped(timings, "kind") | grouped(timings, "kind", "hardware")
    for key, places in sorted(rows.items()):
        unseen = left_out[places][~np.isnan(left_out[places])]
        print(f"{key[0] if len(key) == 1 else '  ' + key[1]:44}{len(places):8}"
              f"{median_error(logs[places]):8.1%}{np.expm1(np.median(logs[places])):+8.1%}"
              + (f"{median_error(unseen):8.1%} of {len(unseen)}" if len(unseen) else ""))


def fit_benchmarks(library: Path, folder: Path, leave_out: bool) -> None:
    """With `leave_out` it also predicts each source from a fit to the others."""
    from constants import read_constants, round_constants, write_constants

    score = load_score(folder)
    pricer = Pricer(library)
    tables = {"accelerators": kernel_timings(pricer, score, folder),
              "links": link_timings(pricer, score, folder)}
    every_constant = read_constants(pricer)
    for data, timings in tables.items():
        constants = [constant for constant in every_constant if constant.data == data]
        unknowns = fit(constants, timings, EXTRAS if data == "accelerators" else [])
        round_constants(constants)
        write_constants(constants)
        print_errors(timings, log_errors(constants, timings)(unknowns),
                     left_out_errors(constants, timings, unknowns) if leave_out
                     else np.full(len(timings), np.nan))
        for name, value in zip(UNKNOWNS, unknowns):
            print(f"{name}: {value:.3g}")
        for constant in constants:
            if constant.is_on_limit():
                print(f"{constant} sits on its limit: {constant.value:.3g}")
