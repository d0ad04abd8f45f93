"""Checks of decoding, on a stand-in model whose translations plain arithmetic can predict."""

from typing import Any

import torch
from torch import Tensor, nn

from attnbook.course.checking.model_checks import check_alone
from attnbook.course.checking.portability import check_device
from attnbook.course.checking.trial import Mistake, Trial, describe, insist
from attnbook.models import TranslationModel
from attnbook.models.interface import Advanced

STATES, VOCAB = 97, 8


def next_state(state: Any, token: Any, memory: Any) -> Any:
    return (31 * state + 7 * token + memory) % STATES


class Scrambler(TranslationModel):
    """Its next token hangs on the source and the whole prefix, so any mix-up shows."""

    def __init__(self) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.randn(STATES, VOCAB))

    def encode(self, source: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        return source[:, 0], lengths.to(source.device)

    def advance(
        self, tokens: Tensor, memory: Tensor, state: Tensor, need_weights: bool = False
    ) -> Advanced:
        insist(
            tokens.ndim == 2, "`advance` takes tokens of shape [batch, steps], even for one step."
        )
        states = []
        for token in tokens.unbind(1):
            state = next_state(state, token, memory)
            states.append(state)
        # Reversed here and in `project`, so that leaving `project` out shows.
        return self.logits.to(state.device)[torch.stack(states, 1)].flip(-1), state, None

    def project(self, features: Tensor) -> Tensor:
        return features.flip(-1)


def check_greedy(greedy_decode: Any, trial: Trial) -> None:
    longest, max_steps = trial.sizes(2)
    bos_id, eos_id = trial.random.sample(range(VOCAB), 2)
    source, lengths = torch.randint(STATES, (11, longest)), trial.lengths(11, longest)

    def run(steps: int = max_steps, carry: bool = True, feed: bool = True) -> list[list[int]]:
        """Each sentence's tokens, with no regard for the end token."""
        rows = []
        for memory, state in zip(source[:, 0].tolist(), lengths.tolist(), strict=True):
            tokens = [bos_id]
            for _ in range(steps):
                new = next_state(state, tokens[-1] if feed else bos_id, memory)
                tokens.append(int(model.logits[new].argmax()))
                state = new if carry else state
            rows.append(tokens[1:])
        return rows

    def cut(rows: list[list[int]], extra: int = 0) -> list[list[int]]:
        return [row[: row.index(eos_id) + extra] if eos_id in row else row for row in rows]

    # Draw models until some translations end early and others reach the limit.
    model = Scrambler()
    while not {1, max_steps} <= {len(row) for row in cut(run(max_steps + 1))}:
        model = Scrambler()

    settings = {"bos_id": bos_id, "eos_id": eos_id, "max_steps": max_steps}
    actual = trial.call(greedy_decode, model=model, source=source, lengths=lengths, **settings)
    trial.last_call += "".join(f", {name} {value}" for name, value in settings.items())
    insist(
        isinstance(actual, list) and len(actual) == len(source),
        f"expected a list with an entry for each of 11 sentences; got {describe(actual)}.",
    )
    insist(
        all(isinstance(row, list) and all(isinstance(t, int) for t in row) for row in actual),
        "each translation must be a list of plain integers. `tolist()` makes those.",
    )
    expected = cut(run())
    if actual != expected:
        first_end = min(map(len, expected)) + 1
        suspects = [
            ("the end token must be left out.", cut(run(), extra=1)),
            ("what follows a sentence's end token must be left out.", run()),
            (
                "what follows a sentence's end token must be left out.",
                [[token for token in row if token != eos_id] for row in run()],
            ),
            ("the start token must be left out.", [[bos_id, *row] for row in expected]),
            ("the state is not carried from step to step.", cut(run(carry=False))),
            ("the chosen token is never fed back in.", cut(run(feed=False))),
            ("you stop when the first sentence ends. Wait for all.", cut(run(first_end))),
            ("you take one step too few.", cut(run(max_steps - 1))),
            ("you take one step too many.", cut(run(max_steps + 1))),
        ]
        general = "each step must feed in the last token, and take the largest of the new logits."
        diagnosis = next((words for words, wrong in suspects if actual == wrong), general)
        row = next(row for row in range(len(source)) if actual[row] != expected[row])
        raise Mistake(f"{diagnosis}\nexpected  {expected[row]}\nyours     {actual[row]}")
    check_alone(greedy_decode, model=model, source=source, lengths=lengths, **settings)
    check_device(greedy_decode, model=model, source=source, lengths=lengths, **settings)
