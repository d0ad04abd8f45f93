"""A Llama's weights, under our names and in our order."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from attnbook.errors import require
from attnbook.models import LanguageModel, LanguageModelConfig
from attnbook.storage import distinct_weights

THEIR_NAMES = {
    "embedding": "model.embed_tokens",
    "norm": "model.norm",
    "output": "lm_head",
    "attention_norm": "input_layernorm",
    "attention.query": "self_attn.q_proj",
    "attention.key": "self_attn.k_proj",
    "attention.value": "self_attn.v_proj",
    "attention.output": "self_attn.o_proj",
    "feed_forward_norm": "post_attention_layernorm",
    "feed_forward.gate": "mlp.gate_proj",
    "feed_forward.up": "mlp.up_proj",
    "feed_forward.down": "mlp.down_proj",
}


def their_name(ours: str) -> str:
    part = ours.removesuffix(".weight")
    if not part.startswith("blocks."):
        return f"{THEIR_NAMES[part]}.weight"
    _, layer, part = part.split(".", 2)
    return f"model.layers.{layer}.{THEIR_NAMES[part]}.weight"


def neighbouring_pairs(
    weight: Float[Tensor, "rows model"], head_size: int
) -> Float[Tensor, "rows model"]:
    """Their RoPE pairs a head's two halves, and ours pairs neighbours. The scores are the same."""
    return weight.unflatten(0, (-1, 2, head_size // 2)).transpose(1, 2).flatten(0, 2)


def model_with(config: LanguageModelConfig, published: dict[str, Tensor]) -> LanguageModel:
    """It empties `published` as it goes, so that the weights are never in memory twice."""
    with torch.device("meta"):
        model = LanguageModel(config)
    for ours, empty in distinct_weights(model).items():
        theirs = their_name(ours)
        require(theirs in published, f"its weights lack {theirs}")
        weight = published.pop(theirs)
        require(
            weight.shape == empty.shape and weight.is_floating_point(),
            f"{theirs} is {weight.dtype} {list(weight.shape)}, "
            f"and its config asks for floating point {list(empty.shape)}",
        )
        if ours.endswith(("query.weight", "key.weight")):
            weight = neighbouring_pairs(weight, config.d_model // config.num_heads)
        owner = model.get_submodule(ours.removesuffix(".weight"))
        owner.weight = nn.Parameter(weight.to(torch.float32, copy=True))
    if config.tie_embeddings:
        model.output.weight = model.embedding.weight
        copy = published.pop("lm_head.weight", model.embedding.weight)
        require(copy.float().equal(model.embedding.weight), "its tied lm_head.weight differs")
    unused = sorted(name for name in published if not name.endswith("rotary_emb.inv_freq"))
    require(not unused, f"its config has no place for the weight {', '.join(unused[:1])}")
    return model.eval()
