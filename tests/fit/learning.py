"""Replays each team's runs as a user's own, through the program, with constants that were fitted
without that team. replay.py, in the folder of measurements, owns the definitions of the figures."""

import importlib
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any, Optional, Sequence

from scoring import TABLES

Row = dict[str, Any]
Priors = dict[str, dict[str, Any]]

NO_JOB = {"name": "each candidate is a whole job"}
CHANCES = (0, 0.1, 0.2, 0.3, 0.4, 0.5)


def ask(score: ModuleType, binary: str, command: str, job: Row, files: dict[str, Row]) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        words = [binary, command, "-"]
        for name, content in files.items():
            (Path(folder) / name).write_text(json.dumps(content))
            words += [f"--{name}", str(Path(folder) / name)]
        report: Row
        report, said = score.ask(words, job)
    if not report:
        raise SystemExit(f"{command} refused {job}: {said}")
    return report


def replay_figures(score: ModuleType, binary: str, folder: Path, rows: Sequence[Row],
                   priors: Optional[Priors] = None) -> dict[str, dict[str, float]]:
    """`rows` are from predict_left_out(). Without `priors`, every team has the built-in one."""
    sys.path.insert(0, str(folder))
    replay: Any = importlib.import_module("replay").Replay

    def ask_with(self: Any, command: str, row: Row, **lists: list[Row]) -> Row:
        files: dict[str, Row] = {name: {name: items} for name, items in lists.items()}
        files["runs"] |= {"prior": priors[row["team"]]} if priors else {}
        return ask(score, binary, command, row["job"] if command == "eval" else NO_JOB, files)

    left_out: Any = type("LeftOut", (replay,), {"job": lambda self, row: row["job"],
                                                "ask_with": ask_with})
    found = {}
    parts = {table: [row for row in rows if row["table"] == table] for table in TABLES}
    if priors:
        parts["field, without quirks"] = [row for row in parts["field"] if row["family"] != "quirk"]
    for name, part in parts.items():
        own = left_out.__new__(left_out)
        own.baseline = False
        own.rows = [row for row in part if row["plan"]]
        found[name] = own.figures() if part else {}
    return found


def pair_chances(score: ModuleType, binary: str, rows: Sequence[Row],
                 priors: Optional[Priors] = None) -> list[tuple[float, bool]]:
    """For each pair of layouts in a sweep: the stated chance that the one predicted slower is the
    faster, and whether it was."""
    def ask_pair(pair: tuple[Row, Row]) -> Optional[tuple[float, bool]]:
        files: dict[str, Row] = {"candidates": {"candidates": [row["job"] for row in pair]}}
        files["runs"] = {"runs": []} | ({"prior": priors[pair[0]["team"]]} if priors else {})
        trials = ask(score, binary, "tune", NO_JOB, files)["next"]
        if len(trials) < 2 or trials[0]["step_s"] > trials[1]["step_s"]:
            return None
        first, second = (pair[trial["candidate"]] for trial in trials)
        return trials[1]["chance_of_beating_first"], second["measured"] < first["measured"]

    sweeps = score.grouped((row for row in rows if row["measured"] and row["plan"]),
                           *score.SWEEP_KEYS).values()
    ranked = [sorted(sweep, key=lambda row: float(row["predicted"])) for sweep in sweeps]
    # Those that the model cannot tell apart lie near each other in the ranking.
    pairs = [pair for sweep in ranked for gap in (1, 2, 4) for pair in zip(sweep, sweep[gap:])]
    with ThreadPoolExecutor(2) as pool:
        return [found for found in pool.map(ask_pair, pairs) if found]


def print_chances(pairs: Sequence[tuple[float, bool]]) -> None:
    print("\nleft-out pairs: the stated chance that the slower estimate wins, and how often it did")
    for low, high in zip(CHANCES, CHANCES[1:]):
        own = [pair for pair in pairs if low < pair[0] <= high]
        stated, won = (sum(values) / len(own) for values in zip(*own))
        print(f"  {low:.0%} to {high:.0%}: stated {stated:.0%}, won {won:.0%} of {len(own)}")
