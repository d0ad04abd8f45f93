"""Can a module learn from the weights that it starts with? The other checks replace them."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from attnbook.course.checking.trial import insist

START_AT_RANDOM = "Start from small random numbers, as `nn.Linear` does."


class EmptyIsNaN(TorchDispatchMode):
    """Unset memory often looks like a harmless number. Here it cannot."""

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if func.__name__.startswith(("empty", "new_empty")) and result.is_floating_point():
            result.fill_(torch.nan)
        return result


def is_constant(weight: Tensor) -> bool:
    return bool(weight.min() == weight.max())


def built(module_class: Callable[..., Any], *arguments: Any) -> Any:
    """`module_class(*arguments)`, once its first weights are known to be fit for training."""
    with EmptyIsNaN():
        module = module_class(*arguments)
    insist(isinstance(module, nn.Module), "your class must be a subclass of `nn.Module`.")
    weights = {n: w for n, w in module.named_parameters() if not nn.parameter.is_lazy(w)}
    for name, weight in weights.items():
        insist(
            weight.isfinite().all(),
            f"`self.{name}` is never given values. `torch.empty` and `torch.Tensor(...)` keep "
            f"whatever was in the memory, and that can ruin training. {START_AT_RANDOM}",
        )
        insist(weight.requires_grad, f"`self.{name}` would never learn: it has no gradient.")

    # One constant layer can learn, since the others tell its units apart. So can a lone layer.
    layers = [w for name, w in weights.items() if not name.endswith("bias") and w.numel() > 1]
    if len(layers) > 1 and all(map(is_constant, layers)):
        insist(
            any(weight.any() for weight in layers),
            "the weights all start at zero. Each one's gradient is multiplied by another, so "
            f"they would stay at zero. {START_AT_RANDOM}",
        )
        insist(
            all(weight.ndim < 2 for weight in layers),
            "in every layer the weights all start equal, so its units would get the same "
            f"gradient, and stay copies of each other. {START_AT_RANDOM}",
        )
    return module
