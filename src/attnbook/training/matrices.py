"""Which weights Muon takes: those that map one hidden vector to another."""

from collections import deque

import torch
from torch import Tensor, nn

from attnbook.data import Batch
from attnbook.devices import device_of, evaluating
from attnbook.models import TranslationModel
from attnbook.training.loss import RealLogits

LAYERS = (nn.Linear, nn.RNNBase, nn.RNNCellBase, nn.MultiheadAttention)


def output_matrix(model: TranslationModel, sample: Batch) -> Tensor | None:
    """Walk back from the logits, to the nearest weight that has a row for each of them.

    Its shape alone does not tell: a hidden layer may be as wide as the vocabulary.
    """
    with evaluating(model), torch.enable_grad():
        logits, _ = RealLogits(model)(sample.to(device_of(model)))
    waiting, seen = deque([logits.grad_fn]), set()
    while waiting:
        if (node := waiting.popleft()) is None or node in seen:
            continue
        seen.add(node)
        weight = getattr(node, "variable", None)
        if weight is not None and weight.ndim == 2 and len(weight) == logits.shape[1]:
            return weight
        waiting.extend(earlier for earlier, _ in node.next_functions)
    return None


def hidden_matrices(model: TranslationModel, sample: Batch) -> set[Tensor]:
    """Not tables, the output layer or thin layers."""
    tables = {module.weight for module in model.modules() if isinstance(module, nn.Embedding)}
    matrices: set[Tensor] = {
        weight
        for module in model.modules()
        if isinstance(module, LAYERS)
        for weight in module.parameters(recurse=False)
        if weight.ndim == 2 and min(weight.shape) >= 8
    }
    return matrices - tables - {output_matrix(model, sample)}
