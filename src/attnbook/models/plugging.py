"""The place to put an attention or a position scheme of your own into the Transformer."""

import inspect
from collections.abc import Callable, Iterable

from torch import nn

from attnbook.attention import AttentionPositions, MultiHeadAttention
from attnbook.errors import AttnbookError, require, require_choice
from attnbook.models.transformer import Transformer

# The stack and the name in its blocks, for each of the three attentions.
PLACES = {
    "encoder": ("encoder", "self_attention"),
    "decoder": ("decoder", "self_attention"),
    "cross": ("decoder", "cross_attention"),
}
MATRICES = ("query", "key", "value", "output")


def plug_in(
    model: Transformer,
    *,
    attention: Callable[[int, int, AttentionPositions], MultiHeadAttention] | None = None,
    positions: Callable[[], AttentionPositions] | None = None,
    where: str | Iterable[str] = tuple(PLACES),
) -> Transformer:
    """Change `model` in place, and return it. Give classes, since each layer gets its own instance.

    `attention` is called with `d_model`, `num_heads` and the layer's positions. It keeps the
    layer's four matrices wherever they fit, so one seed starts it and the baseline alike.
    `positions` takes the place of the scheme inside self-attention, which by default is RoPE.
    It is called with no arguments. `where` is "encoder", "decoder" or "cross", or a list of them.
    """
    require(
        isinstance(model, Transformer),
        "plug_in changes a Transformer, such as `baseline(vocab_size)` or `translator.model`; "
        f"got {type(model).__name__}",
    )
    require(attention or positions, "give an attention or positions to plug in")
    require_makers(attention, positions)
    places = [where] if isinstance(where, str) else list(where)
    require(places, "`where` names no place")
    for place in places:
        require_choice("where", place, tuple(PLACES))
    require(
        positions is None or set(places) != {"cross"},
        "cross-attention has no positions, since its queries and keys are in different sentences",
    )

    for place in places:
        stack, name = PLACES[place]
        for block in getattr(model, stack):
            layer = getattr(block, name)
            if positions is not None and place != "cross":
                layer.positions = new_scheme(positions)
            new = layer if attention is None else successor(layer, attention)
            setattr(block, name, new.to(layer.query.weight).train(layer.training))
    return model


def accepts(function: Callable[..., object], count: int) -> bool:
    """Can it be called with this many arguments?"""
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


def require_makers(
    attention: Callable[..., object] | None, positions: Callable[..., object] | None
) -> None:
    for part in (attention, positions):
        require(
            not isinstance(part, nn.Module),
            f"give the class {type(part).__name__}, or a function that makes one, not an instance",
        )
    for part, other_kind, keyword in [
        (attention, AttentionPositions, "positions"),
        (positions, MultiHeadAttention, "attention"),
    ]:
        if isinstance(part, type) and issubclass(part, other_kind):
            raise AttnbookError(f"give this class as `{keyword}={part.__name__}`")
    require(
        attention is None or accepts(attention, 3),
        "`attention` must be a class that takes (d_model, num_heads, positions). "
        "Give any other argument with `functools.partial`",
    )
    require(
        positions is None or accepts(positions, 0),
        "`positions` is called with no arguments. If your class needs some, give a function, "
        "as in `lambda: AlibiPositions(model.config.num_heads)`",
    )


def new_scheme(positions: Callable[[], AttentionPositions]) -> AttentionPositions:
    scheme = positions()
    require(
        isinstance(scheme, AttentionPositions),
        f"{type(scheme).__name__} must be a subclass of AttentionPositions",
    )
    return scheme


def successor(
    old: MultiHeadAttention, attention: Callable[[int, int, AttentionPositions], MultiHeadAttention]
) -> MultiHeadAttention:
    new = attention(old.query.in_features, old.num_heads, old.positions)
    require(
        isinstance(new, MultiHeadAttention),
        f"{type(new).__name__} must be a subclass of CustomAttention or MultiHeadAttention",
    )
    own, given = new.state_dict(), old.state_dict()
    names = {f"{matrix}.weight" for matrix in MATRICES} & own.keys() & given.keys()
    new.load_state_dict(
        {n: given[n] for n in names if own[n].shape == given[n].shape}, strict=False
    )
    return new
