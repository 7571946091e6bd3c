"""Reading, copying and saving a report."""

import copy
import json
import pickle
import shutil
from pathlib import Path
from typing import Any

import meshplan
import pytest
from support import EXAMPLES, PINNED, SMALL, command_json


def test_attributes_are_the_keys() -> None:
    report = meshplan.evaluate(PINNED)
    plan = report.plans[0]
    assert isinstance(plan, meshplan.Plan) and plan.layout.dp == plan["layout"]["dp"] == 4
    assert plan.tokens_per_s == pytest.approx(64 * 4096 / plan.step_s)
    assert {"plans", "changes", "to_dict"} <= set(dir(report)) and "step_range_s" in dir(plan)
    layout: Any = plan.layout
    assert {**layout}["tp"] == layout.get("tp") == 2 and "tp" in layout
    assert repr(plan).startswith("Plan(tp=2, pp=2, dp=4, devices=16, step_s=")
    assert repr(report).startswith("llama3-8b")
    with pytest.raises(AttributeError, match="step_s"):
        plan.step
    with pytest.raises(KeyError):
        plan["step"]


def test_a_key_wins_over_a_method_of_dict() -> None:
    report = meshplan.sweep(PINNED, {"devices": [16, 32]})
    assert report.keys == ["devices"] and report.points[1].values == {"devices": 32}


def test_changing_a_dict_leaves_the_report_alone() -> None:
    job = copy.deepcopy(PINNED)
    report = meshplan.evaluate(job)
    job["layout"]["tp"] = 4
    report.to_dict()["plans"][0]["layout"]["tp"] = 8
    report.plans[0].layout.order.clear()
    assert report.to_dict() == command_json("eval", "-", job=PINNED)


def test_a_report_outlives_its_files(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    folder = shutil.copytree(EXAMPLES / "parts", tmp_path / "parts")
    (folder / "job.json").write_text(json.dumps({**PINNED, "model": "tiny-llama"}))
    monkeypatch.chdir(folder)
    expected = command_json("eval", "job.json")
    reports = meshplan.evaluate("job.json"), meshplan.evaluate({**PINNED, "model": "tiny-llama"})
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(folder)
    for report in reports:
        assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict() == expected


def test_pickling() -> None:
    for report in (meshplan.plan(SMALL, top=2), meshplan.evaluate(PINNED),
                   meshplan.sweep(PINNED, {"devices": [16]}), meshplan.presets("links")):
        twin = pickle.loads(pickle.dumps(report))
        assert type(twin) is type(report) and twin == report and repr(twin) == repr(report)
    plan = meshplan.evaluate(PINNED).plans[0]
    assert pickle.loads(pickle.dumps(plan)) == copy.deepcopy(plan) == plan


def test_saving_goes_by_the_ending(tmp_path: Path) -> None:
    report = meshplan.evaluate(PINNED)
    for name, start in (("a.HTML", "<!DOCTYPE"), ("a.svg", "<svg"), ("a.md", "#"),
                        ("a.csv", "rank,"), ("a.json", "{"), ("a.txt", "llama3-8b")):
        report.save(tmp_path / name)
        assert (tmp_path / name).read_text().startswith(start)
    with pytest.raises(meshplan.InputError):
        report.save(tmp_path / "a.pdf")
    assert not (tmp_path / "a.pdf").exists()
