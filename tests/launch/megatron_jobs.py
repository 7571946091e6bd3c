"""Seeded jobs for Megatron: its presets, and small random models of every kind that it builds."""

import random
from typing import Any

Keys = dict[str, Any]

# Each with as few layers as still show all of its kinds.
PRESETS = {"llama2-7b": 8, "llama3-8b": 8, "qwen3-32b": 6, "gpt3-175b": 4, "mixtral-8x7b": 4,
           "qwen3-30b-a3b": 4, "gpt-oss-120b": 4, "deepseek-v3": 4, "deepseek-v3.2": 4, "glm-5": 4,
           "deepseek-v4-pro": 3, "nemotron-3-nano": 8, "nemotron-3-super": 9, "qwen3.5-27b": 8,
           "qwen3.5-397b-a17b": 4}

LATENT = {"q_rank": 256, "kv_rank": 128, "rope_dim": 64, "nope_dim": 64, "v_dim": 128}
INDEXER = {"heads": 8, "dim": 128, "top_k": 256}
COMPRESSED = {"kind": "compressed_attention", "heads": 8, "head_dim": 128, "q_rank": 256,
              "output_groups": 2, "output_rank": 128, "window": 128}
BLOCKS: dict[str, Keys] = {
    "window": {"kind": "attention", "window": 256},
    "gated": {"kind": "attention", "output_gate": True},
    "sparse": {"kind": "sparse_attention", "indexer": INDEXER},
    "mamba": {"kind": "mamba2", "heads": 32, "head_dim": 64, "state_dim": 128, "groups": 2},
    "delta": {"kind": "gated_deltanet", "heads": 16, "key_heads": 4, "key_dim": 64,
              "value_dim": 128},
    "local": COMPRESSED,
    "indexed": {**COMPRESSED, "ratio": 4, "indexer": INDEXER},
    "heavy": {**COMPRESSED, "ratio": 128},
}
MIXERS = [["attention", "window", "window"], ["gated"], ["sparse"], ["attention", "sparse"],
          ["mamba"], ["mamba", "attention"], ["mamba", "window", "attention"], ["delta", "gated"],
          ["delta", "delta", "attention"], ["delta", "sparse"], ["local", "indexed", "heavy"]]


def some(rng: random.Random, share: float, **choices: list[Any]) -> Keys:
    """Each key with that chance, at one of its values."""
    return {key: rng.choice(values) for key, values in choices.items() if rng.random() < share}


def add_pattern(rng: random.Random, model: Keys) -> None:
    mixers = rng.choice(MIXERS)
    feeds = rng.choice([["moe"], ["mlp", "moe"]]) if "moe" in model else ["mlp"]
    if rng.random() < 0.25:
        model["pattern"] = mixers + feeds[-1:]
    else:
        model["pattern"] = [f"{mixer} + {feeds[i % len(feeds)]}"
                            for i, mixer in enumerate(mixers * 2)]
    model["blocks"] = {name: BLOCKS[name] for name in mixers if name in BLOCKS}
    if "sparse" in mixers:
        model["mla"] = LATENT


def random_model(rng: random.Random) -> Keys:
    model: Keys = {"layers": rng.choice([4, 5, 6, 8]), "hidden": 1024, "heads": 8, "ffn": 2048,
                   "kv_heads": rng.choice([1, 2, 8]), "vocab": 8192}
    model |= some(rng, 0.2, gated=[False], tied_embeddings=[True], qk_norm=[True],
                  mtp_layers=[1, 2], rope_base=[1e6], rotary_share=[0.5], norm=["rms", "layer"],
                  activation=["relu2", "gelu", "swigluoai"], biases=["qkv", "attention", "all"],
                  rope_scaling=[{"kind": kind, "factor": 4, "original_positions": 512}
                                for kind in ("llama3", "yarn", "linear")])
    model |= some(rng, 0.1, positions=[4096], sinks=[True], residual_streams=[4],
                  mla=[LATENT, {**LATENT, "q_rank": 0}])
    if rng.random() < 0.6:
        model["moe"] = {"experts": 8, "top_k": rng.choice([1, 2, 4]), "expert_ffn": 512} | some(
            rng, 0.2, shared_experts=[1], latent=[256], capacity_factor=[1, 1.5], imbalance=[1],
            scoring=["sigmoid"], expert_bias=[True], aux_loss=[0.01], raw_weights=[True])
    if rng.random() < 0.45:
        add_pattern(rng, model)
    else:
        model |= some(rng, 0.3, window=[{"size": 256}, {"size": 256, "full_every": 2}])
        model.get("moe", {}).update(some(rng, 0.3, dense_layers=[1], every=[2]))
    return model


def random_job(seed: int) -> Keys:
    rng = random.Random(seed)
    model = random_model(rng)
    if seed % 5 == 0:
        name = list(PRESETS)[seed // 5 % len(PRESETS)]
        model = {"base": name, "layers": PRESETS[name]}
    blackwell = rng.random() < 0.5
    formats = ["fp16", "fp8", "fp8"] + ["mxfp8", "mxfp8", "mxfp8", "nvfp4"] * blackwell
    training = {"sequence": 2048, "global_batch": 64} | some(rng, 0.6, precision=formats) | some(
        rng, 0.12, optimizer=["muon"], optimizer_precision=["bf16"], grad_precision=["bf16"],
        dropout=[True], mean_document_tokens=[512])
    software = {"base": "megatron"} | some(
        rng, 0.1, fused_norm=[False], grouped_gemm=[False], fused_permute=[False],
        cuda_graphs=[False, True], flash_attention=[False], flash_version=[2],
        fp8_scaling=["blockwise"], dp_overlap=[False], tp_overlap=[True], ep_overlap=[True])
    layout = some(rng, 0.3, tp=[2, 4], cp=[2], pp=[2, 4], zero=[0, 1, 2, 3],
                  recompute=["selective", "full"], offload=["activations", "optimizer", "all"])
    if layout.get("pp"):
        layout |= some(rng, 0.5, chunks=[2])
    if layout.get("recompute") == "selective":
        layout |= some(rng, 0.5, recompute_modules=[["mlp", "layernorm"], ["moe"], ["moe_act"]])
    if "moe" in model:
        layout |= some(rng, 0.3, ep=[2, 4], etp=[2], moe_dispatcher=["allgather", "hybridep"])
    return {"model": model, "cluster": "dgx-b200" if blackwell else "dgx-h200",
            "devices": 32 if seed % 5 == 0 else rng.choice([8, 16]), "training": training,
            "software": software, "layout": layout}
