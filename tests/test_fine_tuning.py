import json
import shutil

import pytest
import tiny

import attnbook
from attnbook import Translator
from attnbook.cli import main
from attnbook.data import Corpus, pocket
from attnbook.training import trainer, validation_loss

PAIRS = [(pair.source, pair.target) for pair in pocket.generate(84, max_clauses=1)]


def test_the_default_learns_the_new_pairs_and_keeps_the_old(tmp_path, caplog):
    translator = attnbook.load("transformer", device="cpu")
    everyday = ["She bought a red car.", "I am very tired.", "Where is the station?"]
    known = list(zip(everyday, translator.translate(everyday), strict=True))
    corpus = Corpus(name="mine", train=PAIRS[:64], valid=PAIRS[64:])
    loss = validation_loss(translator.model, corpus.valid, translator.vocabulary)
    before = translator.evaluate(corpus.valid).scores

    tuned = attnbook.fine_tune(translator, corpus, out=tmp_path)
    reopened = attnbook.load(tmp_path)
    assert (tuned.before, tuned.after) == (before, reopened.evaluate(corpus.valid).scores)
    assert tuned.history.last.valid_loss < loss - 0.02
    assert validation_loss(reopened.model, known, reopened.vocabulary) < 0.5
    assert reopened.info == translator.info and "tatoeba.org" in reopened.info["credit"]
    start = reopened.info["training"]["from"]
    assert (start["model"], start["training"]["corpus"]) == ("transformer", "tatoeba")
    assert not caplog.text


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Translator(tiny.transformer(), tiny.vocabulary()).save("base")
    rows = ["fr\ten", *(f"{french}\t{english}" for english, french in PAIRS), "Жук.\tA beetle."]
    (tmp_path / "pairs.tsv").write_text("\n".join(rows), encoding="utf-8")
    return lambda flags: main(["train", *flags.split()])


def test_the_command_reads_in_the_models_direction_and_says_what_happened(
    command, capsys, tmp_path
):
    assert command("--from base --data pairs.tsv --out tuned --learning-rate 0.001") == 0
    output = capsys.readouterr()
    assert "before and" in output.out and "Ж" in output.err
    tuned = attnbook.load("tuned")
    assert (tuned.source_language, tuned.target_language) == ("en", "fr")
    assert tuned.vocabulary.model == tiny.vocabulary().model
    recipe = tuned.info["training"]["recipe"]
    assert (recipe["optimizer"], recipe["learning_rate"]) == ("adam", 0.001)
    assert tuned.info["training"]["from"]["model"] == str((tmp_path / "base").resolve())


def test_pairs_in_another_direction_get_a_warning(command, capsys):
    assert command("--from base --data pairs.tsv --source fr --out tuned --steps 1") == 0
    assert "translates en to fr, and these pairs are fr to en" in capsys.readouterr().err
    assert attnbook.load("tuned").target_language == "en"


def test_it_resumes_from_the_same_start_and_no_other(command, capsys, monkeypatch, tmp_path):
    flags = "--from base --data pairs.tsv --steps 20 --batch-size 2 --checkpoint-seconds 0"
    assert command(f"{flags} --out whole") == 0
    with monkeypatch.context() as patch:
        patch.setattr(trainer, "model_info", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            command(f"{flags} --out broken")
    shutil.copytree("broken", "moved")
    assert command("--resume --out broken") == 0
    (tmp_path / "base").rename("elsewhere")
    Translator(tiny.transformer(seed=1), tiny.vocabulary()).save("base")
    assert command("--resume --out moved") == 1
    assert "other starting weights" in capsys.readouterr().err
    assert command("--resume --from elsewhere --out moved") == 0
    for name in ("broken", "moved"):
        assert tiny.same_weights(attnbook.load(name).model, attnbook.load("whole").model)
    assert json.loads((tmp_path / "moved/run.json").read_text("utf-8"))["finished"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--from absent", "neither a folder"),
        ("--from base --d-model 32", "--d-model does not apply"),
        ("--from base --vocab-size 99", "--vocab-size does not apply"),
        ("--from base --preset base", "--preset does not apply"),
        ("--from base --out base", "already holds a model"),
    ],
)
def test_mistakes_get_one_line(command, capsys, flags, message):
    assert command(f"--data pairs.tsv --out tuned {flags}") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
