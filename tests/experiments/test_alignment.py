import pytest
import tiny
import torch

from attnbook import AttnbookError
from attnbook.data.pairs import sentence_key
from experiments.chapters import alignment, hansards
from experiments.chapters.word_links import best_single, error_rate, membership, overlap


def sources(pairs):
    return {sentence_key(pair.source) for pair in pairs}


def test_hansards_links_count_from_one_and_sure_ones_are_possible():
    pair = hansards.parse("red cars  ||| les voitures rouges ", "1-3 2-2 2p1")
    assert (pair.source, pair.target) == ("red cars", "les voitures rouges")
    assert (pair.sure, pair.possible) == ({(0, 2), (1, 1)}, {(0, 2), (1, 1), (1, 0)})


@pytest.mark.parametrize(
    ("sentences", "links", "message"),
    [
        ("cars voitures", "1-1", "english"),
        ("cars ||| les voitures", "1:1", "a link like"),
        ("cars ||| les voitures", "0-1", "outside"),
        ("cars ||| les voitures", "2-1", "outside"),
    ],
)
def test_a_bad_line_is_refused(sentences, links, message):
    with pytest.raises(AttnbookError, match=message):
        hansards.parse(sentences, links)


def test_a_changed_hansards_file_is_refused(tmp_path, monkeypatch):
    (tmp_path / "hansards").mkdir()
    for name in hansards.SHA256:
        (tmp_path / "hansards" / name).write_text("cars ||| voitures\n", encoding="utf-8")
    monkeypatch.setenv("ATTNBOOK_DATA", str(tmp_path))
    with pytest.raises(AttnbookError, match="wrong hash"):
        hansards.load()


@pytest.mark.corpus
def test_real_hansards():
    pairs = hansards.load()
    sure, unsure = sum(len(p.sure) for p in pairs), sum(len(p.possible - p.sure) for p in pairs)
    assert (len(pairs), sure, unsure) == (447, 4038, 13_400)
    choosing, scored = alignment.split(pairs)
    assert (len(choosing), len(scored)) == (111, 336)
    assert not sources(choosing) & sources(scored)


@pytest.mark.corpus
def test_t5s_weights_do_not_depend_on_the_batch_and_skip_the_prefix():
    pytest.importorskip("transformers")
    t5, pairs = alignment.t5(), alignment.pocket_validation()[:3]
    for pair, batched in zip(pairs, t5.weights(pairs), strict=True):
        (alone,) = t5.weights([pair])
        torch.testing.assert_close(batched, alone, atol=1e-4, rtol=0)
        in_a_word = membership(pair.source, pair.source_words, t5.encode, t5.prefix).any(1)
        ids = torch.tensor(t5.encode(t5.prefix + pair.source))
        assert ids[in_a_word].tolist() == t5.encode(pair.source)[:-1]


def test_a_repeated_sentence_is_never_both_chosen_on_and_scored():
    pairs = alignment.pocket_validation()[:9] * 2
    choosing, scored = alignment.split(pairs)
    assert (len(choosing), len(scored)) == (6, 12)
    assert not sources(choosing) & sources(scored)


def test_attention_that_is_planted_on_the_links_is_found_in_its_layer_and_reading():
    encode, pairs = tiny.vocabulary().encode, alignment.pocket_validation()[:4]

    def weights(pairs):
        for pair in pairs:
            links = torch.zeros(len(pair.target_words), len(pair.source_words))
            for j, i in best_single(pair):
                links[i, j] = 1
            source = membership(pair.source, pair.source_words, encode)
            pieces = membership(pair.target, pair.target_words, encode) @ links @ source.T
            yield torch.stack([pieces, pieces.roll(1, dims=0)])[:, None]

    overlaps, _ = alignment.read_out(alignment.Attender(encode, weights), pairs)
    best = [overlap(best_single(pair), pair) for pair in pairs]
    assert overlaps["layer 1, unshifted"] == overlaps["layer 2, shifted"] == best
    assert error_rate(overlaps["layer 1, shifted"]) > error_rate(best) + 10
