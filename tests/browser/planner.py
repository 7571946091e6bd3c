"""Uses the planner's page as a user would, and holds its answers against the command's.

usage: planner.py BINARY PAGE [--screenshots FOLDER] [--only NAME ...]
"""

import argparse
import functools
import gzip
import http.server
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Optional

import firefox
from chromium import Chromium
from planner_page import DESK, PHONE, PlannerPage, field

EXAMPLES = Path(__file__).resolve().parents[2] / "docs" / "examples"
CONFIG = EXAMPLES / "parts/tiny-llama/config.json"
FIRST = "--model llama3-70b --cluster dgx-h100 --devices 1024 --sequence 8192 --global-batch 512"
SMALL = ("# Ours.\nmodel: llama3-8b\ncluster: dgx-h100\ndevices: 16 # two hosts\n"
         "training: {sequence: 4096, global_batch: 64}\n")
MARKUP = "<img id=injected src=x>\"&'$(touch hit)`touch hit`</script>"
VIEWS = ["plan", "eval", "compare", "sweep", "tune"]


@dataclass
class Trial:
    page: PlannerPage
    binary: Path
    folder: Path
    screenshots: Optional[Path]

    @property
    def browser(self) -> Chromium:
        return self.page.browser

    def shell(self, command: str, folder: Optional[Path] = None) -> str:
        path = f"{self.binary.parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(["bash", "-c", command], cwd=folder or self.folder, check=False,
                              env={**os.environ, "PATH": path}, capture_output=True, text=True)
        assert done.returncode in (0, 1), f"{command}: {done.stderr}"
        return done.stdout

    def assert_command_agrees(self, folder: Optional[Path] = None) -> Any:
        """The command that the page offers must give the page's own JSON, which is returned."""
        command = self.page.take("command").strip()
        report = self.page.report()
        assert report == json.loads(self.shell(f"{command} --format json", folder)), command
        return report

    def write(self, name: str, content: bytes) -> Path:
        (self.folder / name).write_bytes(content)
        return self.folder / name


def opens_on_a_plan(trial: Trial) -> None:
    assert trial.page.open() == "done"
    assert trial.browser.in_view(".answer h2")[0].startswith("Launch")
    assert trial.browser.each("#report svg", "true")
    assert trial.page.take("command").replace("\\\n", "").split()[2:] == FIRST.split()
    trial.assert_command_agrees()
    packed = gzip.compress(Path(trial.page.url.removeprefix("file://")).read_bytes())
    assert len(packed) < 2e6, f"it takes {len(packed)} bytes"


def agrees_on_every_example(trial: Trial) -> None:
    trial.page.open(("job", SMALL))
    shutil.copytree(EXAMPLES, trial.folder, dirs_exist_ok=True)
    for job in sorted(EXAMPLES.glob("*.yaml")):
        assert trial.page.choose("#examples", job.stem) == "done", job.name
        expected = trial.shell(f"meshplan plan {job.name} --format json", EXAMPLES)
        assert trial.page.take("report", "plan.json") == expected, job.name
        trial.write("job.yaml", trial.page.job().encode())
        trial.assert_command_agrees()


def keeps_form_and_yaml_in_step(trial: Trial) -> None:
    page = trial.page
    page.open(("job", SMALL))
    page.type(field("devices"), "32")
    page.type(field("layout.tp"), "2, 4")
    page.choose(field("training.precision"), "fp8")
    assert page.choose(field("software"), "torchtitan") == "done"
    assert "# Ours." in page.job() and "devices: 32 # two hosts" in page.job()
    report = trial.assert_command_agrees()
    assert {plan["layout"]["tp"] for plan in report["plans"]} == {2, 4}
    assert "32 devices" in page.title() and "fp8, torchtitan" in page.title()
    assert page.type(field("layout.tp"), "any") == "done" and "layout" not in page.job()
    page.type(field("devices"), "")
    assert page.type(field("devices"), "8") == "done" and "devices: 8 # two hosts" in page.job()
    page.click("#editor summary")
    page.type("#yaml", "model: {base: llama3-8b, layers: 8}\ncluster: v5p-32\n"
                       "training: {sequence: 2048, global_batch: 1M tokens}\nlayout:\n")
    assert page.text(field("training.global_batch")) == "1M tokens"
    assert [page.text(field(key)) for key in ("cluster", "devices")] == ["v5p-32", ""]
    page.type(field("layout.tp"), "2")
    assert trial.assert_command_agrees()["plans"][0]["layout"]["tp"] == 2
    trial.browser.each("#find-key", "e.focus()")
    trial.browser.call("Input.insertText", text="oversub")
    assert "cluster.levels.NAME.oversubscription" in page.text("#found-keys code")


def edits_anchors_and_json(trial: Trial) -> None:
    page = trial.page
    anchored = ("model: llama3-8b\ncluster: dgx-h100\n"
                "training: {sequence: 4096, global_batch: &n 16}\ndevices: *n\n")
    page.open(("job", anchored))
    assert page.type(field("training.global_batch"), "") == "old"
    assert page.type(field("training.global_batch"), "8") == "done" and "8 devices" in page.title()
    assert page.click("[name=kind][value=serving]") == "done", "the anchor goes with its section"
    page.open(("job", json.dumps({"model": "llama3-8b", "cluster": "dgx-h100", "devices": 8})))
    page.type(field("training.sequence"), "2048")
    assert page.job().endswith("devices: 8\ntraining:\n  sequence: 2048\n"), page.job()


def has_a_flag_for_every_field(trial: Trial) -> None:
    trial.page.open(("job", SMALL))
    flags = trial.browser.value("""[...document.querySelectorAll('[data-key]')].map(e =>
        e.dataset.flag ?? '--' + e.dataset.key.split('.').pop().replaceAll('_', '-'))""")
    assert set(flags) <= set(trial.shell("meshplan help plan").split())


def shows_errors_beside_fields(trial: Trial) -> None:
    page = trial.page
    page.open(("job", SMALL))
    good = page.title()
    for key, bad, words in (("devices", "many", "expected"), ("layout.tp", "3", "tp 3"),
                            ("training.sequence", "", "missing")):
        before = page.text(field(key))
        assert page.type(field(key), bad) == "old", key
        assert words in page.problem_beside(field(key)), page.text(".problem")
        assert page.title() == good and page.text("#status").startswith("Old answer.")
        assert trial.browser.each("[data-offer=launch]", "e.disabled") == [True]
        assert page.type(field(key), before) == "done" and not page.text(".problem")
    page.click("#editor summary")
    assert page.type("#yaml", SMALL + "memory_margn: 5%\n") == "old"
    assert page.problem_beside("#yaml").startswith("Line 6: memory_margn")
    page.click("#job .problem button")
    assert trial.browser.value("getSelection().toString()") == "memory_margn: 5%"
    assert page.type("#yaml", "model: [") == "old"
    assert "not valid YAML" in page.problem_beside("#yaml")
    assert trial.browser.each(field("devices"), "e.matches(':disabled')") == [True]
    assert page.open(("job", SMALL.replace("16", "1"))) == "done", "that nothing fits is an answer"
    assert trial.assert_command_agrees()["plans"] == []


def cancels_stale_work(trial: Trial) -> None:
    """The long sweep takes many minutes, which is more than the browser is waited for."""
    page = trial.page
    page.open(("job", SMALL.replace("llama3-8b", "deepseek-v3").replace("16", "2048")),
              ("view", "sweep"), ("sweep.over", "global_batch=2048"))
    for end in ("stop", "edit"):
        page.start_typing("[data-option=over]", "2048..65536+64")
        trial.browser.value("""new Promise(function look(resolve) {
            / of 993/.test(document.getElementById('status').textContent) ?
                resolve() : setTimeout(look, 5, resolve);
        })""")
        if end == "stop":
            assert page.click("#stop") == "old" and "Stopped" in page.text("#status")
        else:
            assert page.type("[data-option=over]", "256,512") == "done"
    assert len(page.report()["points"]) == 2


def follows_the_address(trial: Trial) -> None:
    page = trial.page
    page.open(("job", SMALL))
    page.type(field("devices"), "3")
    page.type(field("devices"), "32")
    page.click(".ranking tr[data-choose='2']")
    link = page.take("link")
    assert link == trial.browser.value("location.href")
    page.click("nav [value=compare]")
    assert page.go(-1) == "done" and "32 devices" in page.title()
    assert trial.browser.each("[data-plan][open]", "e.dataset.plan") == ["2"]
    page.go(-2)
    assert "16 devices" in page.title() and page.text(field("devices")) == "16"
    trial.browser.assert_quiet(page.url)
    trial.browser.open("about:blank")
    trial.browser.open(link)
    assert page.wait() == "done" and "32 devices" in page.title()
    assert trial.browser.each("[data-plan][open]", "e.dataset.plan") == ["2"]
    assert page.open(("view", "constructor"), ("plan", "']"), ("plan.write-lp", "x"),
                     ("job", SMALL)) == "done"
    assert "write-lp" not in page.take("command")


def takes_files(trial: Trial) -> None:
    page = trial.page
    page.open(("job", SMALL))
    assert page.drop(CONFIG, trial.write("tokenizer_config.json", b'{"legacy": true}')) == "done"
    assert page.text(field("model")) == "config.json" and page.title().startswith("llama (")
    assert "tokenizer_config.json: is left out" in page.text("#file-faults")
    page.choose(field("model"), "llama3-8b")
    page.choose(field("model"), "config.json")
    report = trial.assert_command_agrees(CONFIG.parent)
    link = page.take("link")
    trial.browser.open("about:blank")
    trial.browser.open(link)
    assert page.wait() == "done" and page.report() == report, "the link lacks the model"
    assert page.take("job", "config.json") == CONFIG.read_text()
    assert page.drop(trial.write("config.json", CONFIG.read_bytes()[:-9])) == "old"
    assert "not valid JSON" in page.problem_beside(field("model"))
    assert page.drop(EXAMPLES / "parts/our-cluster.yaml", EXAMPLES / "switched-tree.yaml") == "done"
    saved = trial.shell("meshplan plan switched-tree.yaml --format json", EXAMPLES)
    assert page.report() == json.loads(saved)
    page.drop(trial.write("notepad.yaml", SMALL.replace("\n", "\r\n").encode("utf-16")))
    assert "llama3-8b" in page.title() and "16 devices" in page.title()
    page.drop(EXAMPLES / "parts/our-cluster.yaml")
    assert page.text(field("cluster")) == "our-cluster.yaml"
    page.drop(trial.write("plans.json", saved.encode()))
    assert page.report()["plans"] == json.loads(saved)["plans"]
    page.drop(trial.write("huge.yaml", b"#" * (1 << 20)))
    assert "huge.yaml: too large" in page.text("#file-faults")


def compares_clusters(trial: Trial) -> None:
    page = trial.page
    page.open(("job", SMALL))
    page.click("nav [value=compare]")
    page.click("[data-add]")
    page.type(".rows li:last-of-type input:not([name])", "precision=int8, sequence=2048")
    assert page.choose("[data-option=equal]", "flops") == "done"
    assert "--cluster tpu-v5p --with precision=int8 --with sequence=2048" in " ".join(
        page.take("command").replace("\\\n", "").split())
    trial.assert_command_agrees()
    assert page.type(".rows li:first-of-type input:not([name])", "precision=fp9") == "old"
    assert "fp9" in page.problem_beside(".rows li:first-of-type input:not([name])")
    assert page.click(".rows li:first-of-type [data-remove]") == "done"
    assert page.text(".rows select").split() == ["dgx-b200", "tpu-v5p"]
    assert page.choose("[data-option=equal]", "price") == "old"
    assert "price" in page.problem_beside("li:first-of-type [name=price]")
    page.type("li:first-of-type [name=price]", "6")
    assert page.type("li:last-of-type [name=price]", "3") == "done"
    trial.assert_command_agrees()


def sweeps(trial: Trial) -> None:
    page = trial.page
    page.open(("job", SMALL))
    page.click("nav [value=sweep]")
    assert "global_batch" in page.title() and trial.browser.each("#report svg", "true")
    page.click("[data-sweep=scale]")
    page.choose("[data-option=scaling]", "weak")
    page.type("[data-option=over]", "8..32")
    assert page.click("[data-add]") == "done"
    assert len(trial.assert_command_agrees()["points"]) == 3 * 2
    assert page.type("li:first-of-type [data-option=over]", "8..") == "old"
    assert page.problem_beside("li:first-of-type [data-option=over]"), page.text(".problem")


def plans_serving(trial: Trial) -> None:
    page = trial.page
    page.open(("job", SMALL + "layout: {cp: 2}\n"))
    assert page.click("[name=kind][value=serving]") == "done"
    assert "megatron" not in trial.browser.each(field("software"), "e.textContent")[0].replace(
        "megatron-", "")
    page.choose(field("serving.precision"), "fp8")
    page.type(field("serving.max_ttft"), "2 s")
    trial.assert_command_agrees()
    assert "vllm serve" in page.take("launch")
    for view in ("sweep", "compare", "eval", "plan"):
        assert page.click(f"nav [value={view}]") == "done", page.text("#status")
    page.click("nav [value=sweep]")
    trial.browser.reload()
    page.wait()
    assert page.click("[name=kind][value=training]") == "done" and "global_batch" in page.title()
    assert [page.text(field(key)) for key in ("training.sequence", "layout.cp")] == ["4096", "2"]


def tunes(trial: Trial) -> None:
    page, folder = trial.page, EXAMPLES / "tuning"
    page.open(("job", (folder / "job.yaml").read_text()))
    assert page.drop(*(folder / f"trial-{n}.log" for n in (1, 2))) == "done"
    assert len(trial.assert_command_agrees(folder)["runs"]) == 2
    trial.shell(f"meshplan tune job.yaml trial-[12].log --scripts {trial.folder}", folder)
    assert page.take("launch", "trial-3.sh") == (trial.folder / "trial-3.sh").read_text()
    assert page.drop(trial.write("notes.txt", b"not a log\n")) == "done"
    assert "notes.txt: is left out" in page.text("#report .warning")
    page.click("#logs [value='notes.txt']")
    assert "notes.txt" not in page.text("#report, #logs")
    assert page.drop(trial.write("trial-1.log", (folder / "trial-3.log").read_bytes())) == "done"
    assert page.text("#logs span").split() == ["trial-1.log", "trial-2.log", "trial-1-2.log"]
    page.click("[data-example]")
    page.go(-1)
    assert len(page.text("#logs span").split()) == 3, "Back keeps the example's logs"
    page.go(1)
    assert "the winner is" in page.text("#report"), page.text("#status")
    trace = trial.write("trace.json.gz", gzip.compress(json.dumps({"traceEvents": [
        {"ph": "X", "cat": "kernel", "name": "gemm", "ts": 0, "dur": 9e5, "pid": 0, "tid": 7},
        {"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#1", "ts": 0, "dur": 1e6,
         "pid": 1, "tid": 1}]}).encode()))
    assert page.drop(trace) == "done", page.text("#status")
    shutil.copytree(folder, trial.folder, dirs_exist_ok=True)
    trial.assert_command_agrees()


def copies_and_saves(trial: Trial) -> None:
    page, browser = trial.page, trial.browser
    page.open(("job", SMALL))
    trial.write("job.yaml", page.take("job").encode())
    export = "meshplan export job.yaml --to "
    assert page.take("launch") == trial.shell(export + "megatron --rank recommended")
    browser.click("[data-offer=launch]")
    page.choose("#launch-to", "slurm")
    page.choose("#launch-rank", "2")
    assert page.offered() == trial.shell(export + "slurm --rank 2")
    browser.value("navigator.clipboard.writeText = async text => { window.copied = text; }, null")
    browser.click("#copy")
    assert browser.value("copied") == page.offered() and page.text("#offer-status") == "Copied."
    browser.key("Escape")
    page.type(field("layout.pp"), "2")
    browser.click("[data-offer=launch]")
    page.choose("#launch-to", "accelerate")
    assert not page.offered() and "plan.json" not in page.text("#offer-notes")
    page.click("#plan-for")
    assert page.text(field("software")) == "accelerate"
    page.go(-2)
    browser.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(trial.folder))
    browser.click("[data-offer=report]")
    browser.click("#save")
    while "completed" not in [each["state"] for each in browser.reported("Page.downloadProgress")]:
        browser.receive()
    assert (trial.folder / "plan.html").read_text() == trial.shell(
        "meshplan plan job.yaml --format html")


def keeps_text_as_text(trial: Trial) -> None:
    page = trial.page
    name = json.dumps(MARKUP)
    job = SMALL.replace("dgx-h100", f"{{base: dgx-h100, name: {name}}}")
    assert page.open(("job", job + 'name: "\\e[2J"\n')) == "done" and MARKUP in page.title()
    assert "\x1b" not in page.take("command")
    trial.assert_command_agrees()
    assert not (trial.folder / "hit").exists()
    for parts in ([("job", SMALL.replace("llama3-8b", name))], [("job", f"{name}: 1")],
                  [("job", SMALL), ("view", "sweep"), ("sweep.over", f"{MARKUP}={MARKUP}")]):
        assert page.open(*parts) == "old" and "<img id" in page.text(".problem")
        assert trial.browser.value("document.getElementById('injected') === null")
        trial.browser.assert_quiet(page.url)
    page.drop(trial.write("<img id=injected src=x>.log", b"<img id=injected src=x>"))
    assert "<img" in page.text("#logs")
    assert trial.browser.value("document.getElementById('injected') === null")


def works_by_keyboard(trial: Trial) -> None:
    page, browser = trial.page, trial.browser
    page.open(("job", SMALL))
    count = len(browser.each(":is(header, #job, #toolbar) :is(button, input, select, summary)"
                             ":not(:disabled, [type=radio]:not(:checked))", "e.dataset.tab = 1"))
    for _ in range(count + 1):
        browser.key("Tab")
        browser.value("delete document.activeElement.dataset.tab")
    assert not browser.each("[data-tab]", "e.outerHTML"), "Tab passes a control by"
    browser.press("[name=kind]:checked", "ArrowRight")
    assert page.wait() == "done" and "serving:" in page.job()
    for what, words in (("command", "--input-tokens"), ("launch", "vllm"), ("report", "<svg"),
                        ("job", "serving:"), ("link", "#")):
        browser.press(f"[data-offer={what}]")
        assert words in page.offered(), what
        browser.settle()
        assert browser.each("#offer :focus", "true"), f"the dialog of {what} loses the focus"
        browser.key("Escape")
        assert browser.each(":focus", "e.dataset.offer") == [what]
    browser.press("#skip")
    assert browser.value("document.activeElement.id") == "report"


def fits_each_screen(trial: Trial) -> None:
    page, browser = trial.page, trial.browser
    for name, width, scheme in (("phone", PHONE, "light"), ("desk", DESK, "light"),
                                ("dark", DESK, "dark")):
        page.open(("job", SMALL), width=width, scheme=scheme)
        assert browser.in_view(".answer h2"), f"the answer is out of view on a {name}"
        assert (int(browser.value(r"getComputedStyle(document.body).color.match(/\d+/)[0]"))
                > 128) == (scheme == "dark")
        for view in VIEWS:
            assert page.click(f"nav [value={view}]") == "done"
            browser.settle()
            if trial.screenshots:
                browser.screenshot(trial.screenshots / f"planner-{view}-{name}.png", 2000)
            browser.each("#panel, #panel details", "e.open = true")
            assert browser.value("document.documentElement.scrollWidth") <= width, view
            unnamed = browser.each("input, select, textarea", "e.labels.length || e.ariaLabel ? "
                                                              "'' : e.outerHTML")
            assert not any(unnamed), unnamed
        browser.assert_quiet(page.url)


def works_from_a_host(trial: Trial) -> None:
    asked = []

    class Host(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_: Any) -> None:
            asked.append(self.path)

    folder = Path(trial.page.url.removeprefix("file://")).parent
    with http.server.ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(Host, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = PlannerPage(trial.browser, f"http://127.0.0.1:{server.server_port}/")
        assert page.open(("job", SMALL)) == "done"
        server.shutdown()
    assert page.type(field("devices"), "8") == "done" and page.take("launch"), "it needs its host"
    assert asked == ["/"], asked
    trial.browser.assert_quiet(page.url)
    trial.browser.open("about:blank")


def works_in_firefox(trial: Trial) -> None:
    report = firefox.use_each_screen(trial.page.url, trial.folder / "firefox")
    assert report == json.loads(trial.shell(f"meshplan plan {FIRST} --format json"))


CHECKS: dict[str, Callable[[Trial], None]] = {check.__name__: check for check in (
    opens_on_a_plan, agrees_on_every_example, keeps_form_and_yaml_in_step,
    edits_anchors_and_json, has_a_flag_for_every_field, shows_errors_beside_fields,
    cancels_stale_work, follows_the_address, takes_files, compares_clusters, sweeps, plans_serving,
    tunes, copies_and_saves, keeps_text_as_text, works_by_keyboard, fits_each_screen,
    works_from_a_host, works_in_firefox)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("page", type=Path)
    parser.add_argument("--screenshots", type=Path, help="also save each screen's there")
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS))
    arguments = parser.parse_args()
    if arguments.screenshots:
        arguments.screenshots.mkdir(parents=True, exist_ok=True)
    failed = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        browser = Chromium(Path(folder, "profile"))
        page = PlannerPage(browser, arguments.page.resolve().as_uri())
        try:
            for name in arguments.only:
                Path(folder, name).mkdir()
                try:
                    CHECKS[name](Trial(page, arguments.binary.resolve(), Path(folder, name),
                                       arguments.screenshots))
                    browser.assert_quiet(page.url, "about:blank")
                except (AssertionError, ValueError, OSError):
                    print(f"FAIL {name}: {traceback.format_exc()}")
                    failed += 1
        finally:
            browser.close()
    print(f"{len(arguments.only) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
