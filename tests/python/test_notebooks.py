"""NumPy, pandas and Jupyter, and the examples of the manual."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import meshplan
import nbclient
import nbformat
import numpy
import pandas
import pytest
from support import EXAMPLES, PINNED, ROOT, SMALL, TOO_LARGE

NOTEBOOK = EXAMPLES / "co-design.ipynb"


def test_numpy_and_pandas_values() -> None:
    job = {**SMALL, "devices": numpy.int64(16), "memory_margin": numpy.float32(0.25),
           "layout": {"tp": numpy.array([2, 4]), "sequence_parallel": numpy.bool_(True)}}
    plain = {**SMALL, "memory_margin": 0.25, "layout": {"tp": [2, 4], "sequence_parallel": True}}
    top: Any = numpy.int32(2)
    assert meshplan.plan(job, top=top).plans == meshplan.plan(plain, top=2).plans
    swept = meshplan.sweep(PINNED, {"devices": 2 ** numpy.arange(4, 6),
                                    "precision": pandas.Series(["bf16"])})
    assert [point.plan.devices for point in swept.points] == [16, 32]


def test_tables() -> None:
    report = meshplan.plan(SMALL, top=3)
    table = report.to_pandas()
    assert list(table["rank"]) == [1, 2, 3] and table.fits.dtype == bool
    assert list(table.step_s) == [plan.step_s for plan in report.plans]
    assert list(meshplan.evaluate(PINNED).to_pandas().recompute) == ["none"]
    assert meshplan.plan(TOO_LARGE).to_pandas().empty
    swept = meshplan.sweep(PINNED, {"model": ["llama3-8b", "llama3-405b"]}).to_pandas()
    assert list(swept.step_s.isna()) == list(swept.reason.notna()) == [False, True]
    assert len(meshplan.tune(SMALL, top=2).to_pandas()["layout.tp"]) == 2


def test_records_are_rows_to_pandas() -> None:
    plans = meshplan.plan(SMALL, top=3).plans
    table = pandas.DataFrame([plan.layout for plan in plans])
    assert list(table.pp) == [plan.layout.pp for plan in plans]
    assert pandas.Series(plans[0].time).compute_s == plans[0].time.compute_s


class Tags(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.attributes: dict[str, dict[str, Any]] = {}
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self.attributes[tag] = dict(attrs)


def test_the_page_is_kept_apart_from_the_notebook() -> None:
    report = meshplan.evaluate({**PINNED, "model": {"base": "llama3-8b", "name": '"><b>&amp;'}})
    tags = Tags(report._repr_html_()).attributes
    assert list(tags) == ["iframe"] and tags["iframe"]["sandbox"] == "allow-scripts"
    body = report.render("html").partition("<body>")[2]
    assert "<svg" in body and tags["iframe"]["srcdoc"].endswith(body)
    assert meshplan.presets()._repr_svg_() is None


def test_the_example_notebook_runs(tmp_path: Path) -> None:
    stored = json.loads(NOTEBOOK.read_text())
    assert not any(cell.get("outputs") for cell in stored["cells"])
    jupyter: Any = nbformat
    notebook = jupyter.read(NOTEBOOK, as_version=4)
    notebook.cells.append(jupyter.v4.new_code_cell(
        "assert len(table) == len({str({**shape, 'name': 0}) for shape in shapes}) == 500"))
    nbclient.NotebookClient(notebook, timeout=600,
                            resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    shown = [output.get("data", {}) for output in outputs]
    assert any("image/png" in data for data in shown)
    assert any("<svg" in data.get("text/html", "") for data in shown)


def test_the_manuals_examples_run(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
