import itertools
import random

import pytest
import tiny
import torch
from scipy.spatial.distance import dice
from torch.testing import assert_close

from attnbook import AttnbookError
from attnbook.data import pocket
from experiments.chapters.word_links import (
    Linked,
    best_single,
    diagonal,
    error_rate,
    membership,
    overlap,
    strongest,
    word_weights,
)

CELLS = list(itertools.product(range(3), range(4)))


def linked(sure, possible=(), sources=3, targets=4):
    return Linked("", "", "e" * sources, "f" * targets, set(sure), {*sure, *possible})


def random_links(draw):
    return set(draw.sample(CELLS, draw.randint(1, 7)))


def flags(sentences):
    return [cell in links for links in sentences for cell in CELLS]


@pytest.mark.parametrize("seed", range(3))
def test_the_error_rate_equals_scipys_dice_distance_and_a_count_of_mistakes(seed):
    draw = random.Random(seed)
    proposed = [random_links(draw) for _ in range(5)]
    sure = [random_links(draw) for _ in range(5)]
    rate = error_rate(overlap(a, linked(s)) for a, s in zip(proposed, sure, strict=True))
    assert rate == pytest.approx(100 * dice(flags(proposed), flags(sure)))

    pairs = [linked(s, random_links(draw)) for s in sure]
    made, needed = torch.tensor(flags(proposed)), torch.tensor(flags(sure))
    allowed = torch.tensor(flags(pair.possible for pair in pairs))
    mistakes = (made & ~allowed).sum() + (needed & ~made).sum()
    rate = error_rate(overlap(a, pair) for a, pair in zip(proposed, pairs, strict=True))
    assert rate == pytest.approx(100 * mistakes / (made.sum() + needed.sum()))


def test_a_possible_link_is_neither_needed_nor_wrong():
    pair = linked([(0, 0), (1, 1)], [(2, 2)])
    assert error_rate([overlap(pair.sure, pair)]) == error_rate([overlap(pair.possible, pair)]) == 0
    assert error_rate([overlap({(0, 0), (2, 2), (2, 3)}, pair)]) == pytest.approx(40)
    with pytest.raises(AttnbookError, match="no links"):
        error_rate([])


@pytest.mark.parametrize("prefix", ["", "the red cat sees "])
def test_each_words_pieces_spell_it(prefix):
    vocabulary = tiny.vocabulary()
    pairs = [pair for pair in pocket.generate(30, max_clauses=1) if "'" in pair.target]
    assert pairs
    for pair in pairs:
        ids = torch.tensor(vocabulary.encode(prefix + pair.target))
        table = membership(pair.target, pair.target_words, vocabulary.encode, prefix).bool()
        assert tuple(vocabulary.decode(ids[rows]) for rows in table.T) == pair.target_words
        assert ids[~table.any(1)].tolist() == vocabulary.encode(prefix)


def test_an_unknown_piece_stays_with_its_word():
    vocabulary = tiny.vocabulary()
    ids = vocabulary.encode("the 猫 cat")
    table = membership("the 猫 cat", ["the", "猫", "cat"], vocabulary.encode)
    assert table[ids.index(vocabulary.unk_id)].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("words", "message"),
    [(["th", "e"], "runs past"), (["cat"], "not the next word"), ([], "stop before the end")],
)
def test_words_that_do_not_fit_the_pieces_are_refused(words, message):
    with pytest.raises(AttnbookError, match=message):
        membership("the", words, tiny.vocabulary().encode)


@pytest.mark.parametrize(("reading", "shift"), [("unshifted", 0), ("shifted", 1)])
def test_word_weights_equal_a_loop(reading, shift):
    torch.manual_seed(0)
    weights = torch.randn(2, 5, 7).softmax(-1)
    source_pieces, target_pieces = [[1], [2, 3, 4], [5]], [[0, 1, 2], [3]]
    source, target = torch.zeros(7, 3), torch.zeros(5, 2)
    for table, words in ((source, source_pieces), (target, target_pieces)):
        for word, pieces in enumerate(words):
            table[pieces, word] = 1
    found = word_weights(weights, source, target, reading)
    for head, i, j in itertools.product(range(2), range(2), range(3)):
        total = sum(weights[head, t + shift, s] for t in target_pieces[i] for s in source_pieces[j])
        assert_close(found[head, i, j], total / len(target_pieces[i]))


def test_links_give_the_source_word_first():
    assert strongest(torch.tensor([[0.1, 0.2, 0.7], [0.6, 0.3, 0.1]])) == {(2, 0), (0, 1)}
    assert diagonal(linked([], sources=2, targets=4)) == {(0, 0), (0, 1), (1, 2), (1, 3)}
    assert diagonal(linked([], sources=6, targets=2)) == {(1, 0), (4, 1)}


@pytest.mark.parametrize("seed", range(3))
def test_no_single_links_beat_the_best(seed):
    draw = random.Random(seed)
    pair = linked(draw.sample(CELLS, 3), draw.sample(CELLS, 3))
    rivals = [set(zip(js, range(4), strict=True)) for js in itertools.product(range(3), repeat=4)]
    assert overlap(best_single(pair), pair) == max(overlap(links, pair) for links in rivals)
