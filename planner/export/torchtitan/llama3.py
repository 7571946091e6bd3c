"""Dense layers."""

from typing import Any

from recipe import MODEL, block, common, decoder, feed, grouped_attention


def model() -> Any:
    from torchtitan.models import llama3
    layers = [block(llama3.Llama3TransformerBlock, grouped_attention(i, common.ComplexRoPE),
                    **feed(i)) for i in range(MODEL.layers)]
    return decoder(llama3.Llama3Model, layers)
