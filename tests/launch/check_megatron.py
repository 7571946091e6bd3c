"""Checks that Megatron's own code takes every plan that meshplan lists for it.

usage: check_megatron.py MESHPLAN [SEED...]

Each script runs with a stand-in for torchrun. Its options and environment then go through the
parser, validate_args and the configs of megatron-core, and every chunk of the model is built
without storage. The matrices must add up to meshplan's count.
"""

import argparse
import concurrent.futures
import contextlib
import dataclasses
import io
import json
import logging
import os
import subprocess
import sys
import tempfile
import traceback
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import torch

import megatron_mocks
from random_jobs import Keys, random_job

JOBS = 150
STAND_IN = """#!/bin/sh
printf '%s\\n' "$@" ENVIRONMENT
env
"""


@dataclasses.dataclass
class Launch:
    job: Keys
    plan: Keys
    parameters: float
    program: str
    options: list[str]
    environment: dict[str, str]


def run(folder: Path, *words: str) -> "subprocess.CompletedProcess[str]":
    environment = {"PATH": f"{folder.parent}:{os.defpath}", "NODE_RANK": "0",
                   "MASTER_ADDR": "first", "GPUS_PER_NODE": "1"}
    return subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True,
                          check=False)


def output_of(folder: Path, *words: str) -> str:
    result = run(folder, *words)
    assert result.returncode == 0, f"{words[1]}: {result.stderr.strip()}"
    return result.stdout


def export(meshplan: str, root: Path, seed: int) -> Launch | None:
    """One of the plans that are listed for the seed's job, or None if there are none."""
    job = random_job(seed, "megatron")
    folder = root / str(seed)
    folder.mkdir()
    (folder / "job.json").write_text(json.dumps(job))
    planned = run(folder, meshplan, "plan", "job.json", "--top", "3", "--format", "json")
    assert planned.returncode in (0, 1, 2), f"plan: {planned.stderr}"
    if planned.returncode:
        return None
    (folder / "plans.json").write_text(planned.stdout)
    report = json.loads(planned.stdout)
    rank = seed % len(report["plans"])
    script = output_of(folder, meshplan, "export", "plans.json", "--rank", str(rank + 1), "--to",
                       "megatron")
    (folder / "train.sh").write_text(script)
    words, variables = output_of(folder, "bash", "train.sh").split("ENVIRONMENT\n")
    program, *options = words[words.index("pretrain_"):].splitlines()
    environment = dict(line.split("=", 1) for line in variables.splitlines())
    return Launch(job, report["plans"][rank], report["model"]["parameters"], program, options,
                  environment)


class Megatron:
    """What pretrain_gpt.py and pretrain_hybrid.py do before they load data."""

    def __init__(self) -> None:
        megatron_mocks.install()
        from megatron.training import argument_utils, arguments
        self.arguments, self.configs = arguments, argument_utils
        self.parser = arguments.add_megatron_arguments(argparse.ArgumentParser(allow_abbrev=False))

    def configure(self, launch: Launch) -> Any:
        args, unknown = self.parser.parse_known_args(launch.options)
        assert not unknown, f"unknown options: {unknown}"
        args.rank, args.world_size = 0, launch.job["devices"]
        self.arguments.validate_args(args)
        assert args.data_parallel_size == launch.plan["layout"]["dp"]
        hybrid = launch.program == "pretrain_hybrid.py"
        assert hybrid == bool(args.hybrid_layer_pattern)
        # A hybrid has no schedule for it, which only the first step would show.
        assert not (hybrid and args.overlap_moe_expert_parallel_comm)
        padding = -args.vocab_size % args.tensor_model_parallel_size
        args.padded_vocab_size = args.vocab_size + padding
        args.perform_initialization = False
        model = (self.configs.hybrid_config_from_args if hybrid
                 else self.configs.gpt_config_from_args)(args)
        self.configs.pretrain_cfg_container_from_args(args, model).finalize()
        return model

    def build(self, model: Any) -> list[Any]:
        """The chunks of the first device of each stage."""
        config = model.transformer
        chunks = []
        for stage in range(config.pipeline_model_parallel_size):
            with megatron_mocks.groups_of(config, stage) as groups, torch.device("meta"):
                count = config.virtual_pipeline_model_parallel_size
                for chunk in range(count or 1):
                    first = stage == 0 and chunk == 0
                    last = stage == groups.pp.size() - 1 and chunk == (count or 1) - 1
                    chunks.append(model.get_builder_cls()(model).build_model(
                        groups, first, last, chunk if count else None))
        return chunks

    def check(self, launch: Launch) -> bool:
        """Returns whether the parameters could be counted."""
        megatron_mocks.device.major = 10 if launch.job["cluster"] == "dgx-b200" else 9
        environment = launch.environment | {"WORLD_SIZE": str(launch.job["devices"])}
        with mock.patch.dict(os.environ, environment, clear=True):
            model = self.configure(launch)
            chunks = self.build(model)
        config = model.transformer
        assert sum(len(chunk.decoder.layers) for chunk in chunks) == config.num_layers
        if config.tensor_model_parallel_size * config.expert_tensor_parallel_size > 1:
            return False
        ratio = count_parameters(chunks, model) / launch.parameters
        assert abs(ratio - 1) < 0.01, f"Megatron builds {ratio:.4f} times the parameters"
        return True


def count_parameters(chunks: list[Any], model: Any) -> int:
    """Without the prediction layers, and the copies of the embedding."""
    sizes = {}
    for index, chunk in enumerate(chunks):
        for name, weights in chunk.named_parameters():
            tied = name.startswith("output_layer") and model.share_embeddings_and_output_weights
            copies = model.transformer.expert_model_parallel_size if ".experts." in name else 1
            if not name.startswith("mtp") and not tied:
                sizes[index if name.startswith("decoder") else 0, name] = weights.numel() * copies
    return sum(sizes.values())


def describe(error: BaseException) -> str:
    while error.__cause__ or error.__context__:
        error = error.__cause__ or error.__context__ or error
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{Path(place.filename).name}:{place.lineno}: {error!r}"[:400]


def main() -> int:
    meshplan = str(Path(sys.argv[1]).resolve())
    seeds = [int(seed) for seed in sys.argv[2:]] or list(range(JOBS))
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    taken = counted = unplanned = failed = 0
    with tempfile.TemporaryDirectory() as name, concurrent.futures.ThreadPoolExecutor(1) as pool:
        root = Path(name)
        (root / "torchrun").write_text(STAND_IN)
        (root / "torchrun").chmod(0o755)
        exports = {seed: pool.submit(export, meshplan, root, seed) for seed in seeds}
        megatron = Megatron()
        for seed, future in exports.items():
            try:
                launch = future.result()
                with contextlib.redirect_stdout(io.StringIO()):
                    counted += bool(launch and megatron.check(launch))
                taken += launch is not None
                unplanned += launch is None
            except (Exception, SystemExit) as error:
                failed += 1
                job = json.dumps(random_job(seed, "megatron"))
                print(f"seed {seed}: {describe(error)}\n  {job}")
    print(f"Megatron took {taken} of {taken + failed} exported plans, and counted the parameters "
          f"of {counted}; {unplanned} more jobs had no plan")
    return 1 if failed or taken < len(seeds) / 2 else 0


if __name__ == "__main__":
    sys.exit(main())
