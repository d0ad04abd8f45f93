"""Runs the statements of a notebook that one answer needs, and no others.

That is how training, installs, Drive mounts and experiments are passed over: no answer uses a name
that they define.
"""

import ast
import sys
from collections.abc import Collection, Iterable, Sequence
from types import ModuleType
from typing import Any

from attnbook.course.answers import reference_source
from attnbook.course.checking.exercise import Exercise, is_data
from attnbook.course.checking.frames import reference_file
from attnbook.course.exercises import LABS
from attnbook.grading.statements import (
    DEFINITIONS,
    EVERY_NAME,
    Statement,
    read_cell,
    statements_of,
)

# Outside a function or a class, a statement that reaches one of these is never run.
NEVER_RUN = {
    *("train", "fit", "backward", "load_corpus", "Lab"),
    *("subprocess", "system", "pip", "get_ipython", "google", "mount"),
}

# A fresh namespace, and for each name that could not be defined, the reason.
Outcome = tuple[dict[str, Any], dict[str, str]]


def asked_for(tree: ast.stmt | None, method: str = "use_reference") -> set[str]:
    """The strings in a call of that method of `lab`, or in a loop of them."""
    if not isinstance(tree, ast.Expr | ast.For):
        return set()
    nodes = list(ast.walk(tree))
    calls = any(isinstance(node, ast.Attribute) and node.attr == method for node in nodes)
    if not calls or any(isinstance(node, ast.If) for node in nodes):
        return set()
    return {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}


def is_blank(statement: Statement) -> bool:
    """Whether it has a function that is still as it was handed out."""
    return isinstance(statement.tree, DEFINITIONS) and any(
        isinstance(node, ast.FunctionDef)
        and ast.unparse(node.body[-1]) == "raise NotImplementedError"
        and not any(isinstance(inner, ast.Return) for inner in ast.walk(node))
        for node in ast.walk(statement.tree)
    )


class Definitions:
    def __init__(self, lab: str, cells: Sequence[str]) -> None:
        self.references = {
            e.id: list(read_cell(reference_source(lab, e.id), reference_file(e.id).strip("<>")))
            for e in LABS[lab]
        }
        self.names = {exercise.id: exercise.name for exercise in LABS[lab]}
        self.statements: list[Statement] = []
        for statement in self.without_replaced_blanks(statements_of(cells)):
            asked = sorted(asked_for(statement.tree) & set(self.references))
            self.statements += [s for id in asked for s in self.references[id]] or [statement]

    def without_replaced_blanks(self, statements: list[Statement]) -> list[Statement]:
        """An answer in a cell of its own counts even if the blank one stands below it."""
        answered: set[str] = set()
        kept = []
        for statement in statements:
            names = statement.defines & set(self.names.values())
            if not is_blank(statement):
                answered |= names if is_definition(statement) else set()
            elif names & answered:
                continue
            kept.append(statement)
        return kept

    def asks_for_reference(self, exercise: Exercise) -> bool:
        return any(statement in self.statements for statement in self.references[exercise.id])

    def later_changes(self, exercise: Exercise) -> list[frozenset[Statement]]:
        """For each check of this answer, or of one that it builds on, what changes it afterwards.

        The last set is empty: it stands for the notebook as a whole.
        """
        found = [
            self.rebinding(self.names[id], index)
            for id in (exercise.id, *exercise.needs)
            for index in self.checks_of(id)
        ]
        return [*dict.fromkeys(filter(None, found)), frozenset()]

    def checks_of(self, exercise_id: str) -> list[int]:
        """The indices of the checks below an answer, and of the end of its cell."""
        numbered = list(enumerate(self.statements))
        name = self.names[exercise_id]
        written = [s for s in self.statements if name in s.defines and is_definition(s)]
        if not written:
            return []
        end = max(index for index, s in numbered if s.place == written[-1].place)
        return [end, *(i for i, s in numbered[end:] if exercise_id in asked_for(s.tree, "check"))]

    def rebinding(self, name: str, index: int) -> frozenset[Statement]:
        """The statements after `index` that change what `name` needs. Answers are left in."""
        needed = needed_for({name}, self.statements[: index + 1])
        defined = {EVERY_NAME}.union(*(statement.defines for statement in needed))
        return frozenset(
            s
            for s in self.statements[index + 1 :]
            if (s.defines | s.changes) & defined and not is_about(s, set(self.names.values()))
        )

    def run(
        self, exercise: Exercise, stand_ins: Collection[str], ignored: Collection[Statement] = ()
    ) -> Outcome:
        """The reference takes the place of the answers to `stand_ins`."""
        replaced = {self.names[id] for id in stand_ins}
        statements = [
            *(s for s in self.statements if s not in ignored and not is_about(s, replaced)),
            *(statement for id in stand_ins for statement in self.references[id]),
        ]
        imported = {name for s in statements if is_import(s) for name in s.defines}
        imported -= {name for s in statements if not is_import(s) for name in s.defines}
        # What changes a module, as `torch.allclose = ...` would, is no part of an answer.
        statements = [s for s in statements if not s.changes & imported]
        refused = [s for s in statements if has_effects(s, statements)]
        allowed = [statement for statement in statements if statement not in refused]

        namespace, problems = execute(needed_for({exercise.name}, allowed), self.names.values())
        for statement in refused:
            for name in statement.defines - namespace.keys():
                problems.setdefault(name, f"{statement.place} trains or installs, so was not run")
        return namespace, problems


def is_definition(statement: Statement) -> bool:
    return isinstance(statement.tree, DEFINITIONS)


def is_import(statement: Statement) -> bool:
    return isinstance(statement.tree, ast.Import | ast.ImportFrom)


def is_about(statement: Statement, names: set[str]) -> bool:
    return not is_import(statement) and bool((statement.defines | statement.changes) & names)


def needed_for(names: Iterable[str], statements: Sequence[Statement]) -> list[Statement]:
    """In the notebook's order."""
    wanted, needed = {*names, EVERY_NAME}, set[Statement]()
    while more := {s for s in statements if (s.defines | s.changes) & wanted} - needed:
        needed |= more
        wanted.update(*(statement.uses for statement in more))
    return [statement for statement in statements if statement in needed]


def has_effects(statement: Statement, statements: Sequence[Statement]) -> bool:
    """Whether it trains or installs, itself or through a function of the notebook's."""
    if is_definition(statement) or not statement.defines | statement.changes:
        return False
    if is_import(statement):
        return "google" in statement.mentions
    functions = [s for s in statements if isinstance(s.tree, ast.FunctionDef)]
    return any(s.mentions & NEVER_RUN for s in (statement, *needed_for(statement.uses, functions)))


def execute(statements: Sequence[Statement], answers: Collection[str]) -> Outcome:
    """Top to bottom. A statement that lacks a name is tried again, since cells can be moved."""
    module = sys.modules["submission"] = ModuleType("submission")  # dataclasses look it up
    namespace, problems = vars(module), dict[str, str]()
    namespace["display"] = print  # a notebook has it without an import
    defined_at: dict[str, int] = {}
    waiting = list(enumerate(statements))
    while True:
        postponed = []
        for index, statement in waiting:
            # What a later statement has defined stands, and so does an answer whose name is
            # reused for data, as in `angles = angles(positions, 8)`.
            later = {n: namespace[n] for n in statement.defines if defined_at.get(n, -1) > index}
            earlier = {n: namespace[n] for n in answers if not is_data(namespace.get(n))}
            error = statement.error
            try:
                if statement.code:
                    exec(statement.code, namespace)
            except (Exception, SystemExit) as raised:
                error = f"{type(raised).__name__}: {raised}"
                if isinstance(raised, NameError):
                    postponed.append((index, statement))
            namespace.update({n: earlier[n] for n in earlier if is_data(namespace.get(n))}, **later)
            for name in statement.defines - later.keys():
                problems.pop(name, None)
                if error:
                    problems[name] = f"{statement.place} raised {error}"
                elif name in namespace:
                    defined_at[name] = index
        if len(postponed) in (0, len(waiting)):
            return namespace, problems
        waiting = postponed
