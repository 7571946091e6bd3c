"""Times the planner's page in Chromium, and prints its table of docs/speed.md in Markdown.

usage: timing.py PAGE RUNS
"""

import gzip
import statistics
import sys
import tempfile
from pathlib import Path

from chromium import Chromium
from planner_page import SETTLED, PlannerPage, field

MOST_BYTES = 2e6
NEW_PLAN_TARGET_S = 0.5

# The page's clock, in seconds, when the frame with the answer has been drawn.
DRAWN = f"""{SETTLED}.then(() => new Promise(resolve =>
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() / 1000)))))"""


def time_visit(url: str) -> tuple[float, float]:
    """Seconds to the first plan in a new browser, and from a key to the next such plan."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Chromium(Path(profile))
        try:
            page = PlannerPage(browser, url)
            page.open()
            first_s = browser.value(DRAWN)
            browser.value("addEventListener('input', e => window.typed = e.timeStamp / 1000)")
            page.start_typing(field("training.sequence"), "4096")
            next_s = browser.value(DRAWN) - browser.value("typed")
            assert "llama3-70b (70.6B) on 1,024 devices" in page.title() and "4,096" in page.title()
            return first_s, next_s
        finally:
            browser.close()


def main() -> int:
    path = Path(sys.argv[1]).resolve()
    size = len(gzip.compress(path.read_bytes()))
    visits = [time_visit(path.as_uri()) for _ in range(int(sys.argv[2]))]
    first_s, next_s = (statistics.median(times) for times in zip(*visits))
    rows = [("Size, gzipped", f"{MOST_BYTES / 1e6:g} MB", f"{size / 1e6:.2f} MB",
             size < MOST_BYTES),
            ("From opening it to a plan of Llama 3 70B, 1,024 H100", "", f"{first_s:.2f} s", True),
            ("From typing a new sequence length to its plan", f"{NEW_PLAN_TARGET_S} s",
             f"{next_s:.2f} s", next_s <= NEW_PLAN_TARGET_S)]
    print("| The page | Target | Measured |\n|---|--:|--:|")
    for name, target, measured, met in rows:
        print(f"| {name}{'' if met else ' (**missed**)'} | {target} | {measured} |")
    return 0 if all(row[-1] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
