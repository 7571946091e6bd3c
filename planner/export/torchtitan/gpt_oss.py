"""Layers with attention sinks and biased experts."""

from typing import Any

from recipe import MODEL, RUN, common, decoder, rope


def model() -> Any:
    """Context parallelism needs FlexAttention."""
    from torchtitan.models import gpt_oss
    rotary = common.ComplexRoPE if MODEL.rope.get("scaling") == "llama" else common.CosSinRoPE
    shared = {"dim": MODEL.hidden, "rope": rope(rotary, MODEL.head_dim),
              "attn_backend": "flex" if RUN.cp > 1 else "varlen"}
    layers = gpt_oss._build_gptoss_layers(
        n_layers=MODEL.layers, hidden_dim=MODEL.expert_ffn, num_experts=MODEL.experts,
        top_k=MODEL.top_k, load_balance_coeff=1e-3, moe_comm_backend=RUN.moe_comm_backend, **shared)
    for i, layer in enumerate(layers):
        layer.attention = gpt_oss._make_gptoss_attn_config(
            layer_id=i, n_heads=MODEL.heads, n_kv_heads=MODEL.kv_heads, head_dim=MODEL.head_dim,
            sliding_window_size=MODEL.window if MODEL.mixers[i] == "w" else None, **shared)
        for key, value in MODEL.router.items():
            setattr(layer.moe.router, key, value)
    return decoder(gpt_oss.GptOssModel, layers)
