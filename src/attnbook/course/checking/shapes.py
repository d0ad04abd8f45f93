"""What an answer makes on its way, for the exercises that are about saving memory."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from attnbook.course.checking.trial import map_tensors, tensors_in


class Shapes(TorchFunctionMode):
    """Notes the shape of every tensor that is made."""

    def __init__(self) -> None:
        super().__init__()
        self.made: list[torch.Size] = []

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        self.made += [tensor.shape for tensor in tensors_in(result)]
        return result


def shapes_made(function: Any, *arguments: Any) -> list[torch.Size]:
    """Of one call, on copies of the arguments. The copies are among them."""
    with Shapes() as shapes:
        function(*(map_tensors(torch.clone, argument) for argument in arguments))
    return shapes.made
