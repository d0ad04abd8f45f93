"""Three splits that share no source sentence, and depend on nothing but the sentences."""

import hashlib
import itertools
import math
from array import array
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from attnbook.data.files.account import Account
from attnbook.data.pairs import Pair, sentence_key
from attnbook.errors import require

HELD_OUT_SHARE = 0.05  # of the distinct sources, for each split that is made
MAX_HELD_OUT = 2000


def source_hashes(pairs: Sequence[Pair]) -> NDArray[np.uint64]:
    # Without spaces, since Chinese has none where a comma is left out.
    keys = (sentence_key(source).replace(" ", "") or source for source, _ in pairs)
    digests = (hashlib.blake2b(key.encode(), digest_size=8).digest() for key in keys)
    return np.fromiter(map(int.from_bytes, digests), np.uint64, len(pairs))


def fingerprint(pairs: Sequence[Pair]) -> str:
    """Equal for splits that have the same sources."""
    return hashlib.sha256(np.unique(source_hashes(pairs)).astype(">u8").tobytes()).hexdigest()


def make_splits(accounts: Mapping[str, Account]) -> dict[str, list[Pair]]:
    """Drop from each account the sources of a later split. Cut missing splits from training."""
    splits: dict[str, list[Pair]] = {}
    held_out = np.empty(0, np.uint64)
    for split in (name for name in ("test", "valid", "train") if name in accounts):
        account = accounts[split]
        hashes = source_hashes(account.pairs)
        fresh = ~np.isin(hashes, held_out)
        require(fresh.any(), f"every source of {account.name} is also in a held-out file")
        for number in itertools.compress(account.numbers, ~fresh):
            account.drop(number, "its source is also in a held-out file")
        account.pairs = splits[split] = list(itertools.compress(account.pairs, fresh))
        account.numbers = array("l", itertools.compress(account.numbers, fresh))
        hashes = hashes[fresh]
        held_out = np.concatenate([held_out, hashes])

    # The sources with the lowest hashes are held out, each with all of its translations.
    distinct, ranks = np.unique(hashes, return_inverse=True)
    missing = [split for split in ("test", "valid") if split not in accounts]
    size = min(math.ceil(HELD_OUT_SHARE * len(distinct)), MAX_HELD_OUT)
    size = size if len(distinct) > len(missing) else 0
    pairs = splits["train"]
    for index, split in enumerate(missing):
        inside = (index * size <= ranks) & (ranks < (index + 1) * size)
        splits[split] = [pairs[row] for row in np.flatnonzero(inside)]
    splits["train"] = list(itertools.compress(pairs, ranks >= len(missing) * size))
    return splits
