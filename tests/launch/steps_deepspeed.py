"""Takes real steps of exported configurations with DeepSpeed's engines, on the CPU. The training
script here does what each export's `In Python:` lines say.

usage: steps_deepspeed.py MESHPLAN [WORD...]
"""

import contextlib
import json
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.utils.checkpoint import checkpoint

import cases
from cases import EXPERTS, SHARDINGS, STEPS, Case, Job
from checkpoints import config_of
from deepspeed_on_cpu import DeepSpeedCPUAdam, deepspeed
from ranks import run_ranks

ROUTED = {"model": {"moe": EXPERTS, "layers": 2}, "layout": {"ep": 2}}
OTHERS: dict[str, list[Job]] = {
    "tp-zero1": [SHARDINGS["zero1"], {"layout": {"tp": 2}}],
    "tp-zero3": [SHARDINGS["zero3"], {"layout": {"tp": 2}}],
    "tp-pp": [{"layout": {"tp": 2, "pp": 2}}],
    "ep": [SHARDINGS["zero2"], ROUTED],
    "ep-tp": [SHARDINGS["zero1"], ROUTED, {"layout": {"tp": 2}}],
    "experts-tp": [ROUTED, {"layout": {"tp": 2, "ep": 1}}],
    "offload-all": [SHARDINGS["zero3"], {"layout": {"offload": "all", "recompute": "full"}}],
    "in-place": [SHARDINGS["zero2"], {"training": {"master_weights": False}}],
    "fp16": [SHARDINGS["zero1"], {"training": {"precision": "fp16"}}]}


class Stage(torch.nn.Module):  # type: ignore[misc]
    """A decoder layer that takes and gives one tensor, as a pipeline needs."""

    def __init__(self, layer: Any, rotary: Any) -> None:
        super().__init__()
        self.layer, self.rotary = layer, rotary

    def forward(self, hidden: Any) -> Any:
        positions = torch.arange(hidden.shape[1]).unsqueeze(0)
        return self.layer(hidden, position_embeddings=self.rotary(hidden, positions))


def cross_entropy(logits: Any, labels: Any) -> Any:
    return torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), labels.flatten())


def pipelined(model: Any, told: str) -> Any:
    dims = json.loads(re.findall(r"dims=(\[[\d, ]+\])", told)[0])
    inner = model.model
    layers = [inner.embed_tokens, *(Stage(layer, inner.rotary_emb) for layer in inner.layers),
              inner.norm, model.lm_head]
    return deepspeed.PipelineModule(
        layers, loss_fn=cross_entropy, partition_method="uniform",
        topology=deepspeed.runtime.pipe.ProcessTopology(["pipe", "data", "model"], dims),
        activation_checkpoint_interval=int(re.findall(r"interval=(\d)", told)[0]))


def offloading(forward: Any, hidden: Any, **more: Any) -> Any:
    return deepspeed.checkpointing.checkpoint(partial(forward, **more), hidden)


def recompute(model: Any, config: Any, told: str) -> None:
    if "deepspeed.checkpointing.configure()" in told:
        deepspeed.checkpointing.configure(None, deepspeed_config=config)
        for layer in model.model.layers:
            layer.forward = partial(offloading, layer.forward)
    elif "checkpoint every layer" in told:
        model.gradient_checkpointing_enable()
    elif "checkpoint the norms" in told:
        for layer in model.model.layers:
            for norm in (layer.input_layernorm, layer.post_attention_layernorm):
                norm.forward = partial(checkpoint, norm.forward, use_reentrant=False)


def build(case: Case, config: Any, told: str) -> Any:
    sizes, options = config_of(case.job["model"]), {}
    if "UlyssesSPAttentionHF" in told:
        from deepspeed.runtime.sequence_parallel.ulysses_sp import UlyssesSPAttentionHF
        options["mpu"] = UlyssesSPAttentionHF.register_with_transformers(
            transformers.AutoModelForCausalLM.from_config(sizes), "sdpa",
            config["sequence_parallel_size"], config["train_micro_batch_size_per_gpu"])
    with (deepspeed.zero.Init(config_dict_or_path=config, **options) if "zero.Init()" in told
          else contextlib.nullcontext()):
        model = transformers.AutoModelForCausalLM.from_config(sizes).train()
    recompute(model, config, told)
    model = pipelined(model, told) if "PipelineModule" in told else model
    adam = DeepSpeedCPUAdam if "DeepSpeedCPUAdam" in told else torch.optim.AdamW
    grouped = (deepspeed.moe.utils.configure_moe_param_groups if "moe_param_groups()" in told
               else list)
    engine = deepspeed.initialize(model=model, config=config, **options,
                                  optimizer=lambda weights: adam(grouped(list(weights))))[0]
    if "compile()" in told:
        engine.compile(backend="aot_eager")
    return engine


def train(case: Case, config: Any) -> None:
    told = "\n".join(line for line in config["_comment"] if line.startswith("In Python:"))
    deepspeed.init_distributed("gloo")
    torch.manual_seed(0)
    engine = build(case, config, told)
    replicas = engine.dp_world_size if case.layout["tp"] > 1 else engine._config.world_size
    assert case.job["training"]["global_batch"] == (
        replicas * engine.train_micro_batch_size_per_gpu() * engine.gradient_accumulation_steps())
    assert engine.has_moe_layers == (case.layout["ep"] > 1)
    length = case.job["training"]["sequence"] // case.layout["cp"]
    tokens = torch.randint(case.job["model"]["vocab"], (case.layout["micro_batch"], length))
    first = length * (engine.global_rank % case.layout["cp"])
    positions = torch.arange(first, first + length).unsqueeze(0)
    batches = [(tokens, tokens)] * config["gradient_accumulation_steps"]
    for _ in range(STEPS):
        if case.layout["pp"] > 1:
            loss = engine.train_batch(iter(batches))
            continue
        for _ in batches:
            loss = cross_entropy(engine(input_ids=tokens, position_ids=positions).logits, tokens)
            engine.backward(loss)
            engine.step()
    assert engine.global_steps == STEPS and 0 < loss.item() < 20, (engine.global_steps, loss)


def step(case: Case, folder: Path) -> str:
    config = json.loads(cases.export(case, "deepspeed"))
    return run_ranks(case.ranks, lambda: train(case, config), folder, {})


def main() -> bool:
    torch.set_num_threads(1)
    import torch._dynamo as _  # noqa: F401
    from transformers import LlamaForCausalLM, MixtralForCausalLM  # noqa: F401
    chosen = cases.pairwise("deepspeed") + cases.named_cases("deepspeed", OTHERS)
    return cases.check_all("deepspeed", chosen, step)


if __name__ == "__main__":
    sys.exit(not main())
