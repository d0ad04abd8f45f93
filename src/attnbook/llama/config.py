"""A `config.json` of `transformers`, as our config. What would change the result is refused."""

from typing import Any

from attnbook.errors import require
from attnbook.models import LanguageModelConfig

SIZES = {
    "vocab_size": "vocab_size",
    "hidden_size": "d_model",
    "num_hidden_layers": "num_layers",
    "num_attention_heads": "num_heads",
    "intermediate_size": "d_ff",
    "max_position_embeddings": "max_seq_length",
}
# Each of these may be absent or null. Its default in `transformers` is the value here.
DEFAULTS: dict[str, Any] = {
    "rms_norm_eps": 1e-6,
    "rope_theta": 10_000.0,
    "tie_word_embeddings": False,
}
ONLY_VALUES = {
    "architectures": ["LlamaForCausalLM"],
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_type": "default",
    "rope_interleaved": False,
    "partial_rotary_factor": 1,
}
# These play no part in the logits.
HARMLESS = {
    *("_name_or_path", "transformers_version", "transformers.js_config", "is_llama_config"),
    *("model_type", "dtype", "torch_dtype", "use_cache", "pretraining_tp"),
    *("initializer_range", "attention_dropout", "bos_token_id", "eos_token_id", "pad_token_id"),
}


def our_config(published: dict[str, Any]) -> LanguageModelConfig:
    kind = published.get("model_type")
    require(kind == "llama", f"its architecture is {kind!r}, and only 'llama' is supported")
    fields = DEFAULTS | {name: value for name, value in published.items() if value is not None}
    if isinstance(fields.get("rope_parameters"), dict):  # where later versions keep rope_theta
        fields |= fields.pop("rope_parameters")

    groups = fields.pop("num_key_value_heads", fields.get("num_attention_heads"))
    sizes = {ours: fields.pop(theirs, None) for theirs, ours in SIZES.items()}
    names = [*SIZES, "num_key_value_heads"]
    for name, size in zip(names, [*sizes.values(), groups], strict=True):
        require(type(size) is int and size > 0, f"{name} must be a whole number above 0")
    for name, kinds in zip(DEFAULTS, [(int, float), (int, float), (bool,)], strict=True):
        require(type(fields[name]) in kinds, f"{name} cannot be {fields[name]!r}")

    only_values = ONLY_VALUES | {"head_dim": sizes["d_model"] // sizes["num_heads"]}
    for name in sorted(fields.keys() - HARMLESS - DEFAULTS.keys()):
        require(
            name in only_values and fields[name] == only_values[name],
            f"the config field {name} = {fields[name]!r:.80} is not supported",
        )
    return LanguageModelConfig(
        **sizes,
        num_kv_heads=groups,
        qk_norm=False,
        scale_embeddings=False,
        tie_embeddings=fields["tie_word_embeddings"],
        rope_base=fields["rope_theta"],
        norm_epsilon=fields["rms_norm_eps"],
    )


def end_ids(published: dict[str, Any]) -> list[int]:
    found = published.get("eos_token_id")
    return [token for token in (found if isinstance(found, list) else [found]) if token is not None]
