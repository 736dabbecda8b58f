"""The intermediate representation that every stage of the compiler shares."""

from graphsink.ir.dims import Dim as Dim
from graphsink.ir.dims import Expr as Expr
from graphsink.ir.dims import Shape as Shape
from graphsink.ir.dims import Symbol as Symbol
from graphsink.ir.dtypes import DType as DType
from graphsink.ir.graph import Array as Array
from graphsink.ir.graph import Graph as Graph
from graphsink.ir.graph import Node as Node
from graphsink.ir.graph import Op as Op
from graphsink.ir.graph import Operand as Operand
from graphsink.ir.graph import Parameter as Parameter
from graphsink.ir.graph import Requirement as Requirement
from graphsink.ir.graph import Type as Type
from graphsink.ir.graph import Value as Value
from graphsink.ir.module import Module as Module
