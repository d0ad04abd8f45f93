"""Another program, given the shipped weights, writes the same translations."""

import attnbook
from attnbook.data import pocket
from experiments.benchmarks.ctranslate2_peer import Peer


def test_greedy_translations_agree(tmp_path):
    translator = attnbook.load("transformer", device="cpu")
    sentences = [pair.source for pair in pocket.generate(100, max_clauses=1)]
    expected = Peer(translator, tmp_path).translate(sentences, beam_size=1)
    assert translator.translate(sentences, beam_size=1) == expected
