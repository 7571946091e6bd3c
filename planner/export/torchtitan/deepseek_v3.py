"""Layers with latent attention."""

from typing import Any

from recipe import MODEL, ONES, block, common, decoder, feed, rope, weights


def model() -> Any:
    from torchtitan.models import deepseek_v3
    layers = [block(deepseek_v3.DeepSeekV3TransformerBlock, deepseek_v3.make_mla_attention_config(
        layer_id=i, dim=MODEL.hidden, n_heads=MODEL.heads, attn_backend="flex", norm_init=ONES,
        linear_init=weights(), depth_init=weights, **MODEL.mla,
        rope=rope(common.ComplexRoPE, MODEL.mla["qk_rope_head_dim"])), **feed(i))
        for i in range(MODEL.layers)]
    typical = layers[MODEL.feeds.rfind("e")]
    return decoder(deepseek_v3.DeepSeekV3Model, layers, mtp_layers=deepseek_v3._build_mtp_layers(
        typical, dim=MODEL.hidden, num_mtp_layers=MODEL.mtp_layers))
