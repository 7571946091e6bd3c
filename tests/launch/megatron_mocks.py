"""Stand-ins that let Megatron check its options and build a model without a GPU.

Install them before Megatron is imported. The layers hold weights of the right shapes, without
storage, and compute nothing.
"""

import contextlib
import dataclasses
import importlib.abc
import importlib.machinery
import importlib.metadata
import sys
import types
from collections.abc import Iterator, Sequence
from typing import Any
from unittest import mock

import torch

VERSION = "2.20.0"  # of every package that is mocked
PACKAGES = {"transformer_engine", "transformer_engine_torch", "triton", "mamba_ssm", "fla",
            "causal_conv1d", "deep_ep", "fast_hadamard_transform", "cudnn", "flash_mla",
            "fused_weight_gradient_mlp_cuda"}

Module: Any = torch.nn.Module
device = types.SimpleNamespace(major=9, minor=0, name="GPU", multi_processor_count=132)


class Anything(type):
    """Makes classes that have every attribute, so that they pass for enums and namespaces too."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        setattr(cls, name, mock.MagicMock(name=name))
        return getattr(cls, name)


class Layer(Module):  # type: ignore[misc]
    def __init__(self, *_: Any, **settings: Any) -> None:
        Module.__init__(self)
        self.settings, self.save_original_input = settings, False

    def hold(self, name: str, *shape: int) -> None:
        setattr(self, name, torch.nn.Parameter(torch.empty(shape, device="meta")))


class Norm(Layer):
    def __init__(self, width: int = 0, **settings: Any) -> None:
        super().__init__(**settings)
        self.hold("weight", width or settings.get("hidden_size") or settings["normalized_shape"])


class Linear(Layer):
    def __init__(self, in_features: int, out_features: int, **settings: Any) -> None:
        super().__init__(**settings)
        mode, tp = settings.get("parallel_mode"), settings.get("tp_size", 1)
        assert {"row": in_features, "column": out_features}.get(mode or "", 0) % tp == 0
        self.in_features = in_features // (tp if mode == "row" else 1)
        self.out_features = out_features // (tp if mode == "column" else 1)
        self.parallel_mode, self.tp_size, self.use_bias = mode, tp, settings.get("bias")
        for suffix in settings.get("suffixes", [""]):
            self.hold(f"weight{suffix}", self.out_features, self.in_features)
            self.hold(f"bias{suffix}", self.out_features if self.use_bias else 0)


class NormedLinear(Linear):
    def __init__(self, in_features: int, out_features: int, **settings: Any) -> None:
        super().__init__(in_features, out_features, **settings)
        self.hold("layer_norm_weight", in_features)
        self.hold("layer_norm_bias", in_features * (settings["normalization"] == "LayerNorm"))


class Attention(Layer):
    def __init__(self, num_attention_heads: int, **settings: Any) -> None:
        super().__init__(**settings)
        sinks = settings.get("softmax_type") != "vanilla"
        self.hold("softmax_offset", num_attention_heads * sinks)

    def set_context_parallel_group(self) -> None:
        pass


class GroupedLinear(Linear):
    def __init__(self, num_gemms: int, **settings: Any) -> None:
        super().__init__(suffixes=range(num_gemms), **settings)
        self.num_gemms = num_gemms


class BatchedLinear(Layer):
    def __init__(self, *sizes: int, **settings: Any) -> None:
        super().__init__(**settings)
        self.hold("weight", *sizes)
        self.num_gemms, self.in_features, self.out_features = sizes


class FusedAdam:
    """Megatron reads the signature to learn whether moments may be narrow."""

    def __init__(self, master_weight_dtype: Any, exp_avg_dtype: Any, exp_avg_sq_dtype: Any,
                 use_decoupled_grad: Any) -> None:
        pass


MEMBERS = {"Linear": Linear, "LayerNormLinear": NormedLinear, "GroupedLinear": GroupedLinear,
           "LayerNorm": Norm, "RMSNorm": Norm, "RMSNormGated": Norm, "FusedAdam": FusedAdam,
           "DotProductAttention": Attention, "BatchedLinear": BatchedLinear,
           "get_cpu_offload_context": lambda *_, **__: (contextlib.nullcontext(), None)}


class Package(types.ModuleType):
    __version__ = VERSION

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in MEMBERS:
            return MEMBERS[name]
        is_class = name.lstrip("_")[:1].isupper()
        setattr(self, name, Anything(name, (Layer,), {}) if is_class
                else Package(f"{self.__name__}.{name}"))
        return getattr(self, name)

    def __call__(self, *_: Any, **__: Any) -> Any:
        return mock.MagicMock()


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, path: Sequence[str] | None,
                  target: types.ModuleType | None = None) -> importlib.machinery.ModuleSpec | None:
        mocked = name.partition(".")[0] in PACKAGES and not name.startswith("triton.backends")
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if mocked else None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> types.ModuleType:
        return Package(spec.name)

    def exec_module(self, module: types.ModuleType) -> None:
        pass


def install() -> None:
    importlib.import_module("torch._dynamo")  # which must not find Triton
    sys.meta_path.insert(0, Finder())
    real_version = importlib.metadata.version
    replacements = {
        "importlib.metadata.version":
            lambda name: VERSION if name.replace("-", "_") in PACKAGES else real_version(name),
        "torch.compile": lambda function=None, **_: function or (lambda later: later),
        "torch.cuda.get_device_capability": lambda *_: (device.major, device.minor),
        "torch.cuda.get_device_properties": lambda *_: device,
        "torch.cuda.current_device": lambda: "meta",
        "torch.Tensor.cuda": lambda tensor, *_, **__: tensor,
        "torch.cuda.is_current_stream_capturing": lambda: False,
        "torch.cuda.Stream": mock.MagicMock,
        "torch.cuda.Event": mock.MagicMock,
    }
    for name, replacement in replacements.items():
        mock.patch(name, replacement).start()
    mock.patch("megatron.core.transformer.experimental_attention_variant."
               "deepseek_v4_hybrid_attention.torch",
               mock.Mock(wraps=torch, device=lambda *_: torch.device("meta"))).start()
    # It asks only for a GPU and for the kernels' packages.
    mock.patch("megatron.core.transformer.transformer_config."
               "_validate_dsa_kernel_backend_dependencies").start()


class WithoutDevices(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        named = {key: "meta" if key == "device" and str(value).startswith("cuda") else value
                 for key, value in (kwargs or {}).items() if key != "pin_memory"}
        return function(*args, **named)


class Group:
    def __init__(self, size: int, rank: int = 0) -> None:
        self.size, self.rank = (lambda: size), (lambda: rank)


@contextlib.contextmanager
def groups_of(config: Any, stage: int) -> Iterator[Any]:
    """The process groups of a stage's first device."""
    from megatron.core import parallel_state
    from megatron.core.process_groups_config import ProcessGroupCollection
    tp, cp = config.tensor_model_parallel_size, config.context_parallel_size
    ep, etp = config.expert_model_parallel_size, config.expert_tensor_parallel_size
    pp = config.pipeline_model_parallel_size
    sizes = {"tp": tp, "cp": cp, "ep": ep, "expt_tp": etp, "tp_cp": tp * cp, "tp_ep": etp * ep}
    groups = ProcessGroupCollection()
    for field in dataclasses.fields(groups):
        setattr(groups, field.name, Group(sizes.get(field.name, 1)))
    groups.pp = Group(pp, stage)
    state = {"_TENSOR_MODEL_PARALLEL_GROUP": groups.tp, "_CONTEXT_PARALLEL_GROUP": groups.cp,
             "_PIPELINE_MODEL_PARALLEL_GROUP": groups.pp, "_DATA_PARALLEL_GROUP": groups.dp,
             "_TENSOR_AND_DATA_PARALLEL_GROUP_WITH_CP": groups.tp_dp_cp,
             "_EXPERT_MODEL_PARALLEL_GROUP": groups.ep,
             "_EXPERT_TENSOR_PARALLEL_GROUP": groups.expt_tp,
             "_VIRTUAL_PIPELINE_MODEL_PARALLEL_WORLD_SIZE":
                 config.virtual_pipeline_model_parallel_size}
    distributed: dict[str, Any] = {
        "is_initialized": lambda: True, "all_reduce": lambda *_, **__: None,
        "get_rank": lambda group=None: group.rank() if group else stage,
        "get_world_size": lambda group=None: group.size() if group else pp,
        "get_process_group_ranks": lambda group: list(range(group.size()))}
    with (WithoutDevices(), mock.patch.multiple(parallel_state, **state),
          mock.patch.multiple(torch.distributed, **distributed),
          mock.patch.object(ProcessGroupCollection, "use_mpu_process_groups",
                            lambda *_, **__: groups),
          mock.patch("megatron.core.tensor_parallel.random.CudaRNGStatesTracker.fork",
                     lambda *_: contextlib.nullcontext())):
        yield groups
