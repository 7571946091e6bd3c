"""Layers with norms of queries and keys, or with experts."""

from typing import Any

from recipe import MODEL, block, common, decoder, feed, grouped_attention


def model() -> Any:
    from torchtitan.models import qwen3
    rotary = common.ComplexRoPE if MODEL.rope.get("scaling") == "llama" else common.CosSinRoPE
    layers = [block(qwen3.Qwen3TransformerBlock, grouped_attention(i, rotary), **feed(i))
              for i in range(MODEL.layers)]
    return decoder(qwen3.Qwen3Model, layers)
