"""Where to compute, and in what precision. Every setting made here is put back afterwards."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import psutil
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from attnbook.errors import AttnbookError, require, require_choice

PRECISIONS = ("auto", "float32", "bfloat16", "float16")
# Each batch has new shapes. Unless it is told otherwise, oneDNN keeps a gigabyte of plans for them.
SMALL_ONEDNN_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64", "LRU_CACHE_CAPACITY": "1"}


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """CUDA if there is one, and otherwise the CPU. MPS is used only when it is named."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    unknown = f"unknown device {str(name)!r}; use cpu, cuda, cuda:N or mps"
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise AttnbookError(unknown) from error
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    require(device.type == "cpu" or device.type in counts, unknown)
    require(
        device.type == "cpu" or (device.index or 0) < counts[device.type],
        f"PyTorch finds no device {device} on this machine",
    )
    return device


def choose_dtype(device: torch.device, precision: str = "auto") -> torch.dtype:
    if precision == "auto":
        precision = os.environ.get("ATTNBOOK_PRECISION") or "auto"
        require_choice("ATTNBOOK_PRECISION", precision, PRECISIONS)
    if precision != "auto":
        return getattr(torch, precision)
    if device.type != "cuda":
        return torch.float32
    # A T4 (capability 7.5) only emulates bfloat16, though is_bf16_supported() says yes.
    return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16


def memory_of(device: torch.device) -> int:
    """In bytes."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return psutil.virtual_memory().total


def device_of(model: nn.Module) -> torch.device:
    return next(model.parameters()).device


def send(tensor: Tensor, device: torch.device | str) -> Tensor:
    """Only a copy to CUDA may run behind the program. One to MPS can read freed memory."""
    return tensor.to(device, non_blocking=torch.device(device).type == "cuda")


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """cuDNN plans its attention anew for each shape, and sentences come in hundreds of shapes."""
    was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(was_enabled)


def is_recent_amd() -> bool:
    """Zen 4 or later. Only AMD has SSE4a, and an older PyTorch cannot list the features."""
    features: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(features.get("sse4a") and features.get("avx512_bf16"))


def allow_onednn() -> None:
    """oneDNN reads its variables once for the whole process, so only a command may call this."""
    if is_recent_amd():
        for name, capacity in SMALL_ONEDNN_CACHES.items():
            os.environ.setdefault(name, capacity)


def multiplies_in_float32() -> bool:
    """Rounding to bfloat16 would make 257 into 256."""
    with torch.autocast("cpu", enabled=False), torch.device("cpu"):
        matrix = torch.full((128, 128), 257.0, dtype=torch.float32)
        return bool((matrix @ torch.eye(128, dtype=torch.float32)).eq(257).all())


@contextmanager
def products_by_onednn() -> Iterator[None]:
    """On recent AMD processors, oneDNN multiplies matrices twice as fast as MKL, the default.

    PyTorch hands a product to oneDNN only with leave to round it to bfloat16. These processors
    make no use of that leave, which is checked. The fused attention is made of tiny products, at
    which oneDNN is slow, so attention stores its weights here: use this for short sequences.
    It does nothing without the variables of `allow_onednn`.
    """
    with ExitStack() as stack:
        if is_recent_amd() and all(name in os.environ for name in SMALL_ONEDNN_CACHES):
            setting = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
            stack.callback(setattr, setting, "fp32_precision", setting.fp32_precision)
            setting.fp32_precision = "bf16"
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
            if not multiplies_in_float32():
                stack.close()
        yield


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Denormal numbers are too small to matter, and many times slower to multiply on a CPU."""
    was_flushing = torch.tensor(1e-30, dtype=torch.float32, device="cpu").mul(1e-10).item() == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """No dropout and no gradients inside; afterwards each part is in the mode it was in."""
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        with torch.no_grad(), without_cudnn_attention():
            yield
    finally:
        model.train(modes[model])
        for module, was_training in modes.items():
            module.training = was_training
