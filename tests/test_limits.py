"""A size that cannot work is refused by name, before its memory is asked for."""

import json
import subprocess
import sys

import pytest
import tiny
from variants import VARIANTS

import attnbook
from attnbook import AttnbookError, Translator
from attnbook.commands import new_model
from attnbook.models import ARCHITECTURES, TransformerConfig, sizes
from attnbook.training import Recipe, loop, train

TRAIN = "train --data pocket --steps 1 --out {out} "
REFUSALS = {
    TRAIN + "--d-model 100000": "d_model 100,000",
    TRAIN + "--d-ff 1000000000": "d_ff 1,000,000,000",
    TRAIN + "--num-layers 1000000 --d-model 8 --d-ff 1": "layers 1,000,000",
    TRAIN + "--vocab-size 1000000000": "vocab_size 1,000,000,000",
    TRAIN + "--positions learned --max-seq-length 1000000000": "max_seq_length 1,000,000,000",
    TRAIN + "--arch luong --score location --max-seq-length 1000000000": "max_seq_length 1,000",
    TRAIN + "--arch luong --window local-p --window-radius 1000000000": "window_radius 1,000",
    TRAIN + "--arch bahdanau --num-units 1000000000": "num_units 1,000,000,000",
    TRAIN + "--arch seq2seq --encoder-size 100000": "encoder_size 100,000",
    TRAIN + "--arch seq2seq --decoder-size 100000": "decoder_size 100,000",
    TRAIN + "--arch seq2seq --embedding-size 10000000": "embedding_size 10,000,000",
    TRAIN + "--batch-tokens 1000000000": "batch_tokens 1,000,000,000",
    "translate --beam-size 1000000 Hello.": "beam_size 1,000,000",
    TRAIN + "--d-ff 1000000 --device cpu": "error:",  # within the limits, and over the cap
}
UNDER_A_CAP = """
import resource, sys
import psutil
import attnbook.commands.train, attnbook.cli
cap = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
for command in sys.argv[1:]:
    print("status", attnbook.cli.main(command.split()), file=sys.stderr)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_absurd_sizes_get_one_line_under_a_cap_on_memory_and_time(tmp_path):
    commands = [command.format(out="run") for command in REFUSALS]
    done = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *commands], cwd=tmp_path, capture_output=True, text=True
    )
    *answers, rest = done.stderr.split("status 1\n")
    assert not rest
    for answer, name in zip(answers, REFUSALS.values(), strict=True):
        assert answer.splitlines()[-1].startswith("attnbook: error:") and name in answer


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("d_model", 100_000),
        ("d_model", 4000),
        ("max_seq_length", 10**9),
        ("num_decoder_layers", 900),
    ],
)
def test_an_edited_config_is_refused_before_anything_is_built(tmp_path, monkeypatch, name, size):
    Translator(tiny.transformer(positions="learned"), tiny.vocabulary()).save(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text(encoding="utf-8"))
    config["model"][name] = size
    (tmp_path / "config.json").write_text(json.dumps(config), encoding="utf-8")
    monkeypatch.setitem(ARCHITECTURES, "transformer", (pytest.fail, TransformerConfig))
    with pytest.raises(AttnbookError, match=f"{name} {size:,}"):
        attnbook.load(tmp_path)


def test_a_length_that_sizes_no_table_is_free(tmp_path):
    Translator(tiny.transformer(max_seq_length=10**9), tiny.vocabulary()).save(tmp_path)
    assert attnbook.load(tmp_path).model.config.max_seq_length == 10**9


@pytest.mark.parametrize("name", VARIANTS)
def test_the_estimate_is_near_the_count(name):
    model = VARIANTS[name](11)
    count = sum(weight.numel() for weight in model.parameters())
    assert 0.5 < sizes.estimate(model.config) / count < 1.2


def test_a_model_that_the_machine_cannot_train_is_refused(monkeypatch):
    monkeypatch.setattr(new_model, "memory_of", lambda device: 8e9)
    new_model.require_room_to_train(TransformerConfig(vocab_size=4000, d_model=2048), "cpu")
    with pytest.raises(AttnbookError, match="d_model 6,000 .* 13 GB .* has 8"):
        new_model.require_room_to_train(TransformerConfig(vocab_size=4000, d_model=6000), "cpu")


def test_it_is_the_batch_that_is_limited_and_not_the_budget(monkeypatch):
    recipe = Recipe(steps=1, batch_size=10**9)
    train(tiny.transformer(), tiny.corpus(), tiny.vocabulary(), recipe)
    monkeypatch.setattr(loop, "MAX_BATCH_TOKENS", 500)
    with pytest.raises(AttnbookError, match="batch_size 1,000,000,000"):
        train(tiny.transformer(), tiny.corpus(), tiny.vocabulary(), recipe)
