"""`kill -9` runs no clean-up, so each test looks at copies of the folder as it was in passing."""

import os
import shutil
from pathlib import Path

import pytest
import tiny

import attnbook
from attnbook import Translator
from attnbook.data import Vocabulary
from attnbook.disk import discard
from attnbook.training import Recipe, train


def snapshots(folder, monkeypatch, action):
    """The folder just before each renaming that `action` makes in it, and at the end."""
    copies, rename = [], Path.replace

    def copy():
        copies.append(shutil.copytree(folder, folder.with_name(f"{folder.name}-{len(copies)}")))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda *paths: copy() or rename(*paths))
        action()
    copy()
    return copies


def run(folder, seed, **options):
    vocabulary = Vocabulary.train(tiny.corpus().train, 100 + seed)
    model = tiny.transformer(seed, vocab_size=len(vocabulary))
    recipe = Recipe(steps=11, batch_size=2)
    train(model, tiny.corpus(), vocabulary, recipe, out=folder, checkpoint_seconds=0, **options)
    return model


def names(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")}


def test_an_overwriting_run_always_leaves_one_whole_model_and_resumes_tidily(tmp_path, monkeypatch):
    folder, models = tmp_path / "run", []
    models.append(run(folder, seed=0))
    copies = snapshots(folder, monkeypatch, lambda: models.append(run(folder, 1, overwrite=True)))
    seeds = [len(attnbook.load(copy).vocabulary) - 100 for copy in copies]
    assert seeds == sorted(seeds) and set(seeds) == {0, 1}
    assert any(name.endswith("safetensors.partial") for copy in copies for name in names(copy))
    for copy, seed in zip(copies, seeds, strict=True):
        assert tiny.same_weights(attnbook.load(copy).model, models[seed])
    for copy in copies[2:]:  # the new run is on record
        assert tiny.same_weights(run(copy, 1, resume=True), models[1])
        assert names(copy) == names(folder)


def test_a_save_that_is_killed_after_another_was_loses_nothing_either(tmp_path, monkeypatch):
    models = [tiny.transformer(seed) for seed in range(3)]

    def save(folder, number):
        return lambda: Translator(models[number], tiny.vocabulary()).save(folder, overwrite=True)

    save(tmp_path / "model", 0)()
    for once in snapshots(tmp_path / "model", monkeypatch, save(tmp_path / "model", 1)):
        allowed = attnbook.load(once).model, models[2]
        for twice in snapshots(once, monkeypatch, save(once, 2)):
            assert any(tiny.same_weights(attnbook.load(twice).model, m) for m in allowed)
        assert names(once) == names(tmp_path / "model")


def test_a_checkpoint_reaches_the_trash_empty(tmp_path, monkeypatch):
    sizes, unlink = [], Path.unlink

    def to_trash(path):
        sizes.append(path.stat().st_size)
        unlink(path)

    monkeypatch.setattr(Path, "unlink", to_trash)
    options = {"out": tmp_path, "checkpoint_seconds": 0, "overwrite": True}
    for _ in range(2):
        train(
            tiny.transformer(),
            tiny.corpus(),
            tiny.vocabulary(),
            Recipe(steps=31, batch_size=1),
            **options,
        )
    assert len(sizes) > 4 and not any(sizes)


@pytest.mark.skipif(os.name == "nt", reason="links need privileges")
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_linked_backup_is_not_emptied(tmp_path, link):
    (tmp_path / "backup").write_bytes(b"weights")
    link(tmp_path / "backup", tmp_path / "checkpoint")
    discard(tmp_path / "checkpoint")
    assert names(tmp_path) == {"backup"} and (tmp_path / "backup").read_bytes() == b"weights"
