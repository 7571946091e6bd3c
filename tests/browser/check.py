"""Opens each kind of page that meshplan writes in Chromium, and uses it as a reader would.

usage: check.py BINARY [--screenshots FOLDER] [--only NAME ...]
"""

import argparse
import base64
import json
import shlex
import subprocess
import sys
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from chromium import Chromium

DESK, PHONE = 1100, 390
SMALL = "--model llama3-8b --cluster dgx-h100 --sequence 4096 --global-batch 64"
SERVING = ("--model llama3-70b --cluster dgx-h100 --input-tokens 2048 --output-tokens 512 "
           "--precision fp8")
MARKUP = "<b id=injected>\"&'</b></script></svg>"
EXAMPLES = Path(__file__).resolve().parents[2] / "docs" / "examples"
# Slowest first: 10, 12.5, 20, 25, 40, 43 and 200 GB/s.
BANDWIDTHS = ["10GB/s", "100Gbps", "20GB/s", "200Gb/s", "40GB/s", "40GiB/s", "1.6Tbit/s"]

COMMANDS = {
    "plan": f"plan {SMALL} --devices 8",
    "plan-100k": "plan --model llama3-405b --cluster h100-campus --devices 98304 --sequence 8192 "
                 "--global-batch 12288 --top 1000",
    "experts": "plan --model deepseek-v3 --cluster gb200-nvl72 --devices 1024 --sequence 4096 "
               "--global-batch 4096 --top 3",
    "eval": "eval --model llama3-70b --cluster dgx-h100 --devices 512 --sequence 8192 "
            "--global-batch 256 --tp 8 --pp 4",
    "torus": "plan --model llama3-70b --cluster tpu-v5p --devices 512 --sequence 8192 "
             "--global-batch 512 --top 3",
    "nothing-fits": f"plan {SMALL} --devices 1",
    "markup": f"plan {SMALL} --devices 16 --top 2 --set "
              + shlex.quote("cluster.name=" + json.dumps(MARKUP)),
    "serving": f"plan {SERVING} --devices 8 --max-tpot 30ms",
    "serving-apart": f"plan {SERVING} --devices 64 --disaggregated --top 3",
    "sweep": "sweep --model llama3-8b --cluster dgx-h100 --sequence 4096 --global-batch 1024 "
             "--over devices=1..131072",
    "heat-map": f"sweep {SMALL} --over devices=2..32 --over training.sequence=2048..16384",
    "bandwidths": f"sweep {SMALL} --devices 16 --tp 8 --over cluster.levels.leaf.bandwidth="
                  + ",".join(sorted(BANDWIDTHS)),
    "place": f"place {SMALL} --devices 64 --tp 8 --pp 1 --cp 1 --nodes gpu[01-07,10] --topology "
             + shlex.quote(str(EXAMPLES / "parts" / "topology.conf")),
    "compare": "compare --model llama3-70b --sequence 8192 --global-batch 512 --devices 256 "
               "--cluster dgx-h100 --cluster gb200-nvl72 --cluster tpu-v5p",
    "collective": "collective all_reduce --cluster dgx-h100 --devices 64 --bytes 1GiB",
}


@dataclass
class Page:
    browser: Chromium
    command: list[str]
    path: Path

    def write(self, form: str, path: Path) -> None:
        done = subprocess.run([*self.command, "--format", form, "-o", str(path)],
                              capture_output=True, text=True, check=False)
        assert done.returncode in (0, 1), done.stderr

    def shown_plans(self) -> list[str]:
        return self.browser.each("[data-plan][open]", "e.dataset.plan")

    def recommended(self) -> str:
        """The rank that the JSON gives the recommended plan."""
        path = self.path.with_suffix(".json")
        self.write("json", path)
        return str(json.loads(path.read_text())["recommended"]["rank"] or "rec")

    def ranks_plans(self) -> bool:
        return self.command[1] == "plan" and self.path.stem != "nothing-fits"


def assert_words_clear(browser: Chromium) -> None:
    """No text in a picture leaves it, or runs into another."""
    for frame, *texts in browser.each(
            "svg", "[e, ...e.querySelectorAll('text')].map(part => "
                   "({...part.getBoundingClientRect().toJSON(), text: part.textContent}))"):
        for index, a in enumerate(texts):
            assert (a["left"] > frame["left"] - 2 and a["right"] < frame["right"] + 2
                    and a["top"] > frame["top"] - 2 and a["bottom"] < frame["bottom"] + 2), \
                f"{a['text']!r} leaves its picture"
            for b in texts[:index]:
                across = min(a["right"], b["right"]) - max(a["left"], b["left"])
                down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
                assert across < 1 or down < 3, f"{a['text']!r} runs into {b['text']!r}"


def opens(page: Page) -> None:
    page.write("html", page.path)
    page.browser.emulate(DESK)
    page.browser.open(page.path)
    assert page.browser.each("h1", "e.textContent") == [page.browser.value("document.title")]
    assert page.browser.each("svg", "e.ariaLabel"), "it has no picture"
    assert page.browser.value("document.getElementById('injected') === null")
    assert page.path.stat().st_size < 3e6, f"it takes {page.path.stat().st_size} bytes"


def chooses_a_plan(page: Page) -> None:
    assert page.shown_plans() == [page.recommended()]
    page.browser.press("tr[data-choose='1'] button")
    first = page.browser.each("[data-plan] svg", "e.outerHTML")
    page.browser.click(".ranking tr[data-choose='2']")
    assert page.shown_plans() == ["2"]
    assert page.browser.in_view("#plan-2 > summary, #plan-2 > .tiles")[1:], "it is out of view"
    second = page.browser.each("[data-plan] svg", "e.outerHTML")
    assert second and second != first, "the pictures stayed as they were"
    page.browser.click("svg [data-choose='1']")
    assert page.shown_plans() == ["1"]
    last = page.browser.value("[...document.querySelectorAll('[data-plan]')].pop().dataset.plan")
    page.browser.press(f"tr[data-choose='{last}'] button")
    assert page.shown_plans() == page.browser.each("select", "e.value") == [last]
    page.browser.press("tr[data-choose='1'] button")


def clears_a_bar_that_wraps(page: Page) -> None:
    for width in (PHONE, 660, DESK):
        page.browser.emulate(width)
        page.browser.press("tr[data-choose='2'] button")
        assert page.browser.in_view("#plan-2 > summary"), f"the heading is covered at {width} px"
    page.browser.press("tr[data-choose='1'] button")


def answers_on_the_first_screen(page: Page) -> None:
    for width in (PHONE, DESK):
        page.browser.emulate(width)
        page.browser.value("scrollTo(0, 0)")
        words = " ".join(page.browser.in_view(".answer h2, .answer p"))
        assert "Launch" in words and "Four in five" in words and "proved" in words, words


def keeps_the_plan_in_the_address(page: Page) -> None:
    browser = page.browser

    def assert_shows(rank: str, fragment: str) -> None:
        state = (page.shown_plans(), browser.each("select", "e.value"),
                 browser.each("tr[aria-current=true]", "e.dataset.choose"),
                 browser.value("location.hash"))
        assert state == ([rank], [rank], [rank], fragment), state

    recommended = page.recommended()
    other = page.path.with_name("other.html")
    other.write_text("<title>another page</title>")
    browser.open(other)
    browser.open(page.path, fragment="#plan-3")
    assert_shows("3", "#plan-3")
    assert browser.in_view("#plan-3 > summary"), "a link does not lead to its plan"
    browser.press("select", "ArrowDown")
    assert_shows("4", "#plan-4")
    browser.open(other)
    browser.back()
    assert_shows("4", "#plan-4")
    browser.press(".controls button:not([data-trace])")
    assert browser.in_view(":focus") == ["4"], "the way back does not reach the plan's row"
    browser.open(other)
    browser.open(page.path, fragment="#plan-999")
    assert_shows(recommended, "#plan-999")
    browser.press("tr[data-choose='2'] button")
    assert_shows("2", "#plan-2")
    assert browser.in_view(":focus")[0].startswith("Plan 2")
    browser.back()
    assert_shows(recommended, "#plan-999")
    assert browser.in_view("tr[data-choose='2']"), "Back does not return to the ranking"
    browser.open(page.path)


def sorts(page: Page) -> None:
    """By a column that the ranking does not follow."""
    table = ".ranking > .scroll"
    titles = page.browser.each(f"{table} th", "e.textContent")
    column = titles.index("GiB" if "GiB" in titles else "requests") + 1
    for descending in (False, True):
        page.browser.click(f"{table} th:nth-child({column}) button")
        cells = page.browser.each(f"{table} td:nth-child({column})", "e.textContent")
        sizes = [float(cell.replace(",", "")) for cell in cells]
        assert sizes == sorted(sizes, reverse=descending), sizes
        orders = page.browser.value("[...document.querySelectorAll('.ranking tbody')].map(body => "
                                    "[...body.rows].map(row => row.dataset.choose).join())")
        assert len(set(orders)) == 1, "More columns keeps an order of its own"
    page.browser.click(f"{table} th:first-child button")


def sorts_across_units(page: Page) -> None:
    """The parts of a step run from microseconds to seconds."""
    page.browser.value("[...document.querySelectorAll('th')]"
                       ".find(e => e.textContent === 'part').closest('table').id = 'parts'")
    page.browser.click("#parts th:nth-child(2) button")
    cells = [cell.split() for cell in page.browser.each("#parts td:nth-child(2)", "e.textContent")]
    times = [float(number) * {"us": 1e-6, "ms": 1e-3, "s": 1}[unit] for number, unit in cells]
    assert times == sorted(times) and len({unit for _, unit in cells}) > 1, cells


def sorts_bits_among_bytes(page: Page) -> None:
    page.browser.value("[...document.querySelectorAll('th')].find(e => "
                       "e.textContent === 'leaf.bandwidth').closest('table').id = 'points'")
    page.browser.press("#points th:first-child button")
    cells = page.browser.each("#points td:first-child", "e.textContent")
    assert cells == BANDWIDTHS, cells


def traces_an_axis(page: Page) -> None:
    def lit() -> set[str]:
        return set(page.browser.each("[data-axis]", "getComputedStyle(e).opacity === '1' ? "
                                                    "e.dataset.axis : ''")) - {""}

    axes = page.browser.each("[data-trace]", "e.dataset.trace")
    assert axes and lit() == set(axes), f"{axes} are offered, and {lit()} drawn"
    for axis in axes:
        page.browser.click(f"[data-trace='{axis}']")
        assert lit() == {axis}
    page.browser.press(f"[data-trace='{axes[-1]}']")
    assert lit() == set(axes)


def fits_a_desk_and_a_phone(page: Page) -> None:
    for width in (PHONE, DESK):
        page.browser.emulate(width)
        assert page.browser.value("document.documentElement.scrollWidth") <= width
        assert_words_clear(page.browser)


def tables_work_on_a_phone(page: Page) -> None:
    browser = page.browser
    browser.emulate(PHONE)
    for scrolls, hinted, focusable in browser.each(
            ".scroll", "[e.scrollWidth > e.clientWidth + 1, "
                       "e.previousElementSibling.checkVisibility(), e.tabIndex === 0]"):
        assert scrolls == hinted == focusable, "a table does not say truly whether it scrolls"
    sides = browser.each("th button, td button", "Math.min(e.offsetWidth, e.offsetHeight)")
    assert min(sides, default=24) >= 24, f"a button is {min(sides)} pixels across"
    if page.ranks_plans() or page.command[1] == "sweep":
        browser.value("{ const key = document.querySelector('th.key'); "
                      "key.closest('.scroll').scrollTo(0, 0); "
                      "scrollBy(0, key.getBoundingClientRect().top - 300); }")
        titles = browser.in_view("th.key")
        assert titles and titles[0].startswith("tok/s"), "what ranks the rows is hidden"
    browser.emulate(DESK)


def is_dark_but_prints_light(page: Page) -> None:
    for media, dark in (("screen", True), ("print", False)):
        page.browser.emulate(DESK, "dark", media)
        for red in page.browser.each("body, svg", r"+getComputedStyle(e).color.match(/\d+/)"):
            assert (red > 128) == dark, f"the text's red is {red} in {media}"
    page.browser.emulate(DESK)


def is_quiet(page: Page) -> None:
    page.browser.assert_quiet(page.path.as_uri())


def reads_without_scripts(page: Page) -> None:
    page.browser.open(page.path, scripts=False)
    assert page.browser.each("svg", "true") and page.browser.each("table", "true")
    assert not page.browser.each("button", "true")
    if page.ranks_plans():
        [first] = page.shown_plans()
        other = "1" if first == "2" else "2"
        page.browser.click(f"[data-plan='{other}'] summary")
        assert set(page.shown_plans()) == {first, other}


def stands_alone_as_svg(page: Page) -> None:
    path = page.path.with_suffix(".svg")
    page.write("svg", path)
    page.browser.open(path)
    assert page.browser.value("document.querySelector('parsererror, [id=injected]') === null")
    assert page.browser.each("svg path", "true"), "nothing is drawn"
    assert_words_clear(page.browser)
    page.browser.assert_quiet(path.as_uri())


def checks_of(page: Page) -> list[Callable[[Page], None]]:
    has_diagram = page.ranks_plans() or page.command[1] in ("eval", "compare")
    own: dict[str, list[Callable[[Page], None]]] = {
        "plan": [keeps_the_plan_in_the_address], "eval": [sorts_across_units],
        "bandwidths": [sorts_bits_among_bytes], "serving-apart": [clears_a_bar_that_wraps]}
    return [opens,
            *([answers_on_the_first_screen, chooses_a_plan, sorts] if page.ranks_plans() else []),
            *own.get(page.path.stem, []), *([traces_an_axis] if has_diagram else []),
            fits_a_desk_and_a_phone, tables_work_on_a_phone, is_dark_but_prints_light, is_quiet,
            reads_without_scripts, *([] if page.command[1] == "place" else [stands_alone_as_svg])]


def save_screenshots(page: Page, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    page.browser.open(page.path)
    for name, width, scheme in (("phone", PHONE, "light"), ("dark", DESK, "dark"),
                                ("desk", DESK, "light")):
        page.browser.emulate(width, scheme)
        page.browser.screenshot(folder / f"{page.path.stem}-{name}.png")
    page.browser.emulate(DESK, media="print")
    printed = page.browser.call("Page.printToPDF")
    (folder / f"{page.path.stem}.pdf").write_bytes(base64.b64decode(printed["data"]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--screenshots", type=Path, help="also save each page's there")
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    arguments = parser.parse_args()
    passed = failed = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        browser = Chromium(Path(folder, "profile"))
        try:
            for name in arguments.only:
                page = Page(browser, [arguments.binary, *shlex.split(COMMANDS[name])],
                            Path(folder, f"{name}.html"))
                for check in checks_of(page):
                    try:
                        check(page)
                        passed += 1
                    except (AssertionError, ValueError, OSError):
                        print(f"FAIL {name} {check.__name__}: {traceback.format_exc()}")
                        failed += 1
                if arguments.screenshots:
                    save_screenshots(page, arguments.screenshots)
        finally:
            browser.close()
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
