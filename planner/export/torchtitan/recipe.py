"""What every torchtitan recipe of meshplan's shares. The script sets MODEL and RUN above it, and
the file of the model's family below it defines model()."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torchtitan.components import lora, loss, metrics, optimizer, quantization, tokenizer
from torchtitan.components.dataloader import BaseDataLoader
from torchtitan.hf_datasets.text_datasets import HuggingFaceTextDataLoader
from torchtitan.models import common
from torchtitan.models.common import attention, config_utils, param_init
from torchtitan.trainer import Trainer

MODEL: Any
RUN: Any
model: Any

ONES = {"weight": torch.nn.init.ones_}


def weights(layer: int | None = None, names: tuple[str, ...] = ("weight",)) -> dict[str, Any]:
    """What writes to the residual stream starts smaller in deeper layers."""
    std = 0.02 if layer is None else param_init.depth_scaled_std(0.02, layer)
    drawn = partial(torch.nn.init.trunc_normal_, std=std)
    return {"bias": torch.nn.init.zeros_} | {name: drawn for name in names}


def norm(width: int) -> Any:
    return common.RMSNorm.Config(normalized_shape=width, param_init=ONES)


def rope(kind: Any, width: int) -> Any:
    return kind.Config(dim=width, max_seq_len=RUN.sequence, **MODEL.rope)


def grouped_attention(layer: int, rotary: Any) -> Any:
    """Only the varlen kernel takes a window in these blocks."""
    window = MODEL.window if MODEL.mixers[layer] == "w" else 0
    inner = (attention.VarlenAttention.Config(window_size=(window - 1, 0)) if MODEL.window
             else config_utils.get_attention_config("flex"))
    config = config_utils.make_gqa_config(
        dim=MODEL.hidden, n_heads=MODEL.heads, n_kv_heads=MODEL.kv_heads, head_dim=MODEL.head_dim,
        wqkv_param_init=weights(), wo_param_init=weights(layer), fuse_qkv=True,
        inner_attention=inner, rope=rope(rotary, MODEL.head_dim),
        qk_norm=norm(MODEL.head_dim) if MODEL.qk_norm else None)
    config.qkv_linear.wqkv.bias = MODEL.qkv_bias
    return config


def mlp(layer: int, width: int) -> Any:
    return config_utils.make_ffn_config(dim=MODEL.hidden, hidden_dim=width,
                                        w1_param_init=weights(), w2w3_param_init=weights(layer))


def feed(layer: int) -> dict[str, Any]:
    """The second half of a layer: its MLP, or its experts."""
    if MODEL.feeds[layer] == "d":
        return {"feed_forward": mlp(layer, MODEL.ffn)}
    sizes = {"dim": MODEL.hidden, "num_experts": MODEL.experts, "top_k": MODEL.top_k}
    return {"moe": config_utils.make_moe_config(
        num_experts=MODEL.experts,
        router=config_utils.make_router_config(gate_param_init=weights(), **sizes, **MODEL.router),
        routed_experts=config_utils.make_routed_experts_config(
            hidden_dim=MODEL.expert_ffn, comm_backend=RUN.moe_comm_backend, **sizes,
            param_init=weights(layer, ("w1_EFD", "w2_EDF", "w3_EFD"))),
        shared_experts=mlp(layer, MODEL.shared_ffn) if MODEL.shared_ffn else None)}


def block(kind: Any, mixer: Any, **second: Any) -> Any:
    return kind.Config(attention=mixer, attention_norm=norm(MODEL.hidden),
                       ffn_norm=norm(MODEL.hidden), **second)


def decoder(kind: Any, layers: list[Any], **more: Any) -> Any:
    table = param_init.skip_param_init if MODEL.tied_embeddings else torch.nn.init.normal_
    return kind.Config(
        dim=MODEL.hidden, vocab_size=MODEL.vocab, layers=layers,
        enable_weight_tying=MODEL.tied_embeddings,
        tok_embeddings=common.Embedding.Config(
            num_embeddings=MODEL.vocab, embedding_dim=MODEL.hidden, param_init={"weight": table}),
        lm_head=common.Linear.Config(in_features=MODEL.hidden, out_features=MODEL.vocab,
                                     param_init=weights()),
        **({"norm": norm(MODEL.hidden)} | more))


def converters() -> Iterator[Any]:
    """The embedding, the head and the routers stay in 16 bits."""
    compiled = {"model_compile_enabled": RUN.compile}
    if RUN.precision == "fp8":
        yield quantization.Float8LinearConverter.Config(
            filter_fqns=["lm_head", "router.gate"], **compiled)
    elif RUN.precision != "bf16":
        linear = getattr(quantization, RUN.precision.upper() + "LinearConverter")
        yield linear.Config(fqns=["attention", "feed_forward", "shared_experts"], **compiled)
    if RUN.precision != "bf16" and "e" in MODEL.feeds:
        name = "Float8" if RUN.precision == "fp8" else "MXFP8"
        yield getattr(quantization, name + "GroupedExpertsConverter").Config(**compiled)
    if RUN.lora_rank:
        yield lora.LoRAConverter.Config(rank=RUN.lora_rank, target_modules=RUN.lora_targets)


def planned() -> Trainer.Config:
    """Reads c4, or the --dataloader.dataset that is given, with the --hf_assets_path tokenizer."""
    family = importlib.import_module("torchtitan.models." + MODEL.family)
    spec = family.model_registry("debugmodel")  # for its way to shard, pipeline and save a model
    spec.flavor, spec.model = "meshplan", model()
    for _, config, _, _ in spec.model.traverse(common.RMSNorm.Config):
        config.eps = MODEL.norm_epsilon
    for converter in converters():
        spec.model = converter.build().convert(spec.model)
    whole = loss.CrossEntropyLoss.Config(global_vocab_size=MODEL.vocab)
    if MODEL.mtp_layers:
        whole = family.mtp.MTPLoss.Config(global_vocab_size=MODEL.vocab)
    return Trainer.Config(
        model_spec=spec, optimizer=optimizer.default_adamw(lr=RUN.learning_rate),
        loss=loss.ChunkedLossWrapper.Config(loss_fn=whole) if RUN.chunked_loss else whole,
        dataloader=HuggingFaceTextDataLoader.Config(dataset="c4"))


class NoTokenizer(tokenizer.BaseTokenizer):  # type: ignore[misc]
    @dataclass(kw_only=True, slots=True)
    class Config(tokenizer.BaseTokenizer.Config):  # type: ignore[misc]
        pass

    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__()

    encode = decode = get_vocab_size = None


class RandomTokens(BaseDataLoader):  # type: ignore[misc]
    @dataclass(kw_only=True, slots=True)
    class Config(BaseDataLoader.Config):  # type: ignore[misc]
        pass

    def __init__(self, dp_rank: int, local_batch_size: int, seq_len: int, **_: Any):
        self.random = torch.Generator().manual_seed(dp_rank)
        self.positions = torch.arange(seq_len).repeat(local_batch_size, 1) % RUN.document_tokens

    def __iter__(self) -> Iterator[Any]:
        while True:
            tokens = torch.randint(MODEL.vocab, self.positions.shape, generator=self.random)
            yield {"input": tokens, "positions": self.positions.clone()}, tokens.roll(-1, 1)

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, _: Any) -> None:
        pass


def timed() -> Trainer.Config:
    """Takes 20 steps on random tokens."""
    config = planned()
    config.tokenizer, config.dataloader = NoTokenizer.Config(), RandomTokens.Config()
    config.hf_assets_path = "."
    config.metrics = metrics.MetricsProcessor.Config(log_freq=1)
    config.training.steps, config.lr_scheduler.warmup_steps = 20, 2
    return config
