"""The intermediate representation that every stage of the compiler shares."""

from graphsink.ir.dims import Dim, Expr, Shape, Symbol
from graphsink.ir.dtypes import DType
from graphsink.ir.graph import (
    Array,
    Graph,
    Node,
    Op,
    Operand,
    Parameter,
    Requirement,
    Type,
    Value,
)
from graphsink.ir.module import Module

__all__ = [
    "Array",
    "DType",
    "Dim",
    "Expr",
    "Graph",
    "Module",
    "Node",
    "Op",
    "Operand",
    "Parameter",
    "Requirement",
    "Shape",
    "Symbol",
    "Type",
    "Value",
]
