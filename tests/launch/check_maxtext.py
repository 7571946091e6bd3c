"""Puts the scripts of `export --to maxtext` and `--to jax` through the released MaxText and JAX.

usage: ENV/bin/python -B tests/launch/check_maxtext.py PATH/TO/meshplan [--trace] [SEED...]

ENV holds jax-requirements.txt. Each script's arguments go through MaxText's config, and its mesh is
built on stand-in devices with the slice's coordinates. For the first plan of each model, MaxText
builds the model without its arrays. --trace does so for every job, and traces a training step too,
which takes minutes.
"""
import contextlib
import functools
import importlib
import importlib.abc
import importlib.machinery
import io
import itertools
import json
import logging
import math
import os
import random
import subprocess
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator
from unittest import mock

Json = dict[str, Any]

JOBS = 72
# What MaxText imports for data, checkpoints and the cloud. None of it is installed or run.
STUBBED = {"orbax", "tensorflow", "tensorboardX", "google", "grain", "pathwaysutils", "tokamax",
           "transformers", "datasets", "PIL", "psutil", "requests", "drjax", "sympy", "tiktoken",
           "sentencepiece", "ml_goodput_measurement", "cloud_accelerator_diagnostics",
           "tensorstore", "safetensors", "huggingface_hub", "jinja2", "tqdm", "tokenizers", "chex",
           "maxtext.checkpoint_conversion", "maxtext.input_pipeline",
           "maxtext.common.profiler"}
OFFLINE = ["skip_jax_distributed_system=true", "log_config=false", "jax_cache_dir="]

# Each cluster's kind of device in JAX, its devices to a chip, and sizes to try.
CLUSTERS = {
    "tpu-v4": ("TPU v4", 1, [16, 32, 64, 128]),
    "tpu-v5e": ("TPU v5 lite", 1, [32, 64, 256]),
    "tpu-v5p": ("TPU v5p", 1, [8, 16, 64, 128]),
    "tpu-v6e": ("TPU v6 lite", 1, [8, 16, 32, 256]),
    "tpu-v7": ("TPU7x", 2, [4, 16, 32, 64]),
    "dgx-h100": ("gpu", 1, [8, 32, 64]),
    "dgx-b200": ("gpu", 1, [16, 32]),
}
SMALL = {"layers": 12, "hidden": 2048, "heads": 16, "kv_heads": 8, "head_dim": 128, "ffn": 8192,
         "vocab": 32768}
GELU = {**SMALL, "activation": "gelu_pytorch_tanh", "tied_embeddings": True}
FEW = {"experts": 16, "groups": 4, "top_groups": 2, "top_k": 4}
# One for each decoder_block, at least.
MODELS: list[Any] = [
    "llama3-8b",
    {"base": "qwen3-32b", "layers": 16},
    {**SMALL, "biases": "qkv"},
    {**SMALL, "mtp_layers": 1, "vocab": 50257},
    GELU,
    {**SMALL, "gated": False, "activation": "relu"},
    {**GELU, "window": {"size": 1024, "full_every": 2}},
    {**GELU, "layers": 14, "qk_norm": True, "window": {"size": 1024, "full_every": 6}},
    {"base": "gemma-4-31b", "layers": 12},
    {"base": "gemma-4-26b-a4b", "layers": 6},
    {**SMALL, "qk_norm": True, "window": {"size": 1024, "full_every": 4}},
    {"base": "gpt3-175b", "layers": 4, "positions": 8192},
    {"base": "mixtral-8x7b", "layers": 8},
    {"base": "qwen3-30b-a3b", "layers": 8},
    {"base": "gpt-oss-120b", "layers": 4, "moe": {"experts": 32}},
    {**SMALL, "window": {"size": 1024, "full_every": 4, "chunked": True},
     "moe": {"experts": 16, "top_k": 1, "expert_ffn": 2048, "shared_experts": 1, "every": 2}},
    {"base": "deepseek-v3", "layers": 6, "moe": FEW},
    {"base": "deepseek-v3.2", "layers": 4, "moe": FEW,
     "pattern": ["sparse + mlp", "3 x sparse + moe"]},
    {"base": "qwen3.5-27b", "layers": 8, "mtp_layers": 0},
    {"base": "qwen3.5-397b-a17b", "layers": 4, "mtp_layers": 0, "moe": {"experts": 64}},
]
FEATURES: list[tuple[str, str, Any]] = [
    ("training", "precision", "int8"), ("training", "precision", "fp8"),
    ("training", "dropout", True), ("training", "mean_document_tokens", 1024),
    ("training", "optimizer", "muon"), ("training", "master_weights", False),
    ("software", "chunked_loss", True), ("software", "flash_attention", False),
    ("layout", "cp", 2), ("layout", "cp", 4), ("layout", "pp", 2), ("layout", "tp", 4),
    ("layout", "zero", 1), ("layout", "offload", "activations"), ("layout", "offload", "optimizer"),
]
GROUP_AXES = {"tp": "tensor tensor_sequence", "cp": "context", "pp": "stage",
              "dp": "data fsdp expert", "ep": "expert", "shard": "fsdp context expert"}


class Stubs(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Gives an empty package for each import under STUBBED."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        stubbed = any(f"{name}.".startswith(f"{root}.") for root in STUBBED)
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if stubbed else None

    def exec_module(self, module: Any) -> None:
        module.__getattr__ = functools.partial(stub_member, module)


class Stub(type):
    """A class, so that it can be a base or an annotation, with every attribute."""

    def __getattr__(cls, name: str) -> Any:
        return stub_member(cls, name)


def stub_member(owner: Any, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    methods: dict[str, Any] = {
        "__init__": lambda *_, **__: None, "__call__": lambda *a, **_: a[-1],
        "__class_getitem__": classmethod(lambda cls, _: cls)}
    member = Stub(name, (), methods)
    setattr(owner, name, member)
    return member


def load(name: str) -> Any:
    return importlib.import_module(name)


@dataclass(frozen=True, eq=False)
class Device:
    id: int
    device_kind: str
    platform: str
    slice_index: int
    coords: tuple[int, ...]
    core_on_chip: int
    process_index: int = 0
    client: Any = None


def seeded_job(seed: int) -> Iterator[Json]:
    """The job, and then the same with ever fewer features, as some do not go together."""
    pick = random.Random(seed)
    cluster = list(CLUSTERS)[seed % len(CLUSTERS)]
    chips = pick.choice(CLUSTERS[cluster][2])
    slices = pick.choice([1, 1, 2]) if cluster.startswith("tpu") else 1
    features = pick.sample(FEATURES, 3) if seed >= len(MODELS) else []
    training = {"sequence": pick.choice([2048, 3072, 8192]),
                "global_batch": chips * slices * pick.choice([1, 2, 8]) // pick.choice([1, 2])}
    for count in range(len(features), -1, -1):
        job: Json = {"model": MODELS[seed % len(MODELS)], "cluster": {"base": cluster},
                     "devices": chips * slices, "training": dict(training), "layout": {},
                     "software": {"base": "maxtext"}}
        if slices > 1:
            job["cluster"]["levels"] = [{"name": "ici", "size": chips}, {"name": "dcn"}]
        for section, key, value in features[:count]:
            job[section][key] = value
        yield job


def extents(layout: Json) -> Counter[str]:
    """The devices along each tier."""
    sides: Counter[str] = Counter()
    for group in ("tp", "cp", "dp", "pp"):
        for tier, factor in layout["placement"][group].items():
            sides[tier] = max(1, sides[tier]) * factor
    return sides


def stand_in_devices(cluster: str, plan: Json) -> list[Device]:
    """Numbered as a TPU's are: by core, then along x, y and z. A node of GPUs is a slice."""
    kind, cores, _ = CLUSTERS[cluster]
    sides = extents(plan["layout"])
    shape = [max(1, sides[f"ici.{side}"]) for side in "xyz"]
    if kind == "gpu":
        shape = [plan["layout"]["per_domain"], 1, 1]
    places = itertools.product(range(plan["devices"] // math.prod(shape)),
                               *map(range, shape[::-1]), range(cores))
    return [Device(i, kind, "gpu" if kind == "gpu" else "tpu", part, (x, y, z), core)
            for i, (part, z, y, x, core) in enumerate(places)]


def is_numbered_round_a_ring(devices: list[Device]) -> bool:
    """JAX has a fixed order for these, which the plan prices as if it took x, y and z in turn."""
    first = [device for device in devices if device.slice_index == 0]
    sides = [1 + max(device.coords[d] for device in first) for d in range(3)]
    kind = first[0].device_kind
    return (len(first) <= 32 and max(sides[:2]) <= 2 if kind == "TPU7x"
            else len(first) <= 8 and kind not in ("gpu", "TPU v4"))


def check_group(mesh: Any, names: list[str], axes: str, group: str, layout: Json) -> None:
    """Every group along these axes of the array must have the planned factors and strides."""
    inside = [i for i, name in enumerate(names) if name in axes.split()]
    rows = mesh.transpose([i for i in range(mesh.ndim) if i not in inside] + inside)
    planned = layout["placement"][group]
    strides = layout.get("strides", {}).get(group, {})
    ringed = is_numbered_round_a_ring(list(mesh.flat))
    for row in rows.reshape(-1, math.prod(mesh.shape[i] for i in inside)):
        chips = {(device.slice_index, device.coords) for device in row}
        assert len(chips) == layout[group], f"{group} has {len(chips)} chips"
        inner = ["ici.x", "ici.y", "ici.z"] if row[0].platform == "tpu" else ["node"]
        slices = math.prod(factor for tier, factor in planned.items() if tier not in inner)
        assert len({part for part, _ in chips}) == slices, f"{group} is not on {slices} slices"
        for d, tier in enumerate(inner if row[0].platform == "tpu" and not ringed else []):
            taken = sorted({coords[d] for _, coords in chips})
            wanted = [taken[0] + i * strides.get(tier, 1) for i in range(planned.get(tier, 1))]
            assert taken == wanted, f"{group} takes {taken} of {tier}, not {wanted}"


def check_groups(mesh: Any, names: list[str], layout: Json, groups: list[str]) -> None:
    for group in groups:
        if group in layout["placement"] and (group != "shard" or layout["zero"] == 3):
            check_group(mesh, names, GROUP_AXES[group], group, layout)


def check_blocks(config: Any, layout: Json) -> None:
    """Splash takes blocks of whole lanes that divide what it sees."""
    whole = config.context_parallel_strategy == "ulysses"
    tokens = config.max_target_length // (1 if whole else layout["cp"])
    for key in ("q", "kv", "kv_compute", "q_dkv", "kv_dkv", "kv_dkv_compute"):
        block = getattr(config, f"sa_block_{key}")
        assert block % 128 == 0 and tokens % block == 0, f"sa_block_{key} is {block}"


def check_model(config: Any, mesh: Any, report: Json) -> None:
    """Builds it without arrays. Norms and biases aside, it must have the planned parameters."""
    nnx = load("flax.nnx")
    _, model = load("maxtext.utils.model_creation_utils").create_nnx_abstract_model(config, mesh)
    count = 0
    for path, variable in nnx.to_flat_state(nnx.state(model, nnx.Param)):
        array = variable.get_value()
        array.sharding.shard_shape(array.shape)  # raises unless the mesh divides it
        count += 0 if path[0] == "mtp_block" else math.prod(array.shape)
    planned = report["model"]["parameters"]
    assert abs(count / planned - 1) < 5e-4, f"it has {count} parameters, not {planned}"


def trace_step(config: Any, mesh: Any) -> None:
    jax, nnx = load("jax"), load("flax.nnx")
    create, _ = load("maxtext.utils.model_creation_utils").create_nnx_abstract_model(config, mesh)
    batch = load("maxtext.utils.maxtext_utils").get_shaped_batch(config)
    loss = load("maxtext.trainers.pre_train.train").loss_fn
    with jax.sharding.use_abstract_mesh(mesh.abstract_mesh), \
            load("flax.linen").logical_axis_rules(config.logical_axis_rules):
        jax.eval_shape(lambda data: nnx.grad(
            lambda model: loss(model, config, data, None, None)[0])(create()), batch)


class Checker:
    def __init__(self, meshplan: str, folder: Path, traces: bool) -> None:
        self.meshplan, self.folder, self.traces = meshplan, folder, traces
        self.counts: Counter[str] = Counter()
        self.gpu_flags = ""
        stand_in = folder / "python3"
        stand_in.write_text('#!/bin/sh\nprintf "%s\\n" "$XLA_FLAGS" "$@"\n')
        stand_in.chmod(0o755)

    def run(self, *words: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=60,
                              env={"PATH": f"{self.folder}:{os.environ['PATH']}"})

    def plan(self, job: Json) -> Json | None:
        (self.folder / "job.json").write_text(json.dumps(job))
        done = self.run(self.meshplan, "plan", "job.json", "--top", "3", "--format", "json")
        assert done.returncode in (0, 1, 2), done.stderr
        (self.folder / "report.json").write_text(done.stdout)
        return json.loads(done.stdout) if done.returncode == 0 else None

    def export(self, target: str, rank: int) -> str:
        done = self.run(self.meshplan, "export", "report.json", "--rank", str(rank), "--to", target)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def configure(self, rank: int, devices: list[Device]) -> Any:
        (self.folder / "run.sh").write_text(self.export("maxtext", rank))
        flags, _, module, *arguments = self.run("bash", "run.sh").stdout.splitlines()
        self.gpu_flags = flags or self.gpu_flags
        program = Path(load("maxtext").__file__).parents[1] / (module.replace(".", "/") + ".py")
        assert program.exists(), f"there is no {module}"
        pyconfig = load("maxtext.configs.pyconfig")
        with mock.patch("jax.devices", return_value=devices):
            # initialize() does the same, but on an error it writes to /dev and exits.
            parsed = pyconfig._initialize_pydantic([str(program), *arguments, *OFFLINE])
        return pyconfig.HyperParameters(parsed)

    def check_script(self, report: Json, plan: Json, builds: bool) -> None:
        layout = plan["layout"]
        devices = stand_in_devices(report["job"]["cluster"]["base"], plan)
        config = self.configure(plan["rank"], devices)
        assert config.global_batch_size_to_train_on == plan["global_batch"], "the batch differs"
        array = load("maxtext.utils.maxtext_utils").create_device_mesh(config, devices)
        check_groups(array, list(config.mesh_axes), layout, list(GROUP_AXES))
        if config.attention == "flash":
            check_blocks(config, layout)
        self.counts["scripts"] += 1
        mesh = load("jax.sharding").Mesh(array, config.mesh_axes)
        if builds:
            check_model(config, mesh, report)
            self.counts["models"] += 1
        if builds and self.traces and config.attention != "cudnn_flash_te":
            trace_step(config, mesh)
            self.counts["steps"] += 1

    def check_own_mesh(self, job: Json) -> None:
        report = self.plan({**job, "software": {**job["software"], "base": "jax"}})
        assert report, "jax has no plan"
        plan = report["plans"][0]
        module: Json = {"__name__": "exported"}
        exec(self.export("jax", 1), module)
        mesh = module["make_mesh"](devices=stand_in_devices(job["cluster"]["base"], plan))
        check_groups(mesh.devices, list(mesh.axis_names), plan["layout"], ["tp", "cp", "pp", "dp"])
        self.counts["meshes of --to jax"] += 1

    def check_seed(self, seed: int) -> None:
        report = next(filter(None, map(self.plan, seeded_job(seed))), None)
        if not report:
            assert seed >= len(MODELS), "nothing fits"
            return
        self.counts["jobs"] += 1
        for plan in report["plans"][:1] + report["plans"][1:][-1:]:
            builds = plan["rank"] == 1 and (self.traces or seed < len(MODELS))
            self.check_script(report, plan, builds)
        if seed % 6 == 0 and report["job"]["cluster"]["base"].startswith("tpu"):
            self.check_own_mesh(report["job"])

    def check_gpu_flags(self) -> None:
        """XLA ends the process at a flag that it does not know, on any backend."""
        done = subprocess.run([sys.executable, "-B", "-c", "import jax; jax.devices()"], text=True,
                              capture_output=True, env={**os.environ, "XLA_FLAGS": self.gpu_flags})
        assert done.returncode == 0, done.stderr[-500:]


@contextlib.contextmanager
def reported(what: str, failures: list[str]) -> Iterator[None]:
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        failures.append(what)
        print(f"FAILED {what}\n  {Path(place.filename).name}:{place.lineno}: {error!r:.600}",
              flush=True)


def main() -> int:
    os.environ.update(JAX_PLATFORMS="cpu", DECOUPLE_GCLOUD="TRUE", HF_HUB_OFFLINE="1",
                      TF_CPP_MIN_LOG_LEVEL="2")
    sys.meta_path.insert(0, Stubs())
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    seeds = [int(word) for word in sys.argv[2:] if word != "--trace"] or range(JOBS)
    failures: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(os.path.abspath(sys.argv[1]), Path(folder), "--trace" in sys.argv)
        for seed in seeds:
            with reported(f"seed {seed}: {json.dumps(next(seeded_job(seed)))}", failures):
                checker.check_seed(seed)
        with reported("the flags for GPUs", failures):
            checker.check_gpu_flags()
    passed = ", ".join(f"{count} {what}" for what, count in checker.counts.items())
    print(f"MaxText and JAX took {passed}; {len(failures)} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
