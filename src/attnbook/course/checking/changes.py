"""What an answer reads from the rest of the notebook, so that a later change can be named."""

import dis
import inspect
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import Any


def names_in(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def relied_on(name: str, namespace: Mapping[str, Any]) -> dict[str, Any]:
    """`name` itself, and the globals that its code reads, directly or through other code."""
    found: dict[str, Any] = {}
    waiting = [name]
    while waiting:
        name = waiting.pop()
        if name in found or name not in namespace:
            continue
        found[name] = value = namespace[name]
        for part in vars(value).values() if inspect.isclass(value) else [value]:
            function = inspect.unwrap(part) if inspect.isfunction(part) else None
            if inspect.isfunction(function) and function.__globals__ is namespace:
                waiting += names_in(function.__code__)
    return found


def changed_since(earlier: Mapping[str, Any], namespace: Mapping[str, Any]) -> list[str]:
    return [name for name, value in earlier.items() if namespace.get(name) is not value]
