"""Takes real steps of exported scripts with torchtitan's own entry point, on the CPU.

usage: steps_torchtitan.py MESHPLAN [WORD...]
"""

import math
import re
import runpy
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch.distributed import ReduceOp
from torch.distributed.fsdp._fully_shard import _fsdp_collectives
from torch.distributed.tensor.experimental._context_parallel import _attention as context_parallel
from torch.nn.attention import flex_attention
from torchtitan.tools import utils

import cases
from cases import EXPERTS, SHARDINGS, STEPS, Case, Job
from passes import check_passes, counting
from ranks import run_ranks

FSDP = SHARDINGS["zero3"]
EAGER = {"software": {"compile": False}}
LORA = {"training": {"lora": {"rank": 4}}}
LATENT = {"q_rank": 32, "kv_rank": 32, "rope_dim": 8, "nope_dim": 16, "v_dim": 16}
YARN = {"rope_scaling": {"kind": "yarn", "factor": 4, "original_positions": 16}}
SINKS = {"model": {"moe": EXPERTS, "sinks": True, "window": {"size": 8, "full_every": 2}} | YARN}
DELTANET = {"model": {
    "qk_norm": True, "rotary_share": 0.5, "moe": EXPERTS | {"shared_experts": 1},
    "blocks": {"scan": {"kind": "gated_deltanet", "heads": 4, "key_heads": 2, "key_dim": 16,
                        "value_dim": 16, "conv": 4}, "attention": {"output_gate": True}},
    "pattern": ["scan + moe", "attention + moe"]}}
OTHERS: dict[str, list[Job]] = {
    "tied-biased-tp": [EAGER, {"layout": {"tp": 2, "sequence_parallel": True}, "model": {
        "tied_embeddings": True, "biases": "qkv", "head_dim": 32,
        "rope_scaling": {"kind": "llama3", "factor": 8}}}],
    "window-tp-rounds": [EAGER, {"model": {"window": {"size": 8}}, "training": {"global_batch": 8},
                                 "layout": {"tp": 2, "pp": 2, "rounds": 2, "schedule": "1f1b",
                                            "sequence_parallel": False}}],
    "uneven-stages": [EAGER, {"model": {"layers": 5, "qk_norm": True} | YARN, "layout": {
        "pp": 2, "chunks": 2, "schedule": "interleaved", "stage_layers": [0, 3, 2, 0]}}],
    "one-chunk-zero-bubble": [{"layout": {"pp": 2, "chunks": 1, "schedule": "zero_bubble"}}],
    "experts": [FSDP, {"layout": {"ep": 2, "moe_dispatcher": "alltoall", "recompute": "selective"},
                       "model": {"layers": 2, "qk_norm": True, "moe": EXPERTS | {
                           "every": 2, "shared_experts": 1, "imbalance": 1}}}],
    "latent-predicting": [EAGER, FSDP, {"layout": {"ep": 2, "moe_dispatcher": "alltoall"}}, {
        "model": {"mla": LATENT, "mtp_layers": 1, "moe": EXPERTS | {
            "dense_layers": 1, "groups": 2, "top_groups": 1, "scoring": "sigmoid"}} | YARN}],
    "lora": [EAGER, FSDP, LORA, {"layout": {"tp": 2}}],
    "experts-lora": [EAGER, FSDP, LORA, {"model": {"moe": EXPERTS | {"shared_experts": 1}}}],
    "sinks-lora": [EAGER, FSDP, LORA, SINKS],
    "sinks": [EAGER, FSDP, SINKS, {"layout": {"ep": 2, "moe_dispatcher": "alltoall"}}],
    "sinks-cp": [EAGER, FSDP, SINKS, {"layout": {"cp": 2, "ep": 1}}],
    "deltanet": [EAGER, FSDP, DELTANET, {"layout": {"pp": 2, "ep": 2, "schedule": "1f1b",
                                                    "moe_dispatcher": "alltoall"}}],
    "offload-whole-loss": [EAGER, FSDP, {"layout": {"offload": "optimizer"},
                                         "software": {"chunked_loss": False}}],
    "in-place": [EAGER, FSDP, {"training": {"master_weights": False,
                                            "mean_document_tokens": 16}}]}


def plain_attention(q: Any, k: Any, v: Any) -> tuple[Any, Any]:
    """Heads first, and without the mask, which changes no shape and no message."""
    k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = (q @ k.transpose(-1, -2)).float() / math.sqrt(q.shape[-1])
    return scores.softmax(-1).to(v.dtype) @ v, scores.logsumexp(-1)


def flex(q: Any, k: Any, v: Any, **_: Any) -> Any:
    out, sums = plain_attention(q, k, v)
    return out, flex_attention.AuxOutput(lse=sums)


def varlen(q: Any, k: Any, v: Any, *_: Any, return_aux: Any = None, **__: Any) -> Any:
    out, sums = plain_attention(*(x.transpose(0, 1) for x in (q, k, v)))
    out = out.transpose(0, 1).contiguous()
    return (out, sums) if return_aux else out


def all_to_all(outputs: list[Any], inputs: list[Any], group: Any) -> None:
    """Gloo takes parts of unequal sizes only in one tensor."""
    whole, sizes = torch.cat(outputs), [len(part) for part in outputs]
    torch.distributed.all_to_all_single(whole, torch.cat(inputs), sizes,
                                        [len(part) for part in inputs], group)
    for part, received in zip(outputs, whole.split(sizes)):
        part.copy_(received)


def stand_in_for_cuda() -> None:
    """A device that is the CPU, and kernels that it has a backward pass for."""
    device = mock.MagicMock(wraps=None, **{"get_device_name.return_value": "cpu",
                                           "get_device_properties.return_value.total_memory": 1,
                                           "memory_stats.return_value": {},
                                           "current_device.return_value": 0})
    utils.device_type, utils.device_module = "cpu", device
    utils.get_local_device = lambda: torch.device("cpu")
    utils.get_peak_flops = lambda _: 1.0
    for name in ("torchtitan.distributed.minimal_async_ep.kernels",  # all in Triton
                 "fla", "fla.modules.conv.triton.ops", "fla.ops.gated_delta_rule",
                 "fla.ops.gated_delta_rule.chunk", "fla.ops.gated_delta_rule.fused_recurrent"):
        sys.modules[name] = mock.MagicMock()
    with mock.patch("spmd_types.register_local_autograd_function"):
        from torchtitan.models.qwen3_5 import model as deltanet
    from torchtitan.distributed import compile as compiling
    from torchtitan.models.common import attention
    deltanet._fla_chunk_gated_delta_rule = lambda q, k, v, g, beta, **_: (
        v * ((q * k).sum(-1) * g.exp() * beta).unsqueeze(-1).to(v.dtype), None)
    deltanet._causal_conv1d_varlen = lambda x, weight, *_, **__: x * weight.sum((1, 2))
    attention.FlexAttention._compiled_flex_attn = flex
    attention.varlen_attn = varlen
    attention._compiled_create_block_mask = flex_attention.create_block_mask
    context_parallel._compiled_create_block_mask = flex_attention.create_block_mask
    compiling._maybe_regional_inductor_backend = lambda _, backend: backend
    torch.distributed.all_to_all = all_to_all
    torch.Tensor.pin_memory = lambda tensor: tensor
    # Gloo cannot scale as it sums, and torchtitan's scale is 1.
    _fsdp_collectives.ReduceOp = mock.Mock(SUM=ReduceOp.SUM, PREMUL_SUM=lambda _: ReduceOp.SUM)
    # Both of its backends would be gloo, which is once too often.
    start = torch.distributed.init_process_group
    torch.distributed.init_process_group = lambda backend, **more: start("gloo", **more)


def train(case: Case, arguments: list[str], path: str) -> None:
    """AOTAutograd decides what a compiled layer saves and donates. Inductor only adds kernels."""
    sys.path.insert(0, path)
    options = arguments[arguments.index("torchtitan.train") + 1:]
    sys.argv = ["train", *options[:-1], "--training.steps", str(STEPS),
                "--compile.backend", "aot_eager", options[-1]]
    with counting(sys.modules[__name__], "plain_attention", case):
        runpy.run_module("torchtitan.train", run_name="__main__")


def check_logs(case: Case, folder: Path) -> str:
    logs = re.sub(r"\x1b\[\d+(;\d+)*m", "",
                  "".join(log.read_text() for log in folder.glob("rank*.log")))
    losses = [float(loss) for loss in re.findall(rf"step: +{STEPS} +loss: +(\S+)", logs)]
    if not any(0 < loss < 20 for loss in losses):
        return f"    no rank logged a loss for step {STEPS}: {losses}"
    if f"global batch size {case.job['training']['global_batch']}," not in logs:
        return "    the global batch is not the job's"
    built = int(re.findall(r"size: ([\d,]+) total", logs)[0].replace(",", ""))
    counted = case.report["model"]["parameters"]
    adds = "lora" in case.job["training"] or "mtp_layers" in case.job["model"]
    return ("" if adds or abs(built / counted - 1) < 0.02 else
            f"    torchtitan built {built} parameters, and meshplan counts {counted}")


def step(case: Case, folder: Path) -> str:
    arguments, environment = cases.started_by(cases.export(case, "torchtitan"), "torchrun", folder)
    if int(arguments[arguments.index("--nproc-per-node") + 1]) != case.ranks:
        return "    torchrun would start another number of ranks"
    path = environment["PYTHONPATH"].split(":")[0]
    return (run_ranks(case.ranks, lambda: train(case, arguments, path), folder, environment) or
            check_logs(case, folder) or check_passes(case, folder) or
            cases.check_tune(case, folder))


def main() -> bool:
    torch.set_num_threads(1)
    stand_in_for_cuda()
    import torchtitan.hf_datasets.text_datasets
    import torchtitan.train  # noqa: F401
    chosen = cases.pairwise("torchtitan") + cases.named_cases("torchtitan", OTHERS)
    return cases.check_all("torchtitan", chosen, step)


if __name__ == "__main__":
    sys.exit(not main())
