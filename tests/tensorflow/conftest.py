"""Builds GraphDefs in code."""

import numpy as np
import pytest
from tensorboard.compat.proto import attr_value_pb2, function_pb2, graph_pb2, types_pb2

import graphsink

_RENAMED = {"float16": "HALF", "float32": "FLOAT", "float64": "DOUBLE"}


def code_of(dtype):
    name = np.dtype(dtype).name
    return types_pb2.DataType.Value("DT_" + _RENAMED.get(name, name.upper()))


def attribute(item):
    proto = attr_value_pb2.AttrValue()
    match item:
        case attr_value_pb2.AttrValue():
            return item
        case bool():
            proto.b = item
        case int():
            proto.i = item
        case float():
            proto.f = item
        case str():
            proto.s = item.encode()
        case Function():
            proto.func.name = item.name
        case list([Function(), *_]):  # since NumPy 2.5, arrays also match a bare sequence
            proto.list.func.extend(attribute(each).func for each in item)
        case list():
            proto.list.i.extend(item)
        case tuple():
            proto.shape.SetInParent()
            for size in item:
                proto.shape.dim.add(size=size)
        case np.ndarray():
            proto.tensor.dtype, proto.tensor.tensor_content = code_of(item.dtype), item.tobytes()
            proto.tensor.tensor_shape.CopyFrom(attribute(item.shape).shape)
        case _:
            proto.type = code_of(item)
    return proto


class Nodes:
    """`nodes.Add(a, b)` adds a node and gives its name. What is no name becomes a Const."""

    def __init__(self, nodes):
        self.nodes = nodes

    def __getattr__(self, op):
        def add(*inputs, name=None, **attributes):
            sources = [x if isinstance(x, str) else self.constant(x) for x in inputs]
            node = self.nodes.add(op=op, name=name or f"{op}_{len(self.nodes)}", input=sources)
            for key, item in attributes.items():
                node.attr[key].CopyFrom(attribute(item))
            return self.reference(node.name)

        return add

    def reference(self, name):
        return name

    def constant(self, data):
        array = np.asarray(data)
        if not hasattr(data, "dtype") and array.dtype != bool:
            array = array.astype(np.float32 if array.dtype.kind == "f" and array.size else np.int32)
        return self.Const(value=array, dtype=array.dtype)


class Function(Nodes):
    def __init__(self, graph, name, arguments):
        self.name, self.proto = name, graph.proto.library.function.add()
        self.proto.CopyFrom(function_pb2.FunctionDef(signature={"name": name}))
        for argument in arguments.split():
            self.proto.signature.input_arg.add(name=argument)
        super().__init__(self.proto.node_def)

    def reference(self, name):
        return f"{name}:output:0"

    def returning(self, *results):
        for k, result in enumerate(results):
            self.proto.signature.output_arg.add(name=f"result{k}")
            self.proto.ret[f"result{k}"] = result
        return self


class Graph(Nodes):
    def __init__(self, folder):
        self.proto, self.path, self.feeds, self.expected = graph_pb2.GraphDef(), folder, {}, {}
        self.proto.versions.producer = 2000
        super().__init__(self.proto.node)

    def input(self, name, array, shape=None):
        self.feeds[name] = array = np.asarray(array)
        return self.Placeholder(name=name, dtype=array.dtype, shape=shape or array.shape)

    def function(self, name, arguments):
        return Function(self, name, arguments)

    def expect(self, port, array):
        name = f"{port.replace(':', '_')}_result"
        self.expected[self.Identity(port, name=name)] = np.asarray(array)

    def save(self):
        (path := self.path / "model.pb").write_bytes(self.proto.SerializeToString())
        return path

    def compile(self, **options):
        return graphsink.compile(self.save(), **options)


@pytest.fixture
def g(tmp_path):
    return Graph(tmp_path)
