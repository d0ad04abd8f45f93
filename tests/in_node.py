"""Run the playground's JavaScript in Node, with no browser and no package."""

import json
import shutil
import subprocess

import pytest
from live_export import parts_of

from attnbook.figures.playground.figure import joined

UNCHANGED = {"off": [], "without": [], "uniform": [], "selfWindow": -1, "crossWindow": -1}


def call(program, function, inputs):
    """`function` of each input, after `program` has run."""
    if not (node := shutil.which("node")):
        pytest.skip("needs Node")
    last = f"process.stdout.write(JSON.stringify({json.dumps(inputs)}.map({function})));"
    source = f'"use strict";\n{program}\n{last}'
    done = subprocess.run([node, "-"], input=source, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)


def call_model(translator, function, inputs):
    """`function` sees the exported model as `translator`."""
    header, *parts = parts_of(translator)
    start = f"const translator = new Translator({json.dumps(header)}, {json.dumps(parts)});"
    return call(f"const self = {{}};\n{joined('model')}\n{start}", function, inputs)


def ask(translator, *questions):
    return call_model(translator, "(question) => translator.answer(question)", questions)


def changes(**settings):
    return {**UNCHANGED, "drag": [], **settings}
