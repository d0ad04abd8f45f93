"""`corpus`, `train` and `evaluate` on a user's files."""

import csv
import json
from pathlib import Path

import pytest
import sacrebleu

import attnbook
from attnbook.cli import main
from attnbook.commands import new_model
from attnbook.data import load_corpus, pocket

SMALL = "--d-model 16 --num-heads 2 --d-ff 16 --num-layers 1 --batch-size 4 --steps 2"
PAIRS = [(pair.source, pair.target) for pair in pocket.generate(50, max_clauses=1)]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, rows):
    Path(name).write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")


def run(command):
    return main(command.split())


def scored(flags, model="run"):
    """The (source, reference) pairs that `evaluate` scored."""
    assert run(f"evaluate --model {model} --beam-size 1 --out scores --overwrite {flags}") == 0
    with Path("scores/translations.tsv").open(encoding="utf-8", newline="") as file:
        return [(row["source"], row["reference"]) for row in csv.DictReader(file, delimiter="\t")]


def test_corpus_reports_and_prints_pairs_in_the_files_order(capsys):
    write("my.tsv", [("en", "fr"), *PAIRS[:2], ("Alone.", ""), ("Again.", ""), *PAIRS[2:]])
    assert run("corpus my.tsv") == 0
    report = capsys.readouterr().out
    assert report.splitlines() == [
        "my.tsv: 50 pair(s); tab-separated, utf-8; "
        "source is column 1 (en), target is column 2 (fr)",
        f"  first pair, line 2: {PAIRS[0][0]} → {PAIRS[0][1]}",
        "  dropped 1 (header): line 1",
        "  dropped 2 (no target): lines 4-5",
        "<my.tsv en→fr: 44 training, 3 validation and 3 test pairs>",
    ]
    assert run("corpus my.tsv --pairs") == 0
    assert capsys.readouterr() == ("".join(f"{s}\t{t}\n" for s, t in PAIRS), report)
    assert run("corpus absent.tsv") == 1
    assert capsys.readouterr().err.startswith("attnbook: error: cannot find absent.tsv")


def test_fifty_pairs_train_and_are_scored_on_the_same_split_and_direction(capsys):
    write("my.tsv", PAIRS)
    assert run(f"train --data my.tsv --source 2 --target 1 --out run {SMALL}") == 0
    corpus = load_corpus("my.tsv", source=2)
    assert {pair[::-1] for pair in corpus.test} < set(PAIRS)
    write("copy.tsv", PAIRS)
    assert scored("--data my.tsv") == scored("--data copy.tsv") == corpus.test
    assert scored("--data my.tsv --split valid") == corpus.valid
    assert "held out" not in capsys.readouterr().err

    write("my.tsv", PAIRS[:9])
    assert scored("--data my.tsv") != corpus.test
    assert "not one that this model's training held out" in capsys.readouterr().err
    assert run("train --resume --out run") == 1
    assert "began with other sentences" in capsys.readouterr().err


def test_a_run_remembers_its_files_from_any_folder_and_after_a_move(tmp_path, monkeypatch):
    Path("old").mkdir()
    for column, name in enumerate(["old/a.txt", "old/b.txt"]):
        write(name, [["A title"], *([pair[column]] for pair in PAIRS[5:])])
    write("held.tsv", [["A title"], *PAIRS[:5]])
    flags = f"--data old/a.txt old/b.txt --test held.tsv --skip-lines 1 {SMALL} --steps 12"
    assert run(f"train {flags} --out whole") == 0

    def stop(report):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        real = new_model.train
        patch.setattr(new_model, "train", lambda *a, **k: real(*a, **k | {"callbacks": [stop]}))
        assert run(f"train {flags} --out run") == 130
    monkeypatch.chdir("run")
    assert run("train --resume --out .") == 0
    monkeypatch.chdir(tmp_path)
    assert (
        Path("run/model.safetensors").read_bytes() == Path("whole/model.safetensors").read_bytes()
    )

    Path("old").rename("new")
    assert run("train --resume --out run --data new/a.txt new/b.txt") == 0
    assert scored("--data new/a.txt new/b.txt") == PAIRS[:5]


def test_a_shipped_model_is_scored_on_a_file_in_its_own_direction(capsys):
    write("plain.tsv", PAIRS[:4])
    write("turned.tsv", [("French", "English"), *(pair[::-1] for pair in PAIRS[:4])])
    for name in ("plain.tsv", "turned.tsv"):
        assert sorted(scored(f"--data {name} --split all", "transformer")) == sorted(PAIRS[:4])
    write("other.tsv", [("de", "es"), *PAIRS[:4]])
    assert run("evaluate --data other.tsv") == 1
    assert "no column named en" in capsys.readouterr().err


def test_markup_is_not_scored_as_text(capsys):
    for side, name in enumerate(["news.en.sgm", "news.fr.sgm"]):
        write(name, [["<srcset>"], *([f"<seg>{pair[side]}</seg>"] for pair in PAIRS)])
    assert run("evaluate --data news.en.sgm news.fr.sgm --split all") == 1
    assert "SGM" in capsys.readouterr().err


def test_two_pairs_train_with_nothing_held_out(capsys):
    write("my.tsv", PAIRS[:2])
    assert run(f"train --data my.tsv --out run {SMALL}") == 0
    assert "no validation pairs" in capsys.readouterr().out
    assert run("evaluate --model run --data my.tsv") == 1
    assert "use --split all" in capsys.readouterr().err


def chinese(number):
    """Twenty characters of its own, so that 250 sentences have more than 4,000."""
    own = "".join(chr(0x4E00 + 20 * number + i) for i in range(20))
    return f"{own[:9]}，{own[9:]}！"


@pytest.mark.parametrize(
    ("sentence", "count", "tokeniser"),
    [
        (chinese, 250, "zh"),
        (lambda number: f"هل تعد إلى {number}، يا صديقي؟", 50, "intl"),
        (lambda number: f"من {number} کتاب\u200cها را می\u200cخرم.", 50, "intl"),
    ],
)
def test_other_scripts_train_and_are_scored_with_their_tokeniser(
    capsys, sentence, count, tokeniser
):
    write("my.tsv", [(f"Count to {n}.", sentence(n)) for n in range(count)])
    assert run(f"train --data my.tsv --out run {SMALL}") == 0
    vocabulary, (_, target) = attnbook.load("run").vocabulary, load_corpus("my.tsv").train[0]
    assert vocabulary.decode(vocabulary.encode(target)) == target
    assert run("train --resume --out run") == 0

    references = [reference for _, reference in scored("--data my.tsv")]
    assert f"tok:{tokeniser}|" in capsys.readouterr().out
    sources = [source for source, _ in load_corpus("my.tsv").test]
    translations = attnbook.load("run").translate(sources, beam_size=1)
    expected = sacrebleu.corpus_bleu(translations, [references], tokenize=tokeniser).score
    assert json.loads(Path("scores/scores.json").read_bytes())["sacrebleu"] == expected
