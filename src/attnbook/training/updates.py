"""One update of the weights, with nothing in it that waits for a GPU."""

import contextlib
import math

import torch
from torch import Tensor, nn

from attnbook.data import Batch
from attnbook.devices import choose_dtype, device_of
from attnbook.models import TranslationModel
from attnbook.training.loss import RealLogits, fused_loss_gradient
from attnbook.training.matrices import hidden_matrices
from attnbook.training.muon import Muon
from attnbook.training.recipe import Recipe


def make_optimizers(
    model: nn.Module, recipe: Recipe, for_muon: set[Tensor]
) -> list[torch.optim.Optimizer]:
    matrices = [weight for weight in model.parameters() if weight in for_muon]
    rest = [weight for weight in model.parameters() if weight not in for_muon]
    adam = torch.optim.AdamW(
        [
            {"params": [w for w in rest if w.ndim > 1], "weight_decay": recipe.weight_decay},
            {"params": [w for w in rest if w.ndim <= 1], "weight_decay": 0.0},
        ],
        lr=recipe.learning_rate,
        betas=(0.9, 0.98),
        eps=1e-9,
        fused=device_of(model).type in ("cpu", "cuda"),
    )
    return [adam, Muon(matrices, recipe.muon_rate, recipe.weight_decay)] if matrices else [adam]


def zero_where(condition: Tensor, tensors: list[Tensor]) -> None:
    """In three launches, however many tensors there are. Multiplying by zero would keep a NaN."""
    joined = torch.cat([tensor.flatten() for tensor in tensors]).masked_fill_(condition, 0.0)
    parts = joined.split([tensor.numel() for tensor in tensors])
    torch._foreach_copy_(tensors, [p.view_as(t) for p, t in zip(parts, tensors, strict=True)])


class Updater:
    """The optimisers, the precision and the loss scale of one run."""

    def __init__(self, model: TranslationModel, recipe: Recipe, sample: Batch) -> None:
        """`sample` is any batch, with which to find the output layer."""
        self.model, self.recipe = model, recipe
        self.device = device_of(model)
        self.dtype = choose_dtype(self.device, recipe.precision)
        self.logits: nn.Module = RealLogits(model)
        self.for_muon = hidden_matrices(model, sample) if recipe.optimizer == "muon" else set()
        self.optimizers = make_optimizers(model, recipe, self.for_muon)
        self.dropped = torch.zeros((), device=self.device)  # gradients that were not finite
        self.weights = dict(model.named_parameters())
        # Small gradients vanish in float16 unless the loss is scaled up first.
        self.loss_scale = torch.tensor(
            16.0 if self.dtype == torch.float16 else 1.0, device=self.device
        )

    def autocast(self) -> contextlib.AbstractContextManager:
        if self.dtype == torch.float32:
            return contextlib.nullcontext()
        return torch.autocast(self.device.type, self.dtype)

    def backward(self, batch: Batch, counts: bool = True) -> Tensor:
        """Set the gradients of the summed loss, and return that loss without smoothing."""
        for weight in self.weights.values():
            weight.grad = None
        with self.autocast():
            logits, labels = self.logits(batch.to(self.device))
        gradient, loss = fused_loss_gradient(logits, labels, self.recipe.label_smoothing)
        if not counts:
            gradient, loss = gradient.zero_(), loss.zero_()
        if self.dtype == torch.float16:
            gradient *= self.loss_scale
        logits.backward(gradient.to(logits.dtype))
        return loss

    def step(self, num_tokens: float, rate_factor: float) -> None:
        """Turn the summed gradients into a clipped mean per token, and update the weights."""
        gradients = [weight.grad for weight in self.weights.values() if weight.grad is not None]
        norm = torch.stack(torch._foreach_norm(gradients)).norm()
        # The first divisor gives the mean, and the second a gradient of length `clip_norm`.
        divisor = torch.maximum(self.loss_scale * num_tokens, norm / self.recipe.clip_norm)
        torch._foreach_div_(gradients, divisor)
        self.survive_overflow(gradients, overflowed=~(norm < math.inf))  # true of NaN too
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * rate_factor
            optimizer.step()

    def survive_overflow(self, gradients: list[Tensor], overflowed: Tensor) -> None:
        """Zero overflowed gradients. In float16, halve the scale, or else double it in 2,000 steps.

        Skipping the step, as GradScaler does, would mean asking the GPU whether to. Any precision
        can overflow: under bfloat16, cuDNN's recurrent layers still run in float16.
        """
        if overflowed.device.type != "cpu" or overflowed:  # a CPU can be asked at no cost
            zero_where(overflowed, gradients)
        self.dropped += overflowed
        if self.dtype == torch.float16:
            self.loss_scale *= torch.where(overflowed, 0.5, 2 ** (1 / 2000))

    def count_dropped(self) -> int:
        """The gradients zeroed since the last count. This waits for the GPU."""
        count = int(self.dropped)
        self.dropped.zero_()
        return count

    def state(self) -> dict[str, Tensor]:
        state = {"loss_scale": self.loss_scale}
        for name, weight in self.weights.items():
            for optimizer in self.optimizers:
                for key, value in optimizer.state.get(weight, {}).items():
                    state[f"{name}:{key}"] = value
        return state

    def restore(self, state: dict[str, Tensor]) -> None:
        """Each weight goes back to the optimiser that had it, whichever would be chosen today."""
        if self.dtype == torch.float16:  # a run may move between a T4 and a newer GPU
            self.loss_scale.copy_(state["loss_scale"])
        for name, weight in self.weights.items():
            if f"{name}:mean" in state:
                self.for_muon.add(weight)
            elif f"{name}:exp_avg" in state:
                self.for_muon.discard(weight)
        self.optimizers = make_optimizers(self.model, self.recipe, self.for_muon)
        owners = {
            weight: optimizer
            for optimizer in self.optimizers
            for group in optimizer.param_groups
            for weight in group["params"]
        }
        for label, value in state.items():
            name, _, key = label.rpartition(":")
            if name:
                weight = self.weights[name]
                owners[weight].state[weight][key] = value.to(self.device, copy=True)
