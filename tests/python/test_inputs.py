"""What may be passed, and what is said when it cannot be used."""
# mypy: allow-untyped-decorators

import datetime
import decimal
import itertools
import json
import pickle
import shutil
import types
from pathlib import Path
from typing import Any

import meshplan
import pytest
from support import EXAMPLES, PINNED, SMALL, TOO_LARGE

TINY_LLAMA = EXAMPLES / "parts/tiny-llama"


def test_values_of_many_types() -> None:
    plain = {**SMALL, "memory_margin": 0.1, "layout": {"tp": [1, 2], "pp": [1, 2], "cp": [1]},
             "training": {**SMALL["training"], "total_tokens": "1B", "deadline": "2 d"}}
    varied = types.MappingProxyType({
        **SMALL, "devices": 16.0, "memory_margin": decimal.Decimal("0.1"), "software": None,
        "layout": {"tp": (1, 2), "pp": range(1, 3), "cp": {1}},
        "training": {**SMALL["training"], "total_tokens": 1e9,
                     "deadline": datetime.timedelta(days=2)}})
    assert meshplan.plan(varied, top=2).plans == meshplan.plan(plain, top=2).plans


def test_names_and_paths_beyond_ascii(tmp_path: Path) -> None:
    folder = shutil.copytree(TINY_LLAMA, tmp_path / "modèle, 模型")
    assert meshplan.evaluate({**PINNED, "model": folder}).model.name == "modèle, 模型"
    named = {"base": "llama3-8b", "name": 'a "🦙", b'}
    assert meshplan.evaluate({**PINNED, "model": named}).model.name == 'a "🦙", b'
    swept = meshplan.sweep(PINNED, {"model": [folder, named]})
    assert [point.state for point in swept.points] == ["planned", "planned"]


def test_a_config_in_each_form() -> None:
    config = json.loads((TINY_LLAMA / "config.json").read_text())
    like_transformers = types.SimpleNamespace(model_type="llama", to_dict=lambda: config)
    forms = [TINY_LLAMA, str(TINY_LLAMA), TINY_LLAMA / "config.json", config, like_transformers]
    attention, mlp = 2 * 2048 * 2048 + 2 * 2048 * 512, 3 * 2048 * 5632
    parameters = 20 * (attention + mlp + 2 * 2048) + 2 * 32000 * 2048 + 2048
    for model in forms:
        assert meshplan.evaluate({**PINNED, "model": model}).model.parameters == parameters
        assert meshplan.evaluate(PINNED, settings={"model": model}).model.parameters == parameters


def test_configs_in_a_sweep_and_in_runs() -> None:
    config = json.loads((TINY_LLAMA / "config.json").read_text())
    configs = [config, {**config, "num_hidden_layers": 40}]
    steps = [meshplan.plan({**PINNED, "model": one}).plans[0].step_s for one in configs]
    assert steps[0] < steps[1]
    swept = meshplan.sweep(PINNED, {"model": configs})
    assert [point.plan.step_s for point in swept.points] == steps
    runs = [{"job": {**PINNED, "model": one}, "step_time": "1 s"} for one in configs]
    first, second = meshplan.tune({**SMALL, "model": config}, runs=runs).runs
    assert first.predicted_step_s < second.predicted_step_s


def test_yaml_that_a_function_gave_goes_back_in() -> None:
    expected = meshplan.evaluate(PINNED).plans
    shown = {**PINNED, "model": meshplan.show("llama3-8b"), "cluster": meshplan.show("dgx-h100")}
    assert meshplan.evaluate(shown).plans == expected
    text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in PINNED.items())
    assert meshplan.evaluate(text).plans == expected
    assert meshplan.export(text, "megatron") == meshplan.export(PINNED, "megatron")
    with pytest.raises(meshplan.InputError) as raised:
        meshplan.check(text + "devics: 8\n")
    assert (raised.value.key, raised.value.line) == ("devics", len(PINNED) + 1)


def test_a_calibration_is_a_cluster(tmp_path: Path) -> None:
    found = meshplan.calibrate(cluster="dgx-h100", runs=[{"job": PINNED, "step_time": "2 s"}])
    saved = tmp_path / "cluster.yaml"
    saved.write_text(found.cluster_yaml)
    plans = meshplan.evaluate({**PINNED, "cluster": found}).plans
    assert plans == meshplan.evaluate({**PINNED, "cluster": saved}).plans
    assert plans != meshplan.evaluate(PINNED).plans
    assert meshplan.compare(PINNED, [found, "dgx-b200"]).points[0].state == "planned"
    with pytest.raises(meshplan.InputError, match="not saved"):
        meshplan.calibrate(cluster=found.cluster_yaml)


def test_tune_takes_the_commands_arguments(tmp_path: Path) -> None:
    job, log = tmp_path / "job.json", tmp_path / "run.log"
    job.write_text(json.dumps(SMALL))
    report = meshplan.tune(job, top=1, scripts=tmp_path / "trials")
    assert report.scripts == {"trial-1.sh": (tmp_path / "trials/trial-1.sh").read_text()}
    log.write_text("".join(f" iteration {step}/ 9 | elapsed time per iteration (ms): 2000.0 |\n"
                           for step in range(1, 10)))
    assert meshplan.tune(log).runs[0].step_s == 2


def test_a_path_is_never_a_preset(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    shutil.copytree(TINY_LLAMA, tmp_path / "llama3-8b")
    monkeypatch.chdir(tmp_path)
    assert meshplan.evaluate({**PINNED, "model": Path("llama3-8b")}).model.parameters < 2e9
    assert meshplan.evaluate({**PINNED, "model": "llama3-8b"}).model.parameters > 8e9


def test_parts_of_a_report_go_back_in() -> None:
    report = meshplan.plan(SMALL, top=2)
    second = report.plans[1]
    assert meshplan.evaluate({**SMALL, "layout": second.layout}).plans[0].step_s == second.step_s
    assert meshplan.evaluate(report, settings={"layout": second.layout}).plans[0].mfu == second.mfu
    assert meshplan.plan(report.job, top=2).plans == report.plans


def test_runs_and_candidates_as_lists() -> None:
    report = meshplan.tune(SMALL, runs=[{"job": PINNED, "step_time": "2 s"}],
                           candidates=[PINNED, {"layout": {"tp": 1, "pp": 1, "cp": 1}}])
    assert report.best.measured_step_s == 2
    assert [plan.candidate for plan in report.next] == [1]


@pytest.mark.parametrize("change, key, code", [
    ({"devics": 8}, "devics", "invalid"),
    ({"model": "llama3-9b"}, "model", "invalid"),
    ({"model": "no/such.yaml"}, "model", "unreadable"),
    ({"cluster": None}, "cluster", "missing"),
    ({"layout": {"tp": 3}}, "layout.tp", "conflict"),
    ({"devices": float("nan")}, "devices", "invalid"),
    ({"layout": {"tp": object()}}, "layout.tp", "invalid"),
    ({"layout": {"tp": itertools.count()}}, "layout.tp", "invalid"),
])
@pytest.mark.parametrize("analysis", [meshplan.plan, meshplan.evaluate])
def test_a_bad_mapping_names_its_key(analysis: Any, change: Any, key: str, code: str) -> None:
    with pytest.raises(meshplan.InputError) as raised:
        analysis({**SMALL, **change})
    error = raised.value
    assert issubclass(meshplan.InputError, ValueError)
    assert (error.key, error.code, error.file, error.line) == (key, code, None, None)
    assert str(error) == f"{key}: {error.message}"


def test_a_bad_file_names_its_line(tmp_path: Path) -> None:
    path = tmp_path / "job.yaml"
    path.write_text("model: llama3-8b\ncluster: dgx-h100\ndevices: many\n")
    with pytest.raises(meshplan.InputError) as raised:
        meshplan.check(path)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.file, error.line, error.column, error.key) == (str(path), 3, 10, "devices")
    assert str(error).startswith(f"{path}:3:10: devices: ")


@pytest.mark.parametrize("call, key", [
    (lambda: meshplan.plan("no/such.yaml"), "job"),
    (lambda: meshplan.plan([SMALL]), "job"),  # type: ignore[arg-type]
    (lambda: meshplan.plan("job\0.yaml"), "job"),
    (lambda: meshplan.plan(SMALL, top=0), "top"),
    (lambda: meshplan.plan(SMALL, time_limit="soon"), "time_limit"),
    (lambda: meshplan.plan(SMALL, settings={"layout.tq": 2}), "layout.tq"),
    (lambda: meshplan.sweep(SMALL, over=["devices"]), "over"),  # type: ignore[arg-type]
    (lambda: meshplan.sweep(SMALL, over={"devices": []}), "over"),
    (lambda: meshplan.export(SMALL, to="megatrn"), "to"),
    (lambda: meshplan.export(meshplan.plan(SMALL).plans[0], to="megatron"), "job"),
    (lambda: meshplan.tune(SMALL, [{"job": PINNED}]), "logs"),  # type: ignore[list-item]
    (lambda: meshplan.evaluate(PINNED).render("pdf"), "format"),
])
def test_a_bad_argument_is_named(call: Any, key: str) -> None:
    with pytest.raises(meshplan.InputError) as raised:
        call()
    assert (raised.value.key, raised.value.file) == (key, None)


def test_a_warning_comes_once_from_the_callers_line() -> None:
    job = {**PINNED, "cluster": {"base": "dgx-h100", "host": {"vm_devices": 3}}}
    with pytest.warns(meshplan.PlanWarning) as caught:
        report = meshplan.evaluate(job)
        given = report.to_dict()["warnings"]
    assert [str(warning.message) for warning in caught] == given
    assert {warning.filename for warning in caught} == {__file__}


def test_nothing_fits_is_an_answer_unless_a_plan_is_needed() -> None:
    report = meshplan.plan(TOO_LARGE)
    assert not report.fits and report.plans == [] and report.reason and "memory" in report.reason
    with pytest.raises(IndexError, match="memory"):
        report.plans[0]
    overflowing = meshplan.evaluate({**PINNED, "model": "llama3-70b"})
    assert not overflowing.fits and not overflowing.plans[0].fits
    with pytest.raises(meshplan.NoFitError, match="memory"):
        meshplan.export(TOO_LARGE, to="megatron")
    assert meshplan.evaluate(PINNED).reason is None
