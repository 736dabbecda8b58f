"""torch's guards: what tracing assumed of a program's open sizes, which a run must check."""

import ast
import functools
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.fx import Node

from graphsink.errors import UnsupportedError
from graphsink.frontends.torch.sizes import SYMBOLIC, expression
from graphsink.frontends.torch.translator import example

_SIGNS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge, ast.And: operator.and_, ast.Or: operator.or_,
    ast.USub: operator.neg, ast.Not: torch.sym_not,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "max": torch.sym_max, "min": torch.sym_min, "float": torch.sym_float, "math.trunc": math.trunc,
    "math.floor": math.floor, "math.ceil": math.ceil, "torch.sym_float": torch.sym_float,
}  # fmt: skip


def conditions(exported: Any, decomposed: Any) -> Iterator[Any]:
    """Each as a SymPy relation."""
    for size, limits in decomposed.range_constraints.items():
        if limits.lower.is_Integer and limits.lower > 2:  # as torch does, admit 0 and 1 below 2
            yield size >= limits.lower
        if limits.upper.is_Integer:
            yield size <= limits.upper
    asserts = decomposed.graph.find_nodes(op="call_function", target=_ASSERT)
    tests = [example(node.args[0]) for node in asserts if isinstance(node.args[0], Node)]
    arguments = _arguments(exported, decomposed) if exported._guards_code else {}
    for text in exported._guards_code:
        try:
            if ".stride()" not in text and ".storage_offset()" not in text:  # feeds are dense
                tests.append(_evaluate(ast.parse(text, mode="eval").body, arguments))
        except (AttributeError, LookupError, SyntaxError, TypeError):
            message = f"cannot check the condition {text}, under which the model was exported"
            raise UnsupportedError(message, hint="export it with those sizes fixed") from None
    yield from (expression(test) for test in tests if isinstance(test, SYMBOLIC))


_ASSERT = torch.ops.aten._assert_scalar.default


def _arguments(exported: Any, decomposed: Any) -> dict[str, Any]:
    """The examples of the inputs, under the names that guards have for them."""
    nodes, specs = decomposed.graph.nodes, decomposed.graph_signature.input_specs
    flat = [example(n) for n, s in zip(nodes, specs, strict=False) if s.kind.name == "USER_INPUT"]
    positional, keywords = exported.call_spec.in_spec.unflatten(flat)
    names = exported.module_call_graph[0].signature.forward_arg_names or ()
    named = dict(zip(names, positional, strict=False))
    starred: dict[str, Any] = {}  # `*rest` is listed as rest_0, rest_1, ...
    for name, item in named.items():
        starred.setdefault(name.rpartition("_")[0], []).append(item)
    return {"flat_args": flat, "kwargs": keywords, **starred, **named, **keywords}


def _evaluate(tree: ast.expr, arguments: Mapping[str, Any]) -> Any:
    """torch keeps a guard as Python source. It is read, never run."""
    value = functools.partial(_evaluate, arguments=arguments)
    match tree:
        case ast.Constant(item):
            return item
        case ast.Name("L"):
            return arguments
        case ast.Subscript(whole, key):
            return value(whole)[value(key)]
        case ast.Call(ast.Attribute(tensor, "size"), []):
            return value(tensor).shape
        case ast.Attribute(whole, name) if not name.startswith("_"):
            return getattr(value(whole), name)
        case ast.Call(function, operands):
            return _FUNCTIONS[ast.unparse(function)](*map(value, operands))
        case ast.UnaryOp(sign, operand):
            return _SIGNS[type(sign)](value(operand))
        case ast.BinOp(left, sign, right):
            return _SIGNS[type(sign)](value(left), value(right))
        case ast.BoolOp(sign, operands):
            return functools.reduce(_SIGNS[type(sign)], map(value, operands))
        case ast.Compare(first, signs, rest):
            sides = list(map(value, [first, *rest]))
            tests = (
                _SIGNS[type(s)](a, b) for s, a, b in zip(signs, sides, sides[1:], strict=False)
            )
            return functools.reduce(operator.and_, tests)
    raise LookupError(tree)
