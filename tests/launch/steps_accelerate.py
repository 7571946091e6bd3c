"""Takes real steps of exported scripts with accelerate's launcher and TRL's script, on the CPU.

usage: steps_accelerate.py MESHPLAN [WORD...]
"""

import os
import re
import runpy
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import accelerate
import torch
import torch.distributed.run
import transformers
from accelerate.commands import launch

import cases
import deepspeed_on_cpu  # noqa: F401
from cases import EXPERTS, SHARDINGS, STEPS, Case, Job
from checkpoints import save_checkpoint
from passes import check_passes, counting
from ranks import run_ranks

FSDP = SHARDINGS["zero3"]
LORA = {"training": {"lora": {"rank": 4, "targets": ["q", "v", "down"]}}}
QLORA = {"training": {"lora": {"rank": 4, "base_precision": "nf4"}},
         "layout": {"recompute": "full"}}
OFFLOAD = {"layout": {"offload": "optimizer"}}
OTHERS: dict[str, dict[str, list[Job]]] = {
    "accelerate": {
        "one-device-qlora": [QLORA],
        "lora-ddp": [SHARDINGS["ddp"], LORA],
        "lora-fsdp": [FSDP, LORA],
        "qlora-hybrid": [SHARDINGS["hybrid"], QLORA],
        "experts-lora": [FSDP, {"model": {"moe": EXPERTS}, "training": {"lora": {"rank": 4}}}],
        "offload": [FSDP, OFFLOAD],
        "experts-in-place": [FSDP, {"model": {"moe": EXPERTS},
                                    "training": {"master_weights": False},
                                    "software": {"behaviour": {"upcasts_shards": False}}}],
        "adafactor": [SHARDINGS["ddp"], {"training": {"optimizer": "adafactor"}}],
        "adam-8bit": [SHARDINGS["ddp"], {"training": {"optimizer": "adam_8bit"}}]},
    "accelerate-deepspeed": {
        "lora": [FSDP, LORA],
        "qlora": [SHARDINGS["zero2"], QLORA],
        "offload": [SHARDINGS["zero2"], OFFLOAD]}}


def stand_in_for_cuda() -> None:
    """accelerate shards only where it believes that it has GPUs."""
    def backend(_: Any, *__: Any, **___: Any) -> tuple[str | None, Any]:
        several = int(os.environ.get("LOCAL_RANK", -1)) >= 0
        kinds = accelerate.DistributedType
        return ("gloo", kinds.MULTI_GPU) if several else (None, kinds.NO)

    def use_cpu(state: Any) -> None:
        state.device = torch.device("cpu")

    accelerate.PartialState._prepare_backend = backend
    accelerate.PartialState.set_device = use_cpu
    os.environ["ACCELERATE_BYPASS_DEVICE_MAP"] = "true"  # or DDP is given a GPU's index
    os.environ["HF_DEACTIVATE_ASYNC_LOAD"] = "1"  # a forked rank has no pool of threads
    torch.Tensor.pin_memory = lambda tensor: tensor
    transformers.training_args.is_torch_bf16_gpu_available = lambda: True
    # AOTAutograd decides what a compiled layer saves. Inductor only adds kernels.
    real = torch.compile
    torch.compile = lambda *model, **options: real(
        *model, **(options | {"backend": "aot_eager", "mode": None}))


def launched(arguments: list[str], environment: dict[str, str]) -> tuple[
        int, list[str], dict[str, str]]:
    """The ranks that accelerate's launcher would start, their command and their environment."""
    started = []

    def start_ranks(options: Any) -> None:
        command = ["-m"] * options.module + [options.training_script, *options.training_script_args]
        started.append((int(options.nproc_per_node), command, dict(os.environ)))

    def start_one(command: list[str], variables: dict[str, str], _: bool) -> None:
        started.append((1, command[1:], variables))

    with (mock.patch.dict(os.environ, environment),
          mock.patch.object(torch.distributed.run, "run", start_ranks),
          mock.patch.object(launch, "_run_subprocess", start_one)):
        launch.launch_command(launch.launch_command_parser().parse_args(arguments[1:]))
    return started[0]


def train(case: Case, command: list[str], alone: bool) -> None:
    if alone:
        for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE"):
            del os.environ[name]
    module = command[0] == "-m"
    sys.argv = [*command[module:], "--max_steps", str(STEPS), "--log_level", "info"]
    real = transformers.HfArgumentParser.parse_args_into_dataclasses

    def parse_strictly(parser: Any, *given: Any, **options: Any) -> Any:
        """TRL's script passes over arguments that it does not know."""
        parsed = real(parser, *given, **options)
        assert not (isinstance(parsed[-1], list) and parsed[-1]), f"unknown: {parsed[-1]}"
        return parsed

    transformers.HfArgumentParser.parse_args_into_dataclasses = parse_strictly
    run: Any = runpy.run_module if module else runpy.run_path
    with counting(torch.nn.functional, "scaled_dot_product_attention", case):
        run(sys.argv[0], run_name="__main__")


def check_log(case: Case, log: str) -> str:
    losses = [float(loss) for loss in re.findall(r"'loss': '?([\d.na]+)", log)]
    if len(losses) != STEPS or not all(0 < loss < 20 for loss in losses):
        return f"    the losses are {losses}"
    batch = re.findall(r"Total train batch size.* = (\d+)", log)
    return ("" if batch == [str(case.job["training"]["global_batch"])] else
            f"    the global batch is {batch}, which is not the job's")


def step(case: Case, folder: Path) -> str:
    save_checkpoint(case.job["model"], folder / "model")
    script = cases.export(case, "accelerate")
    arguments, environment = cases.started_by(
        script, "accelerate", folder, MODEL=str(folder / "model"), HF_HOME=str(folder / "cache"))
    count, command, environment = launched(arguments, environment)
    if count != case.ranks:
        return f"    accelerate would start {count} ranks"
    alone = "distributed_type: 'NO'" in script
    return (run_ranks(count, lambda: train(case, command, alone), folder, environment) or
            check_log(case, (folder / "rank0.log").read_text()) or check_passes(case, folder) or
            cases.check_tune(case, folder))


def main() -> bool:
    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    stand_in_for_cuda()
    import peft  # noqa: F401
    from trl import SFTTrainer  # noqa: F401
    return all([cases.check_all(profile, cases.pairwise(profile) + cases.named_cases(profile, jobs),
                                step) for profile, jobs in OTHERS.items()])


if __name__ == "__main__":
    sys.exit(not main())
