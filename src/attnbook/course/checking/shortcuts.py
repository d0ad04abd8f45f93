"""The ready-made parts of PyTorch that an exercise's text may rule out."""

from typing import NamedTuple


class Shortcut(NamedTuple):
    title: str  # as the learner knows it
    calls: tuple[str, ...]  # PyTorch's functions by name, and its methods as "Class.method"
    advice: str  # what to write in its place

    @property
    def diagnosis(self) -> str:
        return (
            f"you call {self.title}. That is the right tool in your own projects, but this "
            f"exercise is to build what is inside it. {self.advice}"
        )


LAYER_NORM = Shortcut(
    "PyTorch's layer norm",
    ("LayerNorm.__init__", "layer_norm", "native_layer_norm"),
    "Compute the mean and the variance yourself.",
)
RMS_NORM = Shortcut(
    "PyTorch's RMS norm",
    ("RMSNorm.__init__", "rms_norm"),
    "Compute the mean of the squares yourself.",
)
CROSS_ENTROPY = Shortcut(
    "PyTorch's cross-entropy",
    ("cross_entropy", "cross_entropy_loss"),
    "Start from `log_softmax`, and pick out the labels' entries.",
)
FUSED_ATTENTION = Shortcut(
    "PyTorch's `scaled_dot_product_attention`",
    ("scaled_dot_product_attention",),
    "Write the scores, their softmax and the weighted sum yourself.",
)
MULTI_HEAD_ATTENTION = Shortcut(
    "PyTorch's multi-head attention",
    ("MultiheadAttention.__init__", "multi_head_attention_forward"),
    "Project, split into heads, attend and join them yourself.",
)
ATTENTION = (FUSED_ATTENTION, MULTI_HEAD_ATTENTION)
