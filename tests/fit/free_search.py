"""Plans measured jobs with their layouts left open, as the search finds any hole in the model.

free_search.py MESHPLAN MEASURED_FOLDER prints the winners that claim the most."""

import sys
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from pathlib import Path
from statistics import median
from types import ModuleType
from typing import Any, Sequence

from scoring import TABLES, load_score

Row = dict[str, Any]

JOBS_PER_SET = 3
MANY_CHUNKS = 8
SHOWN_KEYS = "tp cp pp ep chunks micro_batch zero recompute".split()


def best_runs(score: ModuleType, rows: Sequence[Row]) -> list[Row]:
    """The fastest run of each job, for each set's jobs with the most runs."""
    timed = [row for row in rows if row["measured"] and row["predicted"] and row["plan"]["fits"]
             and row["family"] not in score.UNSCORED_FAMILIES]
    best = []
    for own in score.grouped(timed, "set").values():
        jobs = sorted(score.grouped(own, *score.SWEEP_KEYS).values(), key=len, reverse=True)
        best += [min(job, key=itemgetter("measured")) for job in jobs[:JOBS_PER_SET]]
    return best


def plan_freely(score: ModuleType, binary: str, folder: Path, rows: Sequence[Row]) -> list[Row]:
    """Of one table's scored rows, the best runs, each with its job's `winner`. Its `claim` is the
    share of the run's predicted step that the winner saves."""
    models = {row["model"]: row for row in score.read_table(folder / "models.csv")}

    def with_winner(row: Row) -> Row:
        job = score.training_job(row, models) | {"layout": {}}
        plans = score.ask([binary, "plan", "-", "--top", "1"], job)[0].get("plans")
        if not plans:  # the team's own code has a model or a format that the release lacks
            job["software"]["launch"] = None
            plans = score.ask([binary, "plan", "-", "--top", "1"], job)[0].get("plans")
        return row | ({"winner": plans[0], "claim": 1 - plans[0]["step_s"] / row["predicted"]}
                      if plans else {})

    with ThreadPoolExecutor(2) as pool:
        return [row for row in pool.map(with_winner, best_runs(score, rows)) if "winner" in row]


def share_with_many_chunks(plans: Sequence[Row]) -> float:
    chunks: list[int] = [plan["layout"]["chunks"] for plan in plans if plan["layout"]["pp"] > 1]
    return sum(count >= MANY_CHUNKS for count in chunks) / len(chunks)


def free_figures(rows: Sequence[Row]) -> dict[str, float]:
    claims = sorted(row["claim"] for row in rows)
    return {"median claim": median(claims),
            "claim of the top tenth": claims[len(claims) * 9 // 10],
            "median claim over measured": median(1 - row["winner"]["step_s"] / row["measured"]
                                                 for row in rows),
            "winners with many chunks": share_with_many_chunks([row["winner"] for row in rows]),
            "best runs with many chunks": share_with_many_chunks([row["plan"] for row in rows])}


def main(binary: str, folder: Path) -> None:
    score = load_score(folder)
    rows = []
    for place in TABLES.values():
        scored, _ = score.score(binary, "training", folder / place)
        rows += plan_freely(score, binary, folder / place, scored)
    for row in sorted(rows, key=itemgetter("claim"), reverse=True)[:20]:
        ran, won = row["plan"]["layout"], row["winner"]["layout"]
        changes = [f"{key} {ran.get(key)} to {won.get(key)}" for key in SHOWN_KEYS
                   if ran.get(key) != won.get(key)]
        print(f"{row['claim']:4.0%} {row['id']}: {', '.join(changes)}")
    print(f"\n{len(rows)} jobs, at most {max(row['winner']['layout']['chunks'] for row in rows)} "
          "chunks")
    for name, value in free_figures(rows).items():
        print(f"{name:28}{value:8.1%}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
