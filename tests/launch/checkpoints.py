"""Transformers' model of a tiny job."""

from pathlib import Path
from typing import Any

import tokenizers
import transformers


def config_of(model: dict[str, Any]) -> Any:
    sizes = {"num_hidden_layers": model["layers"], "hidden_size": model["hidden"],
             "num_attention_heads": model["heads"], "num_key_value_heads": model["kv_heads"],
             "head_dim": model["head_dim"], "vocab_size": model["vocab"], "use_cache": False}
    if "moe" not in model:
        return transformers.LlamaConfig(intermediate_size=model["ffn"], **sizes)
    moe = model["moe"]
    return transformers.MixtralConfig(
        intermediate_size=moe["expert_ffn"], num_local_experts=moe["experts"],
        num_experts_per_tok=moe["top_k"], **sizes)


def save_checkpoint(model: dict[str, Any], folder: Path) -> None:
    transformers.AutoModelForCausalLM.from_config(config_of(model)).save_pretrained(folder)
    words = {str(word): word for word in range(model["vocab"])}
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "0")),
        eos_token="1", pad_token="2").save_pretrained(folder)
