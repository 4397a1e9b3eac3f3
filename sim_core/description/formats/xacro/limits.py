"""Stops a xacro file that recurses or multiplies past the limits, while it is being expanded."""

import ast
import operator
import sys
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.dom import minidom

import xacro

from ...errors import LimitError

MOST_MACRO_DEPTH = 300  # a loop is a macro that calls itself, and xacro alone runs out of stack at about this depth
MOST_INCLUDE_DEPTH = 32
MOST_HANDLED_ELEMENTS = 50_000
MOST_HANDLED_CHARACTERS = 32_000_000
FRAMES_PER_MACRO = 12
REPLACED = ("eval_all", "eval_text", "safe_eval", "parse", "replace_node", "remove_previous_comments")
MOST_BITS = 10_000  # of an integer; a float ends at 1,024
MOST_REPEATED = 1_000_000  # items, in a text or list that is multiplied
OPERATE, COUNT = "grouser_operate", "grouser_count"  # what a rewritten expression calls
OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "Mult": operator.mul,
    "Pow": operator.pow,
    "LShift": operator.lshift,
}


class Budget:
    """Stands in for the functions through which xacro does all its work. It has no hooks of its own."""

    def __init__(self, vet: Callable[[Path], object]) -> None:
        self._vet = vet
        self._elements = self._characters = 0
        self._spliced_to: dict[minidom.Node, int] = {}  # by parent: xacro works forwards
        self.originals = {name: getattr(xacro, name) for name in REPLACED}

    def eval_all(self, node: minidom.Element, macros: Any, symbols: Any) -> None:
        if len(xacro.macrostack) > MOST_MACRO_DEPTH:
            raise LimitError(f"macros nest more than {MOST_MACRO_DEPTH} deep; one may call itself without end")
        if not isinstance(node.parentNode, minidom.Element):  # a file, or a fresh copy of a macro or block
            self._elements += 1 + len(node.getElementsByTagName("*"))
            if self._elements > MOST_HANDLED_ELEMENTS:
                raise LimitError(f"its macros and includes come to more than {MOST_HANDLED_ELEMENTS:,} elements")
        self.originals["eval_all"](node, macros, symbols)

    def eval_text(self, text: str, symbols: Any) -> Any:
        is_plain = isinstance(text, str) and "$" not in text  # as most is, which need not be lexed
        return self._counted(text if is_plain else self.originals["eval_text"](text, symbols))

    def safe_eval(self, expression: str, symbols: dict[str, Any], *arguments: Any) -> Any:
        symbols.update({OPERATE: operate, COUNT: self._counted})
        return self._counted(self.originals["safe_eval"](guarded(expression), symbols, *arguments))

    def parse(self, stream: Any, filename: str | None = None) -> minidom.Document:
        if len(xacro.filestack) > MOST_INCLUDE_DEPTH + 1:
            raise LimitError(f"includes nest more than {MOST_INCLUDE_DEPTH} deep; a file may include itself")
        if filename and Path(filename).exists():  # xacro itself knows whether a missing one was optional
            self._vet(Path(filename))
            self._spend(Path(filename).stat().st_size)
        return self.originals["parse"](stream, filename)

    def replace_node(self, node: Any, by: Any, content_only: bool = False) -> None:
        """In one splice. xacro moves one child at a time, and minidom searches all the siblings for each."""
        sources = [] if by is None else by if isinstance(by, list) else [by]
        moved = [child for source in sources for child in source.childNodes] if content_only else sources
        parent = node.parentNode
        index = self._spliced_to[parent] = parent.childNodes.index(node, self._spliced_to.get(parent, 0))
        parent.childNodes[index : index + 1] = moved
        for child in moved:
            child.parentNode = parent
        for first, second in pairwise([node.previousSibling, *moved, node.nextSibling]):
            if first is not None:
                first.nextSibling = second
            if second is not None:
                second.previousSibling = first
        node.parentNode = node.previousSibling = node.nextSibling = None

    def remove_previous_comments(self, node: minidom.Node) -> None:
        """Left undone, since it too searches the siblings, and all comments are dropped afterwards."""

    def _counted(self, value: Any) -> Any:
        self._spend(len(value) if isinstance(value, Sized) else 1)
        return value

    def _spend(self, characters: int) -> None:
        self._characters += characters
        if self._characters > MOST_HANDLED_CHARACTERS:
            raise LimitError(f"its properties and includes come to more than {MOST_HANDLED_CHARACTERS:,} characters")


@contextmanager
def within_limits(vet: Callable[[Path], object]) -> Iterator[None]:
    """`vet` is shown each included file, and may refuse it."""
    budget, stack = Budget(vet), sys.getrecursionlimit()
    sys.setrecursionlimit(stack + FRAMES_PER_MACRO * MOST_MACRO_DEPTH)
    for name in budget.originals:
        setattr(xacro, name, getattr(budget, name))
    try:
        yield
    finally:
        for name, function in budget.originals.items():
            setattr(xacro, name, function)
        sys.setrecursionlimit(stack)


def operate(name: str, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        size = max(left.bit_length() - 1, 0)
        if {"Mult": size + right.bit_length(), "Pow": size * right, "LShift": size + right}[name] > MOST_BITS:
            raise LimitError(f"an expression makes a number of more than {MOST_BITS:,} bits")
    for items, times in ((left, right), (right, left)):
        if isinstance(items, Sized) and isinstance(times, int) and len(items) * times > MOST_REPEATED:
            raise LimitError(f"an expression repeats a text or list to more than {MOST_REPEATED:,} items")
    return OPERATIONS[name](left, right)


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name), list(arguments), [])


class _Guards(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        name = type(node.op).__name__
        return _call(OPERATE, ast.Constant(name), node.left, node.right) if name in OPERATIONS else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        return _call(COUNT, node)

    def visit_comprehension(self, node: ast.comprehension) -> ast.comprehension:
        self.generic_visit(node)
        node.iter = _call(COUNT, node.iter)
        return node


@lru_cache(maxsize=4096)
def guarded(expression: str) -> str:
    """Products, powers and shifts go through OPERATE; what a call gives, or a loop takes, goes through COUNT."""
    return ast.unparse(_Guards().visit(ast.parse(expression.strip(), "<expression>", "eval")))
