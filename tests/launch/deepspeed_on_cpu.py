"""Imports DeepSpeed for the CPU, without the kernels that it would first have to compile."""

import os
from typing import Any

import torch

os.environ["DS_ACCELERATOR"] = "cpu"
import deepspeed  # noqa: E402
from deepspeed.comm import torch as backend  # noqa: E402
from deepspeed.ops.adam import DeepSpeedCPUAdam  # noqa: E402
from deepspeed.runtime.activation_checkpointing import checkpointing  # noqa: E402


def start_adam(self: Any, weights: Any, *_: Any, lr: float = 1e-3, **__: Any) -> None:
    torch.optim.Optimizer.__init__(self, weights, {"lr": lr, "amsgrad": False})


def descend(self: Any, *_: Any, **__: Any) -> None:
    for group in self.param_groups:
        for weight in group["params"]:
            if weight.grad is not None:
                weight.data.sub_(weight.grad.sign(), alpha=group["lr"])


# A copy to the host must be another tensor, as the first is then emptied.
checkpointing.copy_to_device = lambda items, **_: [
    item.clone() if torch.is_tensor(item) else item for item in items]
backend.build_shm_op = lambda: None
DeepSpeedCPUAdam.__init__, DeepSpeedCPUAdam.step = start_adam, descend
DeepSpeedCPUAdam.grad_scale_supported = lambda _: False
del DeepSpeedCPUAdam.__del__
deepspeed.get_accelerator().is_fp16_supported = lambda: True
