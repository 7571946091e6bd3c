"""Seeded jobs: presets, and small random models of every kind, with random features and pins."""

import random
from typing import Any

Keys = dict[str, Any]

# Each with as few layers as still show all of its kinds.
PRESETS = {"llama2-7b": 8, "llama3-8b": 8, "qwen3-32b": 6, "gpt3-175b": 4, "mixtral-8x7b": 4,
           "qwen3-30b-a3b": 4, "gpt-oss-120b": 4, "deepseek-v3": 4, "deepseek-v3.2": 4, "glm-5": 4,
           "deepseek-v4-pro": 3, "nemotron-3-nano": 8, "nemotron-3-super": 9, "qwen3.5-27b": 8,
           "qwen3.5-397b-a17b": 4}
TORI = ["tpu-v4", "tpu-v5e", "tpu-v5p", "tpu-v6e", "tpu-v7"]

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


def random_model(rng: random.Random, oddity: float) -> Keys:
    """`oddity` scales the chance of each unusual trait."""
    model: Keys = {"layers": rng.choice([4, 5, 6, 8]), "hidden": 1024, "heads": 8, "ffn": 2048,
                   "kv_heads": rng.choice([1, 2, 8]), "vocab": 8192}
    model |= some(rng, 0.2 * oddity, gated=[False], tied_embeddings=[True], qk_norm=[True],
                  mtp_layers=[1, 2], rope_base=[1e6], rotary_share=[0.5], norm=["rms", "layer"],
                  activation=["relu2", "gelu", "swigluoai"], biases=["qkv", "attention", "all"],
                  rope_scaling=[{"kind": kind, "factor": 4, "original_positions": 512}
                                for kind in ("llama3", "yarn", "linear")])
    model |= some(rng, 0.1 * oddity, positions=[4096], sinks=[True], residual_streams=[4],
                  mla=[LATENT, {**LATENT, "q_rank": 0}])
    if rng.random() < 0.6:
        model["moe"] = {"experts": 8, "top_k": rng.choice([1, 2, 4]), "expert_ffn": 512} | some(
            rng, 0.2 * oddity, shared_experts=[1], latent=[256], capacity_factor=[1, 1.5],
            imbalance=[1], scoring=["sigmoid"], expert_bias=[True], aux_loss=[0.01],
            raw_weights=[True])
    if rng.random() < 0.45 * oddity:
        add_pattern(rng, model)
    else:
        model |= some(rng, 0.3 * oddity,
                      window=[{"size": 256}, {"size": 256, "full_every": 2}])
        model.get("moe", {}).update(some(rng, 0.3 * oddity, dense_layers=[1], every=[2]))
    return model


def random_training(rng: random.Random, profile: str, blackwell: bool) -> Keys:
    formats = ["fp16", "fp8", "fp8"] + ["mxfp8", "mxfp8", "mxfp8", "nvfp4"] * blackwell
    own = profile == "megatron"
    training = {"sequence": 2048, "global_batch": 64} | some(
        rng, 0.6 if own else 0.25, precision=formats) | some(
        rng, 0.12, optimizer=["muon"] if own else ["muon", "adam_8bit", "adafactor"],
        optimizer_precision=["bf16"], grad_precision=["bf16"], dropout=[True],
        mean_document_tokens=[512])
    if profile in ("torchtitan", "deepspeed", "accelerate", "accelerate-deepspeed"):
        training |= some(rng, 0.3, lora=[{"rank": 8}, {"rank": 16, "base_precision": "nf4"},
                                         {"rank": 8, "targets": ["q", "v"]}])
    return training | some(rng, 0 if own else 0.1, master_weights=[False])


def random_layout(rng: random.Random, profile: str, routed: bool) -> Keys:
    layout = some(rng, 0.3, zero=[0, 1, 2, 3], recompute=["selective", "full"])
    layout |= some(rng, 0.2, offload=["activations", "optimizer", "all", ["none", "optimizer"]])
    if profile.startswith("accelerate"):
        return layout
    layout |= some(rng, 0.25, tp=[2, 4], cp=[2], pp=[2, 4])
    if layout.get("pp"):
        layout |= some(rng, 0.3, chunks=[2]) | some(
            rng, 0.3 * (profile == "torchtitan"), rounds=[2],
            schedule=["zero_bubble", "dualpipe_v", ["1f1b", "zero_bubble_v"]])
    if layout.get("recompute") == "selective":
        layout |= some(rng, 0.5, recompute_modules=[["mlp", "layernorm"]] +
                       [["moe"], ["moe_act"]] * routed)
    if routed:
        layout |= some(rng, 0.3, ep=[2, 4]) | some(
            rng, 0.3 * (profile == "megatron"), etp=[2], moe_dispatcher=["allgather", "hybridep"])
    return layout


def random_job(seed: int, profile: str) -> Keys:
    rng = random.Random(seed)
    model = random_model(rng, {"torchtitan": 0.2, "maxtext": 0.1}.get(profile, 1))
    if seed % 5 == 0:
        name = list(PRESETS)[seed // 5 % len(PRESETS)] if profile == "megatron" else rng.choice(
            list(PRESETS))
        model = {"base": name, "layers": PRESETS[name]}
    cluster = rng.choice(["dgx-h200", "dgx-b200"] + TORI * (profile in ("maxtext", "jax")))
    software = {"base": profile} | some(
        rng, 0.1, fused_norm=[False], grouped_gemm=[False], fused_permute=[False],
        cuda_graphs=[False, True], flash_attention=[False], flash_version=[2],
        fp8_scaling=["blockwise"], dp_overlap=[False], tp_overlap=[True], ep_overlap=[True],
        compile=[False, True], chunked_loss=[False, True])
    return {"model": model, "cluster": cluster, "software": software,
            "devices": 32 if seed % 5 == 0 else rng.choice([8, 16]),
            "training": random_training(rng, profile, cluster == "dgx-b200"),
            "layout": random_layout(rng, profile, "moe" in model)}
