"""Would this code run on a GPU, and in float16? Both are answered on the CPU."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from attnbook.course.checking.trial import Crash, Mistake, compare, insist, map_tensors, tensors_in

# A GPU accepts CPU tensors after the first argument of these.
MAY_MIX = {"__getitem__", "__setitem__", "copy_", "new_tensor"}
# These may get a packed sequence, whose lengths stay on the CPU.
PACKED = {"gru", "lstm", "_pack_padded_sequence", "_pad_packed_sequence"}
# These read only the shape, type or device of their second tensor.
MOVES = {"to", "type_as", "expand_as", "view_as", "reshape_as"}
WRONG_DEVICE = (
    "this would fail on a GPU: a tensor on the CPU meets one on the model's device. Make new "
    "tensors on the device that you are given, as in `device=x.device`."
)
LENGTHS_ON_CPU = "Remember that `lengths` arrives on the CPU."
PACKS_ON_DEVICE = "this would fail on a GPU: packing needs its lengths on the CPU. Use `.cpu()`."
WRONG_PRECISION = (
    "this fails in float16, which GPUs train in. Keep to the input's type, with `dtype=x.dtype` or "
    "`.to(x.dtype)`, and take any huge constant from `torch.finfo(x.dtype)`."
)
WRONG_TYPE = (
    "given float16, which GPUs train in, you return {}. One tensor of a wider type widens all that "
    "it meets: convert it, or the result, with `.to(x.dtype)`."
)


class DeviceError(RuntimeError):
    pass


class OneDevice(TorchFunctionMode):
    """Refuse what a GPU would. The meta device alone lets many such operations through."""

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name = getattr(func, "__name__", "")
        tensors = [tensor for tensor in tensors_in([args, kwargs]) if tensor.ndim > 0]
        if name in PACKED:
            tensors = [tensor for tensor in tensors if tensor.is_floating_point()]
        mixed = len({tensor.device for tensor in tensors}) > 1
        if mixed and name not in MOVES and not (name in MAY_MIX and tensors[0].is_meta):
            raise DeviceError(f"`{name}` got tensors on two devices")
        return func(*args, **(kwargs or {}))


class PackingOnMeta(TorchFunctionMode):
    """The meta device cannot pack, which would end the device check at a packed encoder.

    So those steps run on the CPU, on ones: only the shapes and devices of the results matter.
    """

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name = getattr(func, "__name__", "")
        if name == "cpu" and args[0].is_meta and args[0].ndim == 1 and args[0].dtype == torch.long:
            return torch.ones_like(args[0], device="cpu")  # lengths, or the order of the rows
        if name not in PACKED or not args[0].is_meta:
            return func(*args, **(kwargs or {}))

        def stand_in(tensor: Tensor) -> Tensor:
            return torch.ones_like(tensor, device="cpu") if tensor.is_floating_point() else tensor

        result = func(*map_tensors(stand_in, args), **(kwargs or {}))
        return map_tensors(lambda x: x.to("meta") if x.is_floating_point() else x, result)


def converted(function: Any, arguments: dict[str, Any], change: Callable[[Tensor], Tensor]) -> Any:
    """Call with every argument changed but `lengths`, which is always whole numbers on the CPU."""
    return function(
        *(v if name == "lengths" else map_tensors(change, v) for name, v in arguments.items())
    )


def check_device(function: Any, **arguments: Any) -> None:
    """Run on the meta device, whose tensors have shapes and no values."""
    if isinstance(function, nn.Module):
        function = copy.deepcopy(function).to("meta")
    diagnosis = f"{WRONG_DEVICE} {LENGTHS_ON_CPU}" if "lengths" in arguments else WRONG_DEVICE
    try:
        with torch.no_grad(), PackingOnMeta(), OneDevice():
            result = converted(function, arguments, lambda tensor: tensor.to("meta"))
    except Exception as error:
        if "should be a 1D CPU int64 tensor" in str(error):
            raise Mistake(PACKS_ON_DEVICE) from error
        # Other errors come from reading a value, as `.item()` does, which a GPU allows.
        if isinstance(error, DeviceError) or "same device" in str(error):
            raise Crash(diagnosis, error) from error
    else:
        insist(all(tensor.is_meta for tensor in tensors_in(result)), diagnosis)


def check_float16(function: Any, **arguments: Any) -> None:
    def halve(tensor: Tensor) -> Tensor:
        return tensor.half() if tensor.is_floating_point() else tensor.clone()

    with torch.no_grad():
        expected = converted(function, arguments, torch.clone)
        if isinstance(function, nn.Module):
            function = copy.deepcopy(function).half()
        try:
            actual = converted(function, arguments, halve)
        except RuntimeError as error:
            raise Crash(WRONG_PRECISION, error) from error
    for half, full in zip(tensors_in(actual), tensors_in(expected), strict=True):
        insist(half.dtype == torch.float16, WRONG_TYPE.format(half.dtype))
        compare("result", half, full, WRONG_PRECISION, tolerance=0.1)


def check_made_on_device(function: Any, **sizes: int) -> None:
    """For a function that takes sizes, and then the device on which to make its result."""
    check_device(lambda like: function(*sizes.values(), like.device), like=torch.zeros(1))


def check_portable(function: Any, **arguments: Any) -> None:
    check_device(function, **arguments)
    check_float16(function, **arguments)
