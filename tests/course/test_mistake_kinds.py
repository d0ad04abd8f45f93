"""Mistakes that are about the notebook and not the numbers, as a learner meets them."""

import ast
import linecache
import re
from pathlib import Path

import lab_files
import pytest
import torch
from generate_labs import without_solutions

from attnbook.course.answers import reference_source
from attnbook.course.checking.errors import explain
from attnbook.course.exercises import LABS
from attnbook.grading.definitions import Definitions
from attnbook.grading.worker import mark

SOLUTIONS = Path(__file__).parents[2] / "solutions"
LAB2, LAB5, LAB7, LAB9 = "02-bahdanau", "05-self-attention", "07-transformer", "09-real-weights"


class Notebook:
    """A solved lab's imports and definitions, to which a test adds cells."""

    def __init__(self, lab, capsys):
        self.lab, self.capsys, self.cells, self.names = lab, capsys, [], {"__name__": "notebook"}
        for source in lab_files.code_cells(SOLUTIONS / f"{lab}.ipynb"):
            kinds = {type(node) for node in ast.parse(source).body}
            if source.startswith("import") or kinds <= {ast.ClassDef, ast.FunctionDef}:
                self.run(source)

    def run(self, source):
        """Returns what the cell prints, as one line."""
        file = f"<cell {len(self.cells)}>"
        linecache.cache[file] = (len(source), None, source.splitlines(True), file)
        self.cells.append(source)
        exec(compile(source, file, "exec"), self.names)
        return " ".join(self.capsys.readouterr().out.split())

    def check(self, exercise_id, right="", wrong=""):
        if right:
            source = reference_source(self.lab, exercise_id)
            assert right in source
            self.run(source.replace(right, wrong))
        return self.run(f'lab.check("{exercise_id}")')

    def mark(self, exercise_id):
        (exercise,) = (exercise for exercise in LABS[self.lab] if exercise.id == exercise_id)
        return mark(exercise, Definitions(self.lab, self.cells), ())

    def stub(self, exercise_id):
        (source,) = (cell for cell in self.cells if f"# exercise: {exercise_id}\n" in cell)
        return without_solutions(source)


@pytest.fixture
def notebook(lab, capsys):
    return Notebook(lab, capsys)


@pytest.mark.parametrize(
    ("lab", "name", "cell", "words"),
    [
        (
            LAB2,
            "masked-softmax",
            "from attnbook.attention import masked_softmax as theirs\n"
            "def masked_softmax(scores, mask):\n    return theirs(scores, mask)",
            "uses the library's `masked_softmax`",
        ),
        (
            LAB5,
            "causal-mask",
            "import attnbook.attention, functools\n"
            "causal_mask = functools.partial(attnbook.attention.causal_mask)",
            "uses the library's `causal_mask`",
        ),
        (LAB7, "layer-norm", "LayerNorm = nn.LayerNorm", "you call PyTorch's layer norm"),
        (
            LAB7,
            "label-smoothing",
            "from torch.nn.functional import cross_entropy as loss\n"
            "def smoothed_loss(logits, labels, mask, smoothing):\n"
            "    return loss(logits[mask], labels[mask], label_smoothing=smoothing)",
            "you call PyTorch's cross-entropy",
        ),
    ],
)
def test_the_check_and_the_grade_refuse_a_shortcut_alike(notebook, name, cell, words):
    notebook.run(cell)
    output, graded = notebook.check(name), notebook.mark(name)
    assert "✓" not in output and words in output
    assert graded.status != "passed" and words in graded.reason


@pytest.mark.parametrize("lab", ["01-seq2seq"])
def test_what_no_text_forbids_still_passes(notebook):
    ready_made = "nn.functional.cross_entropy(logits[mask], labels[mask])"
    assert "passed" in notebook.check(
        "masked-loss", "(losses * mask).sum() / mask.sum()", ready_made
    )


@pytest.mark.parametrize(
    ("lab", "name", "right", "wrong"),
    [
        (LAB7, "encoder-block", "(normed, normed, mask)", "(normed, normed, mask[:, 0, 0])"),
        (LAB7, "encoder-block", "(normed, normed, mask)", "(normed, normed, None)"),
        (LAB7, "encoder-block", "self.feed_norm(x)", "self.feed_norm(x.mT)"),
        (LAB7, "decoder-block", "causal_mask(steps, steps, x.device)", "source_mask"),
        (LAB7, "decoder-block", "causal_mask(steps, steps, x.device)", "causal_mask(steps, steps)"),
        (LAB7, "translator", "self.embed(source)", "self.embed(source.float())"),
        (LAB7, "translator", "block(x, mask)", "block(x, lengths)"),
        (LAB2, "decoder-step", "readout(state, context, word)", "readout(word, word, word)"),
        (LAB9, "t5-encoder-block", "feed_forward(self.feed_norm(x))", "feed_forward(x.mT)"),
        ("04-d2l", "sample", ".sample(fitting, count)", ".sample(set(fitting), count)"),
    ],
)  # fmt: skip
def test_an_error_cites_the_learners_line(notebook, name, right, wrong):
    (cited,) = re.findall(
        r", at: (.*?)(?: It failed| Inputs| Stuck)", notebook.check(name, right, wrong)
    )
    assert wrong in cited


@pytest.mark.parametrize("lab", [LAB7])
@pytest.mark.parametrize(
    "cell",
    [
        "class FeedForward(nn.Sequential):\n    def __init__(self, width, hidden):\n"
        "        super().__init__(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))",
        "class FeedForward(nn.Module):\n    def __init__(self, d, h):\n        super().__init__()\n"
        "        self.net = nn.Sequential(nn.Linear(d, h), nn.ReLU(), nn.Linear(h, d))\n"
        "    def forward(self, x):\n        return self.net(x)",
    ],
)
def test_a_sequential_feed_forward_network_passes_alone_and_in_a_block(notebook, cell):
    notebook.run(cell)
    assert "passed" in notebook.check("feed-forward")
    assert "passed" in notebook.check("encoder-block")


@pytest.mark.parametrize("lab", [LAB5])
def test_a_renamed_layer_gets_the_names_to_keep(notebook):
    output = notebook.check("multi-head", "self.query", "self.w_q")
    assert "self.num_heads, self.query, self.key, self.value, self.output." in output
    assert "AttributeError" not in output


@pytest.mark.parametrize("lab", [LAB2])
@pytest.mark.parametrize(
    "start",
    [
        "nn.init.zeros_(self.vector.weight)",
        "self.vector.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(1, num_units)))",
    ],
)
def test_a_start_that_can_learn_passes(notebook, start):
    assert "passed" in notebook.check("additive-score", "# v", f"\n        {start}")


@pytest.mark.parametrize("lab", [LAB2])
def test_a_raise_that_is_left_in_gets_the_next_step(notebook):
    notebook.run(notebook.stub("additive-score"))
    assert "In `AdditiveScore.__init__`, write your code" in notebook.check("additive-score")
    for right, wrong in [
        ("# v", "\n        raise NotImplementedError"),
        ("hidden = ", "raise NotImplementedError\n        hidden = "),
    ]:
        output = notebook.check("additive-score", right, wrong)
        assert "not done yet" in output and "has your code" in output
    assert "no method `advance`" in notebook.run(
        reference_source(LAB2, "additive-score")
        + reference_source(LAB2, "translator").replace("def advance", "def advanse")
        + "lab.check('translator')"
    )


@pytest.mark.parametrize("lab", [LAB5])
def test_a_rebound_constant_is_named_and_costs_no_point(notebook):
    notebook.run("AXIS = 2")
    assert "passed" in notebook.check("join-heads", "flatten(2)", "flatten(AXIS)")
    notebook.run("AXIS = 1")
    assert "`AXIS` has changed" in notebook.check("join-heads")
    assert "(join-heads): passed. It passed when" in notebook.run("lab.summary()")
    assert notebook.mark("join-heads").status == "passed"

    notebook.check("join-heads", "flatten(2)", "flatten(AXIS) + 1")
    assert 'Next: lab.check("join-heads")' in notebook.run("lab.summary()")
    assert notebook.mark("join-heads").status == "wrong"


@pytest.mark.parametrize(
    ("mistake", "hint"),
    [
        (lambda x: x ^ x, "a power is `**`"),
        (lambda x: max(x, 0), "`torch.where`"),
        (lambda x: torch.tanh((x, x)), "is a pair"),
    ],
)
def test_a_puzzling_error_of_pytorchs_gets_a_hint(mistake, hint):
    with pytest.raises((RuntimeError, TypeError)) as raised:
        mistake(torch.ones(3))
    assert hint in explain(raised.value)
