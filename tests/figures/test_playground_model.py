"""The JavaScript translators, held to SentencePiece and PyTorch."""

import copy
import dataclasses
import math
import unicodedata
from importlib.resources import files

import pytest
import tiny
import torch
from in_node import ask, call, call_model, changes
from live_export import files_of, parts_of
from torch.testing import assert_close

import attnbook
from attnbook import AttnbookError, Translator
from attnbook.attention import MultiHeadAttention, soft_lookup
from attnbook.data import Vocabulary, load_corpus
from attnbook.data.pairs import group_references
from attnbook.data.sentences import split_sentences, tidy
from attnbook.figures.playground.recording import Recorder
from attnbook.models import Bahdanau, BahdanauConfig, Seq2Seq, Transformer, bahdanau
from attnbook.models.recurrent import RecurrentConfig

SENTENCES = [
    "My brother wants to buy a red car.",
    "Go!",
    "Why didn’t you say “no” to the 27 zebras?",
    "WHERE IS THE STATION?",
    "The old woman who lives next door has never told us what she keeps in her garden.",
    "I like 🐈🐈 and 猫.",
]
ODD_TEXT = [
    "",
    "  two   spaces\tand\na line ",
    "<s> </s> <unk> <pad> ▁ ▁a",
    "ﬁne café cafe\u0301 ½ № ｆｕｌｌ a\u00a0b a\u200bb co\u00adop",
    "aaaaaaa lllll ....... ssss",
    "Привет, мир 👩‍👩‍👧 مرحبا",
    "ÇA VA? ΟΔΟΣ 12",
    "1234 ’‘“”",
]
# Each step's logits, when the model is made to write `target`.
LOGITS = """({ source, target, changes }) => {
  let [memory, state] = translator.model.encode(source, { changes }), logits;
  return [START, ...target].map((token) => {
    [logits, state] = translator.model.advance(token, memory, state, { changes });
    return [...logits];
  });
}"""
GREEDY = """(sentence) => {
  const { source } = translator.read(sentence);
  const ids = greedySearch(translator.model, source, [], {}).map((step) => step.id);
  return [source, translator.vocabulary.decode(ids)];
}"""


@pytest.fixture(scope="module", params=["transformer", "bahdanau"])
def shipped(request):
    return attnbook.load(request.param, device="cpu")


def random_translator(architecture):
    """No two sizes are equal, and no weight is zero, so that no mix-up can hide."""
    if architecture == "transformer":
        layers = {"num_encoder_layers": 4, "num_decoder_layers": 3}
        model = tiny.transformer(d_model=30, num_heads=5, d_ff=7, **layers)
    else:
        sizes = {"embedding_size": 6, "encoder_size": 5, "decoder_size": 7, "num_units": 3}
        model = Bahdanau(BahdanauConfig(vocab_size=len(tiny.vocabulary()), **sizes))
    torch.manual_seed(0)
    for weight in model.parameters():
        weight.data = (0.4 * torch.randn_like(weight)).half().float()
    return Translator(model.eval(), tiny.vocabulary())


@torch.no_grad()
def logits_of(model, source, target):
    inputs = torch.tensor([[2, *target]])
    return model.eval()(torch.tensor([source]), torch.tensor([len(source)]), inputs)[0]


def assert_same_logits(translator, pairs, oracle=None, **settings):
    changed = {"changes": changes(**settings)} if settings else {}
    inputs = [{"source": source, "target": target, **changed} for source, target in pairs]
    for found, pair in zip(call_model(translator, LOGITS, inputs), pairs, strict=True):
        wanted = logits_of(oracle or translator.model, *pair)
        assert_close(torch.tensor(found), wanted, atol=1e-3, rtol=0)


def own_pairs(translator, sentences):
    targets = translator.translate(sentences, beam_size=1, split=False)
    encode = translator.vocabulary.encode
    return [(encode(a), encode(b)) for a, b in zip(sentences, targets, strict=True)]


def test_the_pieces_are_those_of_sentencepiece():
    translator = attnbook.load("bahdanau", device="cpu")
    # Unicode has grown, and SentencePiece's tables are older than a browser's.
    old = [c for c in map(chr, range(1, 0x10000)) if unicodedata.ucd_3_2_0.category(c) != "Cn"]
    # Left out: Chinese, Korean, private use, and one pair of accents that only NFKC joins to "a".
    characters = [c for c in old if not "\u3400" <= c <= "\uf8ff" and c != "\u0344"]
    texts = [*SENTENCES, *ODD_TEXT, *(f"a{c}b" for c in characters)]
    found = call_model(translator, "(text) => translator.vocabulary.encode(text).ids", texts)
    encode = translator.vocabulary.encode
    assert [ascii(t) for t, ids in zip(texts, found, strict=True) if ids != encode(t)] == []

    lists = found[: len(SENTENCES) + len(ODD_TEXT)]
    decoded = call_model(translator, "(ids) => translator.vocabulary.decode(ids)", lists)
    assert decoded == [translator.vocabulary.decode(ids) for ids in lists]


@pytest.mark.parametrize("tidies", [False, True])
def test_input_is_tidied_only_for_a_model_that_asks(tidies):
    translator = attnbook.load("bahdanau", device="cpu")
    translator.info["tidy_input"] = tidies
    texts = [*SENTENCES, *ODD_TEXT]
    found = call_model(translator, "(text) => translator.read(text).source", texts)
    assert found == [translator.vocabulary.encode(tidy(t) if tidies else t) for t in texts]


def test_logits_and_greedy_translations_are_those_of_pytorch(shipped):
    assert_same_logits(shipped, own_pairs(shipped, SENTENCES))
    found = [text for _, text in call_model(shipped, GREEDY, SENTENCES)]
    assert found == shipped.translate(SENTENCES, beam_size=1, split=False)


@pytest.mark.corpus
def test_a_thousand_test_sentences(shipped):
    sentences = group_references(load_corpus("tatoeba").test)[0][:1000]
    sources, texts = zip(*call_model(shipped, GREEDY, sentences), strict=True)
    assert list(sources) == [shipped.vocabulary.encode(shipped._prepare(s)) for s in sentences]
    wanted = shipped.translate(sentences, beam_size=1, split=False)
    assert sum(a == b for a, b in zip(texts, wanted, strict=True)) >= 990
    assert_same_logits(shipped, own_pairs(shipped, sentences[::50]))


def test_the_beam_finds_what_the_library_does(shipped):
    sentences = SENTENCES[:3]
    beams = ask(shipped, *({"sentence": sentence, "beam": 4} for sentence in sentences))
    finished = [[prefix for prefix in beam if prefix["ended"]] for beam in beams]
    best = [max(own, key=lambda x: x["logProb"] / (5 + len(x["ids"]))) for own in finished]
    assert [prefix["text"] for prefix in best] == shipped.translate(sentences, 4, split=False)


def assert_alike(found, wanted, path=""):
    """Numbers as far as the recording keeps them, and all else exactly."""
    if isinstance(wanted, dict):
        for name in wanted:
            assert_alike(found[name], wanted[name], f"{path}.{name}")
    elif isinstance(wanted, list):
        for one, other in zip(found, wanted, strict=True):
            assert_alike(one, other, path)
    else:
        assert found == pytest.approx(wanted, abs=0.006), path


def test_python_records_what_the_javascript_answers(shipped):
    sentence = "You are very kind."
    trace, beam = ask(shipped, {"sentence": sentence}, {"sentence": sentence, "beam": 3})
    recorder = Recorder(shipped, sentence)
    recorded = recorder.trace()
    for layer in recorded["layers"]:
        assert set(layer["heads"][0]) == {"weights", "scores", "queries", "keys", "values"}
        for head in layer["heads"] if layer["kind"] == "decoder" else []:
            head["scores"] = torch.tensor(head["scores"]).tril().tolist()  # the rest is never made
    assert_alike(trace, recorded)
    assert_alike(beam, recorder.beam(3))


def test_after_a_pick_the_model_carries_on_greedily(shipped):
    (first,) = ask(shipped, {"sentence": SENTENCES[0]})
    picks = [first["ids"][0], first["choices"][1][2]["id"]]
    (steered,) = ask(shipped, {"sentence": SENTENCES[0], "picks": picks})
    logits = logits_of(shipped.model, shipped.vocabulary.encode(SENTENCES[0]), steered["ids"][:-1])
    assert steered["ids"] == [*picks, *logits.argmax(-1).tolist()[2:]] != first["ids"]


PAIRS = [([9, 17, 30, 8, 21, 3], [12, 40, 7, 33, 5, 19, 26, 11])]


@pytest.mark.parametrize("architecture", ["transformer", "bahdanau"])
def test_every_size_comes_from_the_config(architecture):
    translator = random_translator(architecture)
    assert_same_logits(translator, PAIRS)


def without_heads(model):
    model.encoder[3].self_attention.output.weight.data[:, 6:12] = 0
    model.decoder[0].self_attention.output.weight.data[:, :6] = 0
    model.decoder[2].cross_attention.output.weight.data[:, 24:] = 0
    return {"off": ["encoder-4-2", "decoder-1-1", "cross-3-5"]}


def without_scale(model):
    for layer in model.modules():
        if isinstance(layer, MultiHeadAttention):
            layer.query.weight.data *= math.sqrt(model.config.head_size)
    return {"without": ["scale"]}


def without_positions(model):
    plain = Transformer(dataclasses.replace(model.config, positions="none"))
    plain.load_state_dict(model.state_dict())
    model.encoder, model.decoder = plain.encoder, plain.decoder
    return {"without": ["positions"]}


def with_uniform_weights(model):
    for block in model.encoder:
        block.self_attention.query.weight.data.zero_()
    for block in model.decoder:
        block.cross_attention.query.weight.data.zero_()
    return {"uniform": ["encoder", "cross"]}


def band(queries, keys, reach):
    centres = torch.arange(queries).clamp(max=keys - 1)
    return (centres[:, None] - torch.arange(keys)).abs() <= reach


def with_windows(model):
    for name, layer in model.named_modules():
        if isinstance(layer, MultiHeadAttention):

            def narrow(_, args, reach=2 if "cross" in name else 1):
                x, memory, mask, *rest = args
                return x, memory, mask & band(x.shape[1], memory.keys.shape[2], reach), *rest

            layer.register_forward_pre_hook(narrow)
    return {"selfWindow": 1, "crossWindow": 2}


@pytest.mark.parametrize(
    "change", [without_heads, without_scale, without_positions, with_uniform_weights, with_windows]
)
def test_a_broken_transformer_is_pytorchs_broken_in_the_same_way(change):
    translator = random_translator("transformer")
    oracle = copy.deepcopy(translator.model)
    settings = change(oracle)
    assert (
        logits_of(oracle, *PAIRS[0]) - logits_of(translator.model, *PAIRS[0])
    ).abs().max() > 0.01
    assert_same_logits(translator, PAIRS, oracle, **settings)


def test_a_dragged_weight_leaves_the_others_in_proportion(monkeypatch):
    steps = iter(range(100))

    def dragged(scores, values, mask):
        _, weights = soft_lookup(scores, values, mask)
        if next(steps) == 2:
            weights *= 0.3 / (1 - weights[0, 4])
            weights[0, 4] = 0.7
        return weights @ values[0], weights

    monkeypatch.setattr(bahdanau, "soft_lookup", dragged)
    assert_same_logits(random_translator("bahdanau"), PAIRS, drag=[2, 4, 0.7])


def test_sentences_are_parted_as_the_library_parts_them():
    lines = [
        "I am tired. My sister has a cat! Do we leave?",
        "Mr. Brown met Dr. Green. Mrs. Gray met Ms. Lee and Prof. Ito. Go.",
        "MR. BROWN IS HERE. mr. gray is not. good",
        'It costs 3.50 euros, e.g. here. "Stop!" she said. He came at 5 P.M. today.',
        "No, I can't. Can you?",
        "I live at No. 10 in this street. She said no. It is on Jan. 5 this year.",
        "I like cats, dogs, etc. and birds. I like cats, etc. They are nice.",
        "We met at 5 p.m. Then we ate.",
    ]
    program = (files("attnbook.figures.playground") / "page/text.js").read_text(encoding="utf-8")
    wanted = [[part.strip() for part in split_sentences(line, "en")] for line in lines]
    assert call(program, "splitSentences", lines) == wanted


def test_a_model_is_under_eight_megabytes(shipped):
    assert sum(len(text.encode()) for text in files_of("model", shipped).values()) < 8e6


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: tiny.transformer(norm="post"), "norm='post'"),
        (lambda: tiny.transformer(positions="alibi"), "positions='alibi'"),
        (lambda: tiny.transformer(tie_embeddings=False), "tie_embeddings=False"),
        (lambda: Bahdanau(BahdanauConfig(vocab_size=9, cell="lstm")), "cell='lstm'"),
        (lambda: Bahdanau(BahdanauConfig(vocab_size=9, normalize=True)), "normalize=True"),
        (lambda: Seq2Seq(RecurrentConfig(vocab_size=9)), "no Seq2Seq"),
        (tiny.transformer, "half=True"),
    ],
)
def test_what_the_javascript_lacks_is_not_exported(build, message):
    with pytest.raises(AttnbookError, match=message):
        parts_of(Translator(build(), tiny.vocabulary()))


def test_a_vocabulary_with_pieces_kept_as_written_is_not_exported():
    vocabulary = Vocabulary.train([("ten² cats", "dix² chats")], 30)
    with pytest.raises(AttnbookError, match="kept as written"):
        parts_of(Translator(tiny.transformer(), vocabulary))
