"""TRL's fine-tuning script, for a 4-bit model that is too large for one GPU. Transformers leaves
the whole of it on each GPU until FSDP shards it. This parks each matrix on the host instead."""

import runpy
from typing import Any

from bitsandbytes.nn import Params4bit

quantise = Params4bit._quantize


def quantise_and_park(weight: Any, device: Any) -> Any:
    weight = quantise(weight, device)
    weight.data = weight.data.cpu()
    return weight


Params4bit._quantize = quantise_and_park
runpy.run_module("trl.scripts.sft", run_name="__main__")
