"""Layers of gated DeltaNet and of gated attention. They need flash-linear-attention."""

from dataclasses import dataclass
from typing import Any

from recipe import MODEL, decoder, feed, rope


def model() -> Any:
    from torchtitan.models import qwen3_5

    class TextModel(qwen3_5.Qwen35Model):  # type: ignore[misc]
        """torchtitan's always has a vision tower."""

        @dataclass(kw_only=True, slots=True)
        class Config(qwen3_5.Qwen35Model.Config):  # type: ignore[misc]
            pass

        def __init__(self, config: Any) -> None:
            super().__init__(config)
            self.vision_encoder = None

        def _prepare_multimodal_embeds(self, tokens: Any, **_: Any) -> Any:
            return self.tok_embeddings(tokens)

    def norm() -> Any:
        return qwen3_5.OffsetRMSNorm.Config(dim=MODEL.hidden, eps=MODEL.norm_epsilon,
                                            param_init=qwen3_5._OFFSET_NORM_INIT)

    def layer(i: int) -> Any:
        sizes = {"dim": MODEL.hidden, "layer_id": i}
        parts: dict[str, Any] = {"attention": None, **feed(i)}
        if MODEL.mixers[i] == "g":
            parts["delta_net"] = qwen3_5._qwen35_deltanet_config(**sizes, **MODEL.deltanet)
        else:
            parts["attention"] = qwen3_5._qwen35_attention_config(
                n_heads=MODEL.heads, n_kv_heads=MODEL.kv_heads, head_dim=MODEL.head_dim,
                rotary_dim=MODEL.rotary_dim, rope=rope(qwen3_5.MRoPE, MODEL.rotary_dim),
                attn_backend="flex", **sizes)
        if "moe" in parts and MODEL.shared_ffn:
            parts["moe"].shared_experts = qwen3_5._shared_experts_config(
                hidden_dim=MODEL.shared_ffn, **sizes)
        return qwen3_5.Qwen35TransformerBlock.Config(attention_norm=norm(), ffn_norm=norm(),
                                                     **parts)

    tower = qwen3_5.model_registry("debugmodel").model.vision_encoder
    return decoder(TextModel, [layer(i) for i in range(MODEL.layers)], norm=norm(),
                   vision_encoder=tower)
