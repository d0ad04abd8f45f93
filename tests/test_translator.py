import pytest
import torch
import torch.nn.functional as F
from torch import nn
from variants import VARIANTS

from attnbook import AttnbookError, Translator, metrics, translator
from attnbook.data import Vocabulary, pocket
from attnbook.decoding import beam_search
from attnbook.models import TranslationModel

PAIRS = [(pair.source, pair.target) for pair in pocket.generate(300)]
SENTENCES = [source for source, _ in PAIRS[:30]]


class Echo(TranslationModel):
    """Copies its source, so the right translation and the right attention are known."""

    def __init__(self, vocab_size, max_length=None):
        super().__init__()
        self.vocab_size, self.max_length, self.shapes = vocab_size, max_length, []
        self.confidence = nn.Parameter(torch.tensor(30.0))

    def encode(self, source, lengths):
        self.shapes.append(source.shape)
        return source, torch.zeros_like(lengths)

    def advance(self, tokens, memory, state, need_weights=False):
        places = (state[:, None] + torch.arange(tokens.shape[1])).clamp(max=memory.shape[1] - 1)
        weights = F.one_hot(places, memory.shape[1]) if need_weights else None
        return F.one_hot(memory.gather(1, places), self.vocab_size), places[:, -1] + 1, weights

    def project(self, features):
        return self.confidence * features


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary.train(PAIRS, size=200)


@pytest.fixture
def echo(vocabulary):
    torch.manual_seed(0)
    return Translator(Echo(len(vocabulary)), vocabulary)


@pytest.mark.parametrize("beam_size", [1, 3])
def test_order_is_kept_and_batches_keep_to_the_budget(echo, beam_size, monkeypatch):
    monkeypatch.setattr(translator, "BATCH_TOKENS", 120 * beam_size)
    assert echo.translate(iter(SENTENCES), beam_size) == SENTENCES
    assert 1 < len(echo.model.shapes) < len(SENTENCES)
    assert max(shape.numel() for shape in echo.model.shapes) <= 120


def test_blank_lines_stay_blank_and_in_place(echo):
    lines = ["", "the cat", " \t", "\u200b", "the\r\ndog\n", "\n"]
    assert echo.translate(lines) == ["", "the cat", "", "", "the dog", ""]
    assert echo.translate([""]) == [""]
    assert echo.translate([]) == []


@pytest.mark.parametrize("unknown", ["🐈", "猫", "\udcff"], ids=["emoji", "han", "undecodable"])
def test_an_unknown_character_costs_nothing_but_itself(echo, unknown):
    (translation,) = echo.translate([f"the {unknown} cat"])
    assert [word for word in translation.split() if word != "⁇"] == ["the", "cat"]


@pytest.mark.parametrize("max_length", [None, 12, 13])
def test_a_long_input_is_translated_whole_in_parts(echo, max_length, caplog, monkeypatch):
    monkeypatch.setattr(translator, "MAX_SOURCE_TOKENS", 40)
    echo.model.max_length, text = max_length, " ".join(SENTENCES)
    assert echo.translate(["a", text, "b"], split=False) == ["a", text, "b"]
    assert max(width for _, width in echo.model.shapes) <= (max_length or 40)
    assert "translated in parts" in caplog.text


def test_parts_end_with_a_sentence_where_one_fits(echo, vocabulary):
    texts = ["the cat sleeps.", "a dog sings near the garden."]
    lengths = [len(vocabulary.encode(text)) for text in texts]
    echo.model.max_length = lengths[1]
    read = []
    echo.model.encode = lambda source, n: read.extend(n.tolist()) or (source, torch.zeros_like(n))
    assert echo.translate([" ".join(texts)]) == [" ".join(texts)]
    assert read == lengths


def test_a_word_longer_than_the_limit_loses_no_letter(echo):
    echo.model.max_length = 5
    assert echo.translate(["tg" * 20])[0].replace(" ", "") == "tg" * 20


@pytest.mark.parametrize("name", ["transformer-learned-pre", "luong-location-global-gru"])
def test_a_model_with_a_position_table_takes_any_length(echo, name):
    echo.model = VARIANTS[name](len(echo.vocabulary), max_seq_length=6)
    assert len(echo.translate([SENTENCES[0] * 2, "a"], beam_size=2)) == 2
    with pytest.raises(AttnbookError, match="covers 6 positions"):
        echo.attention(SENTENCES[0] * 2)


@pytest.mark.parametrize(("beam_size", "penalty"), [(1, 1), (4, 0), (4, 3)])
def test_translate_is_beam_search_on_each_sentence(echo, vocabulary, beam_size, penalty):
    echo.model = VARIANTS["bahdanau-gru"](len(vocabulary), dropout=0.5)
    texts, options = ["the big dog", "a cat"], {"beam_size": beam_size, "length_penalty": penalty}
    for text, translation in zip(texts, echo.translate(texts, **options), strict=True):
        source = torch.tensor([vocabulary.encode(text)])
        lengths = torch.tensor([source.shape[1]])
        (ids,) = beam_search(echo.model, source, lengths, vocabulary, **options)
        assert translation == vocabulary.decode(ids)


@pytest.mark.parametrize(
    ("sentences", "options", "message"),
    [
        ("the cat", {}, "list of sentences"),
        ([None], {}, "NoneType"),
        ([["the", "cat"]], {}, "list"),
        (PAIRS[:1], {}, "tuple"),
        (["the cat"], {"beam_size": 0}, "beam_size"),
        (["the cat"], {"length_penalty": -1}, "length_penalty"),
    ],
)
def test_bad_arguments_are_named(echo, sentences, options, message):
    with pytest.raises(AttnbookError, match=message):
        echo.translate(sentences, **options)


def test_evaluate_scores_each_source_once_against_all_its_references(echo):
    one, two = SENTENCES[:2]
    result = echo.evaluate([(one, "non"), (two, two), (one, one)])
    assert result.sources == result.translations == [one, two]
    assert result.references == [["non", one], [two]]
    assert result.scores.sacrebleu == pytest.approx(100)
    with pytest.raises(AttnbookError, match="0 translations"):
        echo.evaluate([])


def test_unknown_tokens_do_not_match_because_references_are_the_original_text(echo):
    text = "the cat sees the 🐈 and the dog"
    result = echo.evaluate([(text, text)])
    assert result.references == [[text]]
    assert result.scores == metrics.score(result.translations, [text])
    assert result.scores.sacrebleu < 90


def test_row_i_of_a_map_is_the_step_that_wrote_token_i(echo):
    weights, source_tokens, target_tokens = echo.attention(SENTENCES[0])
    assert "".join(source_tokens) == "▁" + SENTENCES[0].replace(" ", "▁") + "</s>"
    assert target_tokens == source_tokens
    assert torch.equal(weights, torch.eye(len(source_tokens)))


@pytest.mark.parametrize("name", VARIANTS)
def test_a_map_holds_the_weights_met_while_decoding(echo, vocabulary, name):
    model = echo.model = VARIANTS[name](len(vocabulary), dropout=0.5)
    if name.startswith("seq2seq"):
        with pytest.raises(AttnbookError, match="Seq2Seq returns no attention"):
            echo.attention("the big dog", "le chien")
        return
    found = echo.attention("the big dog", "le chien")
    assert model.training and not found.weights.requires_grad
    source, target = vocabulary.encode("the big dog"), vocabulary.encode("le chien")
    assert found.weights.shape[-2:] == (len(found.target_tokens), len(found.source_tokens))
    memory, state = model.eval().encode(torch.tensor([source]), torch.tensor([len(source)]))
    for row, previous in enumerate([vocabulary.bos_id, *target[:-1]]):
        _, state, weights = model.advance(torch.tensor([[previous]]), memory, state, True)
        torch.testing.assert_close(found.weights[..., row, :], weights[0, ..., 0, :])


def test_an_input_longer_than_any_in_training_goes_a_sentence_at_a_time(echo, caplog):
    text = "the cat sleeps. " * 10
    echo.info = {"training": {"recipe": {"max_seq_length": 20}}}
    assert echo.translate(["", text], split=False) == ["", text.strip()]
    assert echo.model.shapes == [(10, len(echo.vocabulary.encode("the cat sleeps.")))]
    assert "input 2 has" in caplog.text and "over the model's 20" in caplog.text


def test_a_long_sentence_is_cut_at_a_late_comma_or_else_between_words():
    assert translator.part_length(["▁a", "▁b", "▁c", ",", "▁d", "▁e", "▁f"], room=6) == 4
    assert translator.part_length(["▁a", ",", "▁b", "▁c", "▁d", "▁e", "e"], room=6) == 5


def test_sentences_go_one_by_one_unless_told_not_to_or_scored(echo, caplog):
    text = "the cat sleeps. the dog sings. a cat sings."
    assert echo.translate([text]) == echo.translate([text], split=False) == [text]
    assert echo.evaluate([(text, text)]).translations == [text]
    assert [rows for rows, _ in echo.model.shapes] == [3, 1, 1]
    assert not caplog.text


def test_only_a_model_that_asks_for_it_has_its_input_tidied(echo):
    lines = ["THE CAT SLEEPS.", "The cat sleeps.", "l’arbre"]
    assert echo.translate(lines)[0] != "the cat sleeps."
    echo.info["tidy_input"] = True
    assert echo.translate(lines) == ["the cat sleeps.", "The cat sleeps.", "l'arbre"]
    assert echo.attention(lines[0])[1:] == echo.attention("the cat sleeps.")[1:]


def test_a_translation_cut_by_the_position_table_says_so(echo, vocabulary, caplog):
    echo.model.max_length = 6
    echo.translate(["a", "the cat"])
    assert not caplog.text
    never_ends = torch.arange(len(vocabulary)) != vocabulary.eos_id
    echo.model.project = lambda features: 30.0 * features * never_ends - 99.0 * ~never_ends
    echo.translate(["", "the cat"])
    assert "translation of input 2 is cut at 6 tokens" in caplog.text
