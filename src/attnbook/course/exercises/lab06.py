"""Lab 6: sinusoids, RoPE, ALiBi and T5's buckets. Attribute names here come from the stubs."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from attnbook.course.checking import oracles
from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.model_checks import check_gradients
from attnbook.course.checking.portability import check_device, check_made_on_device, check_portable
from attnbook.course.checking.starts import built
from attnbook.course.checking.trial import (
    Crash,
    Trial,
    check_untouched,
    close,
    insist,
    traced,
    verify,
)

FROM_ZERO = "your positions start from 0. Use the ones that you are given."
NOT_WHOLE = "the result must hold whole numbers, such as those of type `torch.long`."
PAST_THE_TABLE = (
    "you look up a row that the table does not have. It has one for each bucket, so give it "
    "`buckets(distance, self.num_buckets, self.max_distance)`."
)


def positions_and_width(trial: Trial) -> tuple[range, int]:
    length, pairs, start = trial.sizes(3)
    return range(start, start + length), 2 * pairs


def check_angles(angles: Any, trial: Trial) -> None:
    places, width = positions_and_width(trial)
    positions, expected = torch.tensor(places), oracles.angles(places, width)
    mistakes = {
        FROM_ZERO: oracles.angles(range(len(places)), width),
        "the exponent is −2m/d, and yours is −m/d.": oracles.angles(places, 2 * width)[
            :, : width // 2
        ],
        "the exponent is −2m/d, and yours is −4m/d.": expected**2 / positions[:, None],
        "the frequencies rise. The exponent is negative.": positions[:, None] ** 2 / expected,
    }
    actual = trial.call(angles, positions=positions, width=width)
    general = "each angle must be the position times 10000^(−2m/d)."
    verify("angles", "length pairs", actual, expected, general, mistakes)
    insist(actual.dtype == torch.float32, f"the angles must be float32; got {actual.dtype}.")
    check_device(angles, positions=positions, width=width)


def check_sinusoids(sinusoids: Any, trial: Trial) -> None:
    places, width = positions_and_width(trial)
    positions, expected = torch.tensor(places), oracles.sinusoids(places, width)
    sines, cosines = expected[:, 0::2], expected[:, 1::2]
    mistakes = {
        "all the sines come first. They must alternate with the cosines.": torch.cat(
            [sines, cosines], 1
        ),
        "in each pair, the sine comes first.": torch.stack([cosines, sines], -1).flatten(1),
    }
    actual = trial.call(sinusoids, positions=positions, width=width)
    general = "pair m must be the sine and the cosine of angle m."
    verify("result", "length width", actual, expected, general, mistakes)
    check_device(sinusoids, positions=positions, width=width)


def check_rope(rope: Any, trial: Trial) -> None:
    places, width = positions_and_width(trial)
    x, positions = traced(2, 6, len(places), width), torch.tensor(places)

    def turned(angles: Tensor, partner: Callable[[int], list[int]]) -> Tensor:
        result = x.double()
        for p, row in enumerate(angles.tolist()):
            for m, angle in enumerate(row):
                cos, sin = math.cos(angle), math.sin(angle)
                matrix = torch.tensor([[cos, -sin], [sin, cos]], dtype=torch.float64)
                result[:, :, p, partner(m)] = result[:, :, p, partner(m)] @ matrix.T
        return result

    def neighbours(m: int) -> list[int]:
        return [2 * m, 2 * m + 1]

    angles = oracles.angles(places, width)
    expected, halves = turned(angles, neighbours), turned(angles, lambda m: [m, m + width // 2])
    overwritten = expected.clone()
    overwritten[..., 1::2] = expected[..., 0::2] * angles.sin() + x[..., 1::2] * angles.cos()
    mistakes = {
        "the new b is computed from the new a. Both come from the old pair.": overwritten,
        "the pairs turn the wrong way. Check the signs of the sines.": turned(-angles, neighbours),
        "you pair each component with one in the other half. Here pairs are neighbours.": halves,
        "the turned pairs are not interleaved again.": torch.cat(
            [expected[..., 0::2], expected[..., 1::2]], -1
        ),
        FROM_ZERO: turned(angles - angles[0], neighbours),
    }
    actual = trial.call(rope, x=x, positions=positions)
    general = "each pair of neighbouring components must turn through its own angle."
    verify("result", "batch heads length head", actual, expected, general, mistakes)
    check_gradients(None, actual, expected, x=x)
    check_untouched(rope, x=x, positions=positions)
    check_portable(rope, x=x, positions=positions)
    far = positions + 3001
    insist(
        close(rope(x.half(), far), rope(x.clone(), far), tolerance=0.1),
        "float16 is too coarse for a large angle. Convert the result, and not the angles.",
    )


def check_distances(distances: Any, trial: Trial) -> None:
    fewer, num_keys = sorted(trial.sizes(2))
    for num_queries in (num_keys, fewer, 1):
        behind = oracles.earlier(num_queries, num_keys)
        mistakes = {
            "a key that lies ahead must get 0, not a negative number.": behind,
            "a key that lies ahead must get 0, not its distance.": behind.abs(),
            "you measure how far ahead each key lies, not how far behind.": (-behind).clamp(min=0),
            "the queries are the last positions, not the first.": (
                behind - num_keys + num_queries
            ).clamp(min=0),
        }
        actual = distances(num_queries, num_keys)
        general = "each entry must be the query's position minus the key's, and at least 0."
        verify("distances", "queries keys", actual, behind.clamp(min=0), general, mistakes)
        insist(actual.dtype in (torch.long, torch.int32), NOT_WHOLE)
    check_made_on_device(distances, num_queries=fewer, num_keys=num_keys)


def check_alibi(alibi: Any, trial: Trial) -> None:
    distance = torch.randint(1, 30, trial.random.sample((3, 5, 7), 2))
    for heads in (4, 8, 2, 16):
        expected = torch.stack([-distance / 2 ** (8 * m / heads) for m in range(1, heads + 1)])
        mistakes = {
            "the bias favours far keys. It must be negative.": -expected,
            "the heads are numbered from 1, not from 0.": expected * 2 ** (8 / heads),
            "every bias is 0. The slopes are fractions, so keep them as floats.": 0 * expected,
        }
        actual = trial.call(alibi, distance=distance, num_heads=heads)
        general = "head m's bias must be −2^(−8m/H) times the distance."
        verify("bias", "heads queries keys", actual, expected, general, mistakes)
    check_device(alibi, distance=distance, num_heads=4)


def bucket(
    distance: int, count: int, limit: int, rounding: Callable[[float], int] = math.floor
) -> int:
    exact = count // 2
    if distance < exact:
        return distance
    return exact + rounding((count - exact) * math.log(distance / exact, limit / exact))


def bucket_sizes(trial: Trial) -> tuple[int, int]:
    """The limit is prime, so no bucket begins exactly on a whole number, where rounding decides."""
    return trial.random.choice((8, 12, 16)), trial.random.choice((23, 29, 37))


def check_buckets(buckets: Any, trial: Trial) -> None:
    count, limit = bucket_sizes(trial)
    distance = torch.arange(90).view(9, 10)

    def table(rounding: Callable[[float], int]) -> Tensor:
        return torch.tensor([bucket(d, count, limit, rounding) for d in range(90)]).view(9, 10)

    expected = table(math.floor).clamp(max=count - 1)
    mistakes = {
        "far distances run past the last bucket.": table(math.floor),
        "the last bucket is `num_buckets - 1`.": table(math.floor).clamp(max=count),
        "round down, not to the nearest.": table(round).clamp(max=count - 1),
        "near distances must each be their own bucket.": expected.clamp(min=count // 2),
    }
    actual = trial.call(buckets, distance=distance, num_buckets=count, max_distance=limit)
    general = "a distance below E is its own bucket, and the others follow the formula."
    verify("buckets", "queries keys", actual, expected, general, mistakes)
    insist(actual.dtype in (torch.long, torch.int32), NOT_WHOLE)
    check_device(buckets, distance=distance, num_buckets=count, max_distance=limit)


def check_t5_bias(bias_class: Any, trial: Trial) -> None:
    (heads, *shape), (count, limit) = trial.sizes(3), bucket_sizes(trial)
    bias, distance = (
        trial.randomise(built(bias_class, heads, count, limit)),
        torch.randint(60, shape),
    )
    rows = [[min(bucket(d, count, limit), count - 1) for d in row] for row in distance.tolist()]
    expected = torch.stack([column[torch.tensor(rows)] for column in bias.table.weight.double().T])
    mistakes = {
        "`reshape` scatters the heads. Move the axis with `permute`.": expected.permute(
            1, 2, 0
        ).reshape(expected.shape),
        "this bias needs no minus sign: training chooses the signs.": -expected,
    }
    try:
        actual = trial.call(bias, distance=distance)
    except IndexError as error:
        if "index out of range" not in str(error):
            raise
        raise Crash(PAST_THE_TABLE, error) from error
    general = "each entry must be the table's number for that head and that distance's bucket."
    verify("bias", "heads queries keys", actual, expected, general, mistakes)
    check_gradients(bias, actual, expected)


EXERCISES = one_lab(
    Exercise("angles", "angles", check_angles, counterparts=("position_angles",)),
    Exercise(
        "sinusoids",
        "sinusoids",
        check_sinusoids,
        ("angles",),
        counterparts=("sinusoids", "SinusoidalPositions"),
    ),
    Exercise(
        "rope",
        "rope",
        check_rope,
        ("angles",),
        counterparts=("rotate_pairs", "fused_rotate_pairs", "RotaryPositions"),
    ),
    Exercise("distances", "distances", check_distances, counterparts=("key_offsets",)),
    Exercise("alibi", "alibi", check_alibi, counterparts=("alibi_slopes", "AlibiPositions")),
    Exercise("buckets", "buckets", check_buckets, counterparts=("t5_buckets",)),
    Exercise("t5-bias", "T5Bias", check_t5_bias, ("buckets",), counterparts=("T5Positions",)),
)
