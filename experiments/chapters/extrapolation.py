"""Which position schemes still work past the training length? Train on 32 tokens, test on 128.

The model is a causal stack, the setting that ALiBi and "no positions" were proposed for. It
reads random symbols and labels each one, so every answer is exact:

- near: the symbol three places back;
- far: the symbol that followed the one marker, which stands among the first eight.

The learned table has rows for all 128 positions, and training never reaches the last 96.
"""

import functools
import itertools

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from attnbook.attention import causal_mask
from attnbook.models import TransformerConfig
from attnbook.models.blocks import EncoderBlock
from attnbook.models.embedding import TokenEmbedding
from attnbook.models.transformer import POSITIONS, absolute_positions, attention_positions
from attnbook.positions import RotaryPositions, rotate_pairs
from attnbook.positions.absolute import position_angles
from experiments.common.comparison import SEEDS
from experiments.common.records import Result, ResultFile

SYMBOLS = 16
MARKER = SYMBOLS
NO_LABEL = -100
TRAINING_LENGTH, TEST_LENGTH = 32, 128
STEPS, BATCH_SIZE, LAYERS = 800, 32, 2
GROUP = 8  # positions, whose accuracies are averaged


def examples(task: str, count: int, length: int) -> tuple[Tensor, Tensor]:
    tokens = torch.randint(SYMBOLS, (count, length))
    labels = torch.full_like(tokens, NO_LABEL)
    if task == "near":
        labels[:, 3:] = tokens[:, :-3]
        return tokens, labels
    place = torch.randint(7, (count, 1))
    tokens = tokens.scatter(1, place, MARKER)
    return tokens, labels.where(torch.arange(length) <= place, tokens.gather(1, place + 1))


class Labeller(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.embedding = TokenEmbedding(config.vocab_size, config.d_model, tied=False)
        self.add_positions = absolute_positions(config) or nn.Identity()
        self.blocks = nn.ModuleList(
            EncoderBlock(config.d_model, config.num_heads, config.d_ff, positions=positions)
            for positions in attention_positions(config, LAYERS, causal=True)
        )
        self.norm = nn.LayerNorm(config.d_model)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.add_positions(self.embedding(tokens))
        for block in self.blocks:
            x = block(x, causal_mask(tokens.shape[1], tokens.shape[1]))
        return self.embedding.logits(self.norm(x))


class InterpolatedRotary(RotaryPositions):
    """Every position is divided by the stretch, so no angle is larger than in training."""

    def rotate(self, x: Tensor, start: int) -> Tensor:
        angles = position_angles(start, x.shape[-2], x.shape[-1], self.base)
        return rotate_pairs(x, angles * TRAINING_LENGTH / TEST_LENGTH)


def fit(model: Labeller, task: str, steps: int = STEPS) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), fused=True)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 0.005 * min((step + 1) / 50, 1 - step / steps)
        tokens, labels = examples(task, BATCH_SIZE, TRAINING_LENGTH)
        optimizer.zero_grad()
        F.cross_entropy(model(tokens).flatten(0, 1), labels.flatten()).backward()
        optimizer.step()


@torch.no_grad()
def accuracy(model: Labeller, task: str) -> list[float]:
    torch.manual_seed(1000)  # the same test strings for every model
    tokens, labels = examples(task, 200, TEST_LENGTH)
    right, asked = model(tokens).argmax(-1) == labels, labels != NO_LABEL
    right, asked = (x.sum(0).view(-1, GROUP).sum(1).double() for x in (right, asked))
    return (right / asked).round(decimals=3).tolist()


def measure(task: str, scheme: str, seed: int) -> Result:
    config = TransformerConfig(
        vocab_size=SYMBOLS + 1, d_model=64, d_ff=128, positions=scheme, max_seq_length=TEST_LENGTH
    )
    torch.manual_seed(seed)
    model = Labeller(config)
    fit(model, task)
    result = {
        "task": task,
        "scheme": scheme,
        "seed": seed,
        "steps": STEPS,
        "symbols": SYMBOLS,
        "training_length": TRAINING_LENGTH,
        "group": GROUP,
        "accuracy": accuracy(model, task),
    }
    if scheme == "rope":  # two ways to stretch it, with no further training
        stretch, head = TEST_LENGTH / TRAINING_LENGTH, config.head_size
        for name, positions in {
            "interpolated": InterpolatedRotary(),
            "base_scaled": RotaryPositions(10_000 * stretch ** (head / (head - 2))),
        }.items():
            for block in model.blocks:
                block.get_submodule("self_attention").positions = positions
            result[name] = accuracy(model, task)
    return result


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    results = ResultFile("extrapolation")
    for seed, task, scheme in itertools.product(SEEDS, ("near", "far"), POSITIONS):
        run = functools.partial(measure, task, scheme, seed)
        results.run(f"{task}, {scheme}, seed {seed}", run)
