"""A notebook's top-level statements, with the names that each defines and uses."""

import __future__

import ast
import dis
import linecache
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
EVERY_NAME = "*"  # what `from module import *` defines
IN_PLACE = {"add", "append", "extend", "insert", "setdefault", "update"}
NOT_PYTHON = (SyntaxError, ValueError, RecursionError, MemoryError)
PYTHON_MAGICS = r"time|timeit|capture|prun"  # cell magics whose body is Python
MAGIC_LINE = re.compile(r"^([ \t]*)(?:[\w, ]+= *)?(?:!(?!=)|%[%a-z]|\?)(?:.*\\\n)*.*", re.MULTILINE)
STATEMENT_START = re.compile(r"(?m)^(?=[\w@])(?!(?:else|elif|except|finally)\b)")


@dataclass(frozen=True, eq=False)
class Statement:
    place: str  # such as "code cell 7"
    code: CodeType | None  # None if it does not compile
    defines: frozenset[str]
    changes: frozenset[str] = frozenset()  # as in `Encoder.forward = ...` or `TABLE.append(...)`
    uses: frozenset[str] = frozenset()  # global names, those inside its functions included
    mentions: frozenset[str] = frozenset()  # those, and attributes and modules
    tree: ast.stmt | None = None
    error: str = ""


def statements_of(cells: Sequence[str]) -> list[Statement]:
    return [
        statement
        for number, cell in enumerate(cells, start=1)
        for statement in read_cell(cell, f"code cell {number}")
    ]


def read_cell(source: str, place: str) -> Iterator[Statement]:
    if re.match(rf"\s*%%(?!(?:{PYTHON_MAGICS})\b)", source):
        return
    # So that a failure can quote the line.
    linecache.cache[f"<{place}>"] = (len(source), None, source.splitlines(True), f"<{place}>")
    plain = MAGIC_LINE.sub(as_pass, textwrap.dedent(source))
    for text in (source, plain):  # in valid Python, what looks like a magic is not one
        with suppress(*NOT_PYTHON):
            yield from compiled(text, place)
            return
    # Piece by piece, so that a slip in one function does not take its neighbours with it.
    before, decorators = "", ""
    for piece in STATEMENT_START.split(plain):
        if piece.startswith("@"):
            decorators += piece
            continue
        piece, decorators = decorators + piece, ""
        try:
            yield from compiled("\n" * before.count("\n") + piece, place)
        except NOT_PYTHON as error:
            names = re.findall(r"(?m)^ ?(?:def +|class +|(?=\w+ *=))(\w+)", piece)
            yield Statement(place, None, frozenset(names), error=f"{type(error).__name__}: {error}")
        before += piece


def as_pass(magic: re.Match[str]) -> str:
    return f"{magic[1]}pass" + "\n" * magic[0].count("\n")


def compiled(source: str, place: str) -> list[Statement]:
    statements = []
    for node in ast.parse(source, f"<{place}>").body:
        for tree in one_import_each(node):
            # Annotations are not evaluated, so a name that only they use need not exist.
            flags = __future__.annotations.compiler_flag
            code = compile(ast.Module([tree], []), f"<{place}>", "exec", flags)
            steps = [step for inner in code_within(code) for step in dis.get_instructions(inner)]
            uses = {step.argval for step in steps if step.opname in ("LOAD_NAME", "LOAD_GLOBAL")}
            mentions = {n.split(".")[0] for inner in code_within(code) for n in inner.co_names}
            names = (defined_by(tree, code), changed_by(tree), uses, mentions)
            defines, changes, used, mentioned = map(frozenset, names)
            statements.append(Statement(place, code, defines, changes, used, mentioned, tree))
    return statements


def one_import_each(node: ast.stmt) -> list[ast.stmt]:
    """So that a package which is missing here costs nothing unless an answer uses it."""
    if isinstance(node, ast.Import):
        return [ast.copy_location(ast.Import([alias]), node) for alias in node.names]
    return [node]


def code_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_within(constant)


def defined_by(tree: ast.stmt, code: CodeType) -> set[str]:
    if isinstance(tree, ast.ImportFrom):
        return {alias.asname or alias.name for alias in tree.names}
    stores = ("STORE_NAME", "STORE_GLOBAL")
    return {step.argval for step in dis.get_instructions(code) if step.opname in stores}


def changed_by(node: ast.AST) -> set[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return {name for decorator in node.decorator_list for name in changed_by(decorator)}
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return root_of(node)
        case ast.Expr(ast.Call(func=ast.Attribute(attr=name) as method)) if name in IN_PLACE:
            return root_of(method)
        case ast.Call(func=ast.Attribute(attr="add_to_class") | ast.Name("setattr"), args=[to, *_]):
            return root_of(to)  # d2l's way to add a method, and Python's
    return {name for child in ast.iter_child_nodes(node) for name in changed_by(child)}


def root_of(node: ast.expr) -> set[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()
