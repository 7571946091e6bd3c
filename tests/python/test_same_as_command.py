"""Each function gives what its command prints."""
# mypy: allow-untyped-decorators

from pathlib import Path
from typing import Any

import meshplan
import pytest
from support import EXAMPLES, PINNED, SMALL, TOO_LARGE, command, command_json

TUNING = EXAMPLES / "tuning"
SERVING = {"model": "llama3-8b", "cluster": "dgx-h100", "devices": 8, "layout": {"tp": 2},
           "serving": {"input_tokens": 1024, "output_tokens": 128}}
OVERFLOWING = {**PINNED, "model": "llama3-70b"}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: str(path.stem))
def test_plan_of_each_example(path: Path) -> None:
    assert meshplan.plan(path).to_dict() == command_json("plan", path)


@pytest.mark.parametrize("job", [PINNED, OVERFLOWING, SERVING, SMALL])
def test_evaluate(job: dict[str, Any]) -> None:
    expected = command_json("eval", "-", job=job)
    report = meshplan.evaluate(job)
    plan = report.plans[0]
    for key in ("fits", "step_s", "tokens_per_s", "mfu"):  # which come before the rest is made
        assert plan[key] == expected["plans"][0][key]
    assert plan.memory.peak_bytes == expected["plans"][0]["memory"]["peak_bytes"]
    assert plan.memory.to_dict() == expected["plans"][0]["memory"]
    for key in expected:
        assert meshplan.evaluate(job)[key] == expected[key]
    assert report.to_dict() == expected


def test_evaluate_with_options() -> None:
    path = EXAMPLES / "pinned-layout.yaml"
    assert meshplan.evaluate(path).to_dict() == command_json("eval", path)
    report = meshplan.evaluate(path, measured_step=9, versus_best=True, settings={"devices": 32})
    assert report.to_dict() == command_json("eval", path, "--measured-step=9", "--versus-best")


def test_a_loop_of_jobs_that_differ_in_one_value() -> None:
    changes: list[dict[str, Any]] = [
        {}, {"layout": {**PINNED["layout"], "tp": 4}}, {"devices": 32}, {"software": "generic"},
        {"cluster": "dgx-a100"}, {"memory_margin": 0.2}, {"devices": {"nodes": 2}},
        {"devices": {"nodes": 2}, "layout": {**PINNED["layout"], "per_domain": 4}}]
    for job in ({**PINNED, **change} for change in changes):
        assert meshplan.evaluate(job).plans == command_json("eval", "-", job=job)["plans"]


def test_nothing_fits() -> None:
    assert meshplan.plan(TOO_LARGE).to_dict() == command_json("plan", "-", job=TOO_LARGE)


@pytest.mark.parametrize("format", ["text", "json", "csv", "markdown", "html", "svg"])
def test_formats(format: str) -> None:
    path = EXAMPLES / "pinned-layout.yaml"
    assert meshplan.evaluate(path).render(format) == command("eval", path, "--format", format)
    assert (meshplan.plan(path, top=7).render(format, details=True)
            == command("plan", path, "--top=7", "--details", "--format", format))


def test_sweep() -> None:
    report = meshplan.sweep(SMALL, over={"devices": [8, 16], "leaf.bandwidth": "100..200Gb/s"},
                            scaling="weak", top=2)
    assert report.to_dict() == command_json(
        "sweep", "-", "--over=devices=8,16", "--over=leaf.bandwidth=100..200Gb/s", "--scaling=weak",
        "--top=2", job=SMALL)


def test_compare() -> None:
    report = meshplan.compare(SMALL, ["dgx-a100", {"cluster": "dgx-h100", "precision": "fp8"}],
                              equal="flops")
    assert report.to_dict() == command_json(
        "compare", "-", "--cluster=dgx-a100", "--cluster=dgx-h100", "--with=precision=fp8",
        "--equal=flops", job=SMALL)


def test_tune(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    job, log = TUNING / "job.yaml", TUNING / "trial-2.log"
    runs, candidates = TUNING / "runs.yaml", TUNING / "candidates.yaml"
    assert (meshplan.tune(job, [log], runs=runs, candidates=candidates).to_dict()
            == command_json("tune", job, log, "--runs", runs, "--candidates", candidates))
    scripts = meshplan.tune(job, scripts=True).scripts
    assert not list(tmp_path.iterdir())
    command("tune", job, "--scripts=.")
    assert scripts and scripts == {path.name: path.read_text() for path in tmp_path.iterdir()}


def test_export(tmp_path: Path) -> None:
    path = EXAMPLES / "dense.yaml"
    assert meshplan.export(path, to="torchtitan") == command("export", path, "--to=torchtitan")
    report = meshplan.plan(SMALL, top=3)
    report.save(tmp_path / "report.json")
    ranks: list[Any] = [2, "recommended"]
    for rank in ranks:
        assert (meshplan.export(report, "megatron", rank=rank)
                == command("export", tmp_path / "report.json", "--to=megatron", f"--rank={rank}"))


def test_place(monkeypatch: pytest.MonkeyPatch) -> None:
    topology = EXAMPLES / "parts/topology.conf"
    words = ("place", "-", "--topology", topology, "--nodes=gpu01,gpu03")
    report = meshplan.place(SMALL, topology, nodes=["gpu01", "gpu03"])
    assert report.to_dict() == command_json(*words, job=SMALL)
    assert report.render("hostfile") == command(*words, "--hostfile=-", job=SMALL)
    monkeypatch.setenv("SLURM_JOB_NODELIST", "gpu[02,04]")
    assert meshplan.place(SMALL, topology).render("hostfile").split() == ["gpu02", "gpu04"]


def test_calibrate(tmp_path: Path) -> None:
    runs = tmp_path / "runs.yaml"
    runs.write_text(f"runs: [{{job: {EXAMPLES / 'pinned-layout.yaml'}, step_time: 4 s}}]")
    found = meshplan.calibrate(cluster="dgx-h100", runs=runs)
    assert found.cluster_yaml == command("calibrate", "--cluster=dgx-h100", "--runs", runs)
    assert "4.00 s" in found.tables


def test_the_other_commands() -> None:
    assert (meshplan.collective("all_reduce", 2**30, cluster="dgx-h100", devices=64).to_dict()
            == command_json("collective", "all_reduce", "--bytes=1GiB", "--cluster=dgx-h100",
                            "--devices=64"))
    assert meshplan.presets().to_dict() == command_json("list")
    assert meshplan.presets("models").to_dict() == command_json("list", "models")
    for name in ("dgx-h100", EXAMPLES / "parts/tiny-llama"):
        assert meshplan.show(name) == command("show", name)  # type: ignore[arg-type]
    script = EXAMPLES / "launch/megatron.sbatch"
    assert (meshplan.import_job(script, "megatron", env={"TP": 4}, settings={"cluster": "dgx-h100"})
            == command("import", "--from=megatron", script, "--env=TP=4", "--cluster=dgx-h100"))
