"""Cross-entropy with label smoothing, over the real tokens of a batch."""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from attnbook.attention import padding_mask
from attnbook.data import Batch
from attnbook.devices import send
from attnbook.models import TranslationModel


def smoothed_cross_entropy(
    logits: Float[Tensor, "tokens vocab"], labels: Int[Tensor, " tokens"], smoothing: float
) -> Float[Tensor, ""]:
    """The summed loss against a target of 1 − ε on the label, plus ε spread over all tokens."""
    log_probs = logits.log_softmax(dim=-1)
    on_label = log_probs.gather(1, labels[:, None])[:, 0]
    return -((1 - smoothing) * on_label + smoothing * log_probs.mean(dim=-1)).sum()


@torch.no_grad()
def fused_loss_gradient(
    logits: Float[Tensor, "tokens vocab"], labels: Int[Tensor, " tokens"], smoothing: float
) -> tuple[Float[Tensor, "tokens vocab"], Float[Tensor, ""]]:
    """The gradient of `smoothed_cross_entropy`, and the loss without smoothing, to report.

    The gradient is the probabilities minus the target. Autograd would get there through
    several more tensors of this size, the largest in a small model.
    """
    probs = logits.softmax(-1, dtype=torch.promote_types(logits.dtype, torch.float32))
    on_label = probs.gather(1, labels[:, None])
    gradient = probs.scatter_(1, labels[:, None], on_label - (1 - smoothing))
    gradient -= smoothing / logits.shape[1]
    return gradient, -on_label.clamp(min=torch.finfo(probs.dtype).tiny).log().sum()


class RealLogits(nn.Module):
    """A batch's logits and labels, padding left out. As a module, it can span several GPUs."""

    def __init__(self, model: TranslationModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> tuple[Float[Tensor, "tokens vocab"], Int[Tensor, " tokens"]]:
        memory, state = self.model.encode(batch.source, batch.source_lengths)
        features, _, _ = self.model.advance(batch.target_input, memory, state)
        # The real tokens are found on the CPU, so a GPU never has to stop and count them.
        real = padding_mask(batch.target_lengths, batch.labels.shape[1]).flatten().nonzero()[:, 0]
        real = send(real, features.device)
        logits = self.model.project(features.flatten(0, 1).index_select(0, real))
        return logits, batch.labels.flatten().index_select(0, real)
