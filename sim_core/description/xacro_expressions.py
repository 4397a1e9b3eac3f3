"""Rewrites a xacro expression, so that its arithmetic and its loops can be stopped before they take long."""

import ast
import operator
from collections.abc import Callable, Sized
from functools import lru_cache
from typing import Any

from .errors import ParseError

MOST_BITS = 10_000  # of an integer; a float ends at 1,024
MOST_REPEATED = 1_000_000  # items, in a text or list that is multiplied
OPERATE, COUNT = "grouser_operate", "grouser_count"  # what a rewritten expression calls
OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "Mult": operator.mul,
    "Pow": operator.pow,
    "LShift": operator.lshift,
}


def operate(name: str, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        size = max(left.bit_length() - 1, 0)
        if {"Mult": size + right.bit_length(), "Pow": size * right, "LShift": size + right}[name] > MOST_BITS:
            raise ParseError(f"an expression makes a number of more than {MOST_BITS:,} bits")
    for items, times in ((left, right), (right, left)):
        if isinstance(items, Sized) and isinstance(times, int) and len(items) * times > MOST_REPEATED:
            raise ParseError(f"an expression repeats a text or list to more than {MOST_REPEATED:,} items")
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
