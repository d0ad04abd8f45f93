"""The library's models by name, and how a model differs from what its config builds."""

import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from attnbook.devices import device_of, evaluating
from attnbook.models import MODELS, LanguageModel, TranslationModel
from attnbook.models.dropout import Dropout

DROPOUTS = (Dropout, nn.Dropout, nn.Identity)


def describe(model: nn.Module) -> dict[str, Any]:
    """Enough to rebuild one of the library's models, or to name anyone else's."""
    for name, (model_class, _) in MODELS.items():
        if type(model) is model_class:
            return {"architecture": name, **vars(model.config)}
    return {"architecture": "custom", "class": type(model).__name__}


def build(architecture: str, **settings: Any) -> TranslationModel:
    """It leaves the caller's random numbers alone, since the weights are about to be replaced."""
    model_class, config_class = MODELS[architecture]
    with torch.random.fork_rng(devices=[]):
        return model_class(config_class(**settings))


def changed_parts(model: nn.Module) -> list[str]:
    """What was replaced, added, removed or set since one of the library's models was built."""
    description = describe(model)
    if description["architecture"] == "custom":
        return []
    stock = build(**description)
    own, expected = (dict(m.named_modules(remove_duplicate=False)) for m in (model, stock))
    changes = []
    for name in own | expected:
        if isinstance(expected.get(name), nn.Dropout) and type(own.get(name)) in DROPOUTS:
            continue  # it plays no part once training is over
        if name not in own:
            changes.append(f"no {name}")
        elif type(own[name]) is not type(expected.get(name)):
            changes.append(f"{name} is a {type(own[name]).__name__}")
        else:
            changes += [f"{name}.{a}".lstrip(".") for a in changed_in(own[name], expected[name])]
    return changes or sorted({name for name, _ in shapes(model) ^ shapes(stock)})


def shapes(model: nn.Module) -> set[tuple[str, torch.Size]]:
    """A tied weight counts under its first name only."""
    tensors = itertools.chain(model.named_parameters(), model.named_buffers())
    return {(name, tensor.shape) for name, tensor in tensors}


def changed_in(own: nn.Module, stock: nn.Module) -> Iterator[str]:
    """The settings, methods and fixed tensors that differ. A user's own notes do not count."""
    for name, value in vars(own).items():
        is_setting = hasattr(stock, name) and not name.startswith("_") and name != "training"
        if is_setting and (isinstance(value, torch.Tensor) or value != getattr(stock, name)):
            yield name
    for name, buffer in stock.named_buffers(recurse=False):
        found = getattr(own, name)
        if found.shape != buffer.shape or not found.float().cpu().allclose(buffer, rtol=0.01):
            yield name


def hooks_change_the_output(model: TranslationModel) -> bool:
    """Most hooks only watch, so try an unchanged model of the library with and without them."""
    if not any(part._forward_hooks or part._forward_pre_hooks for part in model.modules()):
        return False
    description, device = describe(model), device_of(model)
    stock = build(**description).to(next(model.parameters()))
    stock.load_state_dict(model.state_dict())
    length = min(32, model.max_length or 32)
    tokens = torch.arange(length, device=device)[None] % description["vocab_size"]
    source = () if isinstance(model, LanguageModel) else (tokens, torch.tensor([length]))
    with evaluating(model), evaluating(stock):
        hooked, plain = (m(*source, tokens) for m in (model, stock))
    return not hooked.allclose(plain, atol=1e-4)
