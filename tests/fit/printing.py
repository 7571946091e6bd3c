"""Prints fitted and left-out figures side by side."""

from statistics import median
from types import ModuleType
from typing import Any

Row = dict[str, Any]


def print_figures(title: str, fitted: dict[str, float], left_out: dict[str, float]) -> None:
    print(f"\n{title:28}{'fitted':>8}{'left out':>10}")
    for name in fitted:
        print(f"{name:28}{fitted[name]:8.1%}{left_out[name]:10.1%}")


def print_sets(score: ModuleType, fitted: list[Row], left_out: list[Row]) -> None:
    print(f"\n{'set':22}{'runs':>6}{'fitted':>8}{'left out':>10}{'its bias':>10}")
    for name in dict.fromkeys(row["set"] for row in fitted if row["measured"]):
        own = [[row for row in rows if row["set"] == name and row["measured"]]
               for rows in (fitted, left_out)]
        errors = [median(map(score.error, rows)) for rows in own]
        bias = median(row["predicted"] / row["measured"] - 1 for row in own[1])
        print(f"{name:22}{len(own[0]):6}{errors[0]:8.1%}{errors[1]:10.1%}{bias:+10.1%}")
    print("\nthe worst runs, left out")
    timed = [row for row in left_out if row["measured"]]
    for row in sorted(timed, key=score.error, reverse=True)[:12]:
        print(f"  {row['id']}: {row['predicted'] / row['measured'] - 1:+.0%}")
