"""Lab 10: greedy decoding, tried on a model whose every answer is known."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from attnbook.course.checking.portability import check_device
from attnbook.course.checking.trial import Crash, Mistake, Trial, describe, insist
from attnbook.course.exercises.lab10_models import END, ONE_SENTENCE, START, VOCAB
from attnbook.course.exercises.lab10_training import BagOfWords, ThreeMethods, random_batch


class Written(NamedTuple):
    """A state that the caller has no reason to look inside."""

    tokens: Tensor  # [batch, steps so far]
    uses: list[int]


class Reciter(ThreeMethods):
    """Writes each source backwards, then the end token, and then rubbish."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(()))
        self.longest = 0

    def encode(self, source: Tensor, lengths: Tensor) -> tuple[Any, Written]:
        insist(not self.training, "call `model.eval()` first, or dropout will spoil the result.")
        insist(
            not torch.is_grad_enabled(),
            "decode under `torch.no_grad()`, or every step's graph stays in memory.",
        )
        rows = zip(source.tolist(), lengths.tolist(), strict=True)
        return [[*reversed(row[: n - 1]), END] for row, n in rows], Written(source[:, :0], [])

    def advance(self, tokens: Tensor, memory: Any, state: Any, need_weights: bool = False) -> Any:
        insist(
            tokens.ndim == 2 and len(tokens) == len(memory),
            f"`advance` takes tokens of shape [batch, steps]; you gave it {describe(tokens)}.",
        )
        insist(not tokens.is_floating_point(), "token ids must be whole numbers, as `torch.long`.")
        insist(
            not state.uses,
            "you pass the same state twice. Go on from the state that `advance` returns.",
        )
        state.uses.append(1)
        known, read = state.tokens.shape[1], torch.cat([state.tokens, tokens], dim=1)
        self.longest = max(self.longest, read.shape[1])
        insist((read[:, 0] == START).all(), "the decoder's first token must be `start`.")
        insist(
            not known or tokens.shape[1] == 1,
            "the state holds the earlier tokens already. Feed only the newest one.",
        )
        following = torch.full_like(read, VOCAB - 1)
        for row, script in enumerate(memory):
            script = torch.tensor(script[: read.shape[1]])
            insist(
                torch.equal(read[row, 1 : len(script)], script[:-1]),
                "each step must be fed the likeliest token of the step before.",
            )
            following[row, : len(script)] = script
        # Only `project` puts the logits the right way up.
        return -F.one_hot(following[:, known:], VOCAB).float(), Written(read, []), None

    def project(self, features: Tensor) -> Tensor:
        return -self.scale * features


class Decoding(nn.Module):
    """The learner's decoding as a module, which `check_device` can move."""

    def __init__(self, greedy: Any) -> None:
        super().__init__()
        self.greedy, self.model = greedy, BagOfWords()

    def forward(self, source: Tensor, lengths: Tensor) -> None:
        self.greedy(self.model, source, lengths, START, END, 2)


def check_greedy(greedy: Any, trial: Trial) -> None:
    source, lengths, *_ = random_batch(trial)
    sentences = [row[: n - 1][::-1] for row, n in zip(source.tolist(), lengths, strict=True)]

    def decode(model: Reciter, max_steps: int) -> Any:
        arguments = {"source": source, "lengths": lengths, "start": START, "end": END}
        return trial.call(greedy, model=model, **arguments, max_steps=max_steps)

    model = Reciter()
    result = decode(model, 40)
    insist(
        isinstance(result, list)
        and len(result) == len(source)
        and all(isinstance(row, list) and all(type(x) is int for x in row) for row in result),
        "return one list of plain ids for each sentence. `.tolist()` makes those from a tensor.",
    )
    insist(
        result[0] is not result[1],
        "all the sentences share one list. `[[]] * n` does that: write `[[] for _ in range(n)]`.",
    )
    for yours, right in zip(result, sentences, strict=True):
        if yours != right:
            raise Mistake(f"{fault_in(yours, right)}\nexpected  {right}\nyours     {yours}")
    insist(model.longest < 40, "it goes on after every sentence has ended. Stop then.")
    insist(
        decode(Reciter(), 1) == [sentence[:1] for sentence in sentences],
        "a sentence that has not ended after `max_steps` tokens must keep just those tokens.",
    )
    try:
        alone = greedy(Reciter(), source[:1].clone(), lengths[:1].clone(), START, END, 40)
    except (IndexError, RuntimeError, TypeError, ValueError) as error:
        raise Crash(ONE_SENTENCE, error) from error
    insist(alone == sentences[:1], ONE_SENTENCE)
    if trial.is_last:
        check_device(Decoding(greedy), source=source, lengths=lengths)


def fault_in(yours: list[int], right: list[int]) -> str:
    if yours[:1] == [START]:
        return "leave the start token out of the result."
    if yours == [*right, END]:
        return "leave the end token out of the result."
    if yours[: len(right)] == right:
        return "a sentence goes on past its end token. Cut each one at its own first."
    if yours == right[: len(yours)]:
        return "a sentence is cut short. Go on until every sentence has ended, not just one."
    return "each token must be the one with the largest logit from `project`."
