import gzip
import json
import math
import random
import signal

import pytest
import torch
import torch.nn.functional as F

import attnbook
from attnbook.cli import main
from attnbook.commands import language_model
from attnbook.data import load_text
from attnbook.data.windows import Windows

SMALL = "--arch lm --d-model 32 --num-heads 2 --d-ff 32 --num-layers 1 --max-seq-length 16"
LINE = "Un  café,\tplease\u00a0!\r\n\n"


def train(text, out, flags="--steps 60 --learning-rate 0.02"):
    flags = f"{SMALL} --batch-size 8 {flags}".split()
    return main(["train", *flags, "--data", str(text), "--out", str(out)])


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "my lines.txt"
    path.write_bytes(LINE.encode() * 60)
    return path


@pytest.fixture(scope="module")
def model(text):
    assert train(text, text.parent / "model") == 0
    return str(text.parent / "model")


def test_it_writes_what_it_learned_with_its_spaces_and_line_breaks(model, capsys):
    assert main(["generate", "--model", model, "--temperature=0", "--max-tokens=70", "Un "]) == 0
    assert capsys.readouterr().out == (LINE * 4)[3:73] + "\n"


def test_a_seed_fixes_the_text(model, capsys):
    def written(*seed):
        main(["generate", "--model", model, "--temperature=9", "--max-tokens=40", *seed, "Un"])
        return capsys.readouterr().out

    assert written("--seed=1") == written("--seed=1") != written("--seed=2")
    assert written() != written()


def test_the_loss_is_over_every_token_but_the_first(model, text, capsys, tmp_path):
    command = ["evaluate", "--model", model, "--data", str(text), "--json", "--out", str(tmp_path)]
    assert main(command) == 0
    scores, generator = json.loads(capsys.readouterr().out), attnbook.load_generator(model)
    ids = torch.tensor(generator.tokeniser.encode(LINE * 6))
    logits = torch.cat([generator.model(window[None])[0] for window in ids[:-1].split(16)])
    assert (scores["split"], scores["tokens"]) == ("valid", len(ids) - 1)
    assert scores["loss"] == pytest.approx(F.cross_entropy(logits, ids[1:]).item(), abs=1e-5)
    assert scores["perplexity"] == pytest.approx(math.exp(scores["loss"]))
    assert json.loads((tmp_path / "scores.json").read_text("utf-8")) == scores
    assert main(command) == 1


def test_an_interrupted_run_resumes_to_the_same_weights(text, tmp_path, monkeypatch, capsys):
    flags, real = "--steps 30 --dropout 0.1 --num-kv-heads 1", language_model.train_language_model
    assert train(text, tmp_path / "whole", flags) == 0

    def press_ctrl_c(report):
        if report.step == 10:
            signal.raise_signal(signal.SIGINT)

    def interrupted(*inputs, callbacks, **options):
        return real(*inputs, callbacks=[press_ctrl_c], **options)

    with monkeypatch.context() as patch:
        patch.setattr(language_model, "train_language_model", interrupted)
        assert train(text, tmp_path / "parts", flags) == 130
    resume = ["train", "--resume", "--out", str(tmp_path / "parts")]
    assert main([*resume, "--data", "pocket"]) == main([*resume, "--arch", "luong"]) == 1
    assert main(resume) == 0
    assert "resuming at step 0" not in capsys.readouterr().err
    whole, parts = (tmp_path / name / "model.safetensors" for name in ("whole", "parts"))
    assert whole.read_bytes() == parts.read_bytes()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("generate --model MODEL " + "U" * 17, "17 tokens, and the model's context is 16"),
        ("generate --model MODEL Z", "cannot read 'Z'"),
        ("generate --model MODEL --max-tokens 0 U", "max_tokens"),
        ("generate --model MODEL --seed -1 U", "seed"),
        ("generate --model nowhere U", "not a folder"),
        ("translate --model MODEL Un", "holds a language model"),
        ("evaluate --model MODEL --data TEXT --split test", "has no test split"),
        ("evaluate --model MODEL --data TEXT --beam-size 2", "--beam-size"),
        ("train --out OUT --arch lm --data multi30k", "pairs of sentences"),
        ("train --out OUT --arch lm --data TEXT TEXT", "one text file"),
        ("train --out OUT --arch lm --data TEXT --source en", "--source does not apply"),
        ("train --out OUT --arch lm --data TEXT --norm post", "--norm does not apply"),
        ("train --out OUT --arch lm --data TEXT --vocab-size 9", "--vocab-size does not apply"),
        ("train --out OUT --arch lm --data TEXT --batch-tokens 9", "less than one window"),
        ("train --out OUT --arch lm --data TEXT --preset base", "is for a translator"),
        ("train --out OUT --arch luong --data pocket --preset shakespeare-small", "--arch lm"),
        ("train --out OUT --data pocket --num-kv-heads 1", "--num-kv-heads does not apply"),
        ("train --out OUT --data shakespeare", "give --arch lm"),
    ],
)
def test_a_mistake_gets_one_line(model, text, tmp_path, capsys, command, message):
    names = {"MODEL": model, "TEXT": str(text), "OUT": str(tmp_path)}
    assert main([names.get(word, word) for word in command.split()]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]


def test_an_empty_prompt_is_refused(model):
    with pytest.raises(attnbook.AttnbookError, match="empty"):
        attnbook.load_generator(model).generate("")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has no text"),
        (b" \n" * 50, "has no text"),
        (b"Too short.", "fewer than 20"),
        (random.Random(0).randbytes(5000), "not UTF-8|not text"),
        (b"\x7fELF" + bytes(500), "not text"),
        (b"Some words. " * 9000 + b"\0", "not text"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_text_is_refused(tmp_path, content, message):
    (tmp_path / "file.txt").write_bytes(content)
    with pytest.raises(attnbook.AttnbookError, match=message):
        load_text(tmp_path / "file.txt")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_comes_back_whole(tmp_path, encoding, pack):
    (tmp_path / "file.txt").write_bytes(pack((LINE * 10).encode(encoding)))
    corpus = load_text(tmp_path / "file.txt")
    assert (corpus.train, corpus.valid) == (LINE * 9, LINE)


def test_each_epoch_cuts_the_text_elsewhere():
    windows = Windows(range(1000), 10, shifting=True)
    plans = [windows.plan(70, seed=(0, epoch)) for epoch in range(5)]
    assert {len(plan) for plan in plans} == {15}
    assert len({max(max(rows) for rows in plan) for plan in plans}) > 1
    for rows in plans[0]:
        batch = windows.batch(rows)
        for read, labels, length in zip(*batch[2:], strict=True):
            assert labels[:length].equal(read[:length] + 1)


@pytest.mark.corpus
def test_shakespeare_has_the_split_of_nanogpt():
    corpus = load_text("shakespeare")
    assert (len(corpus.train), len(corpus.valid)) == (1_003_854, 111_540)
