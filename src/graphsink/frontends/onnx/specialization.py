"""Specializes a model to the ranks, shapes or values of its feeds, where a build needs them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from graphsink.errors import InputError, UnsupportedError
from graphsink.frontends.common.refusals import causes_of
from graphsink.frontends.onnx.tensors import dtype_of, fed_inputs
from graphsink.ir import Parameter
from graphsink.ir.graph import traced_ancestors
from graphsink.ops.static import NotKnownError, known_or_none
from graphsink.runtime.tensors import Port


@dataclass(frozen=True)
class Needs:
    """The inputs of which a build must know more than the model declares."""

    ranks: frozenset[str]  # and element types
    shapes: frozenset[str] = frozenset()
    values: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.ranks or self.shapes or self.values)

    @staticmethod
    def of(model: onnx.ModelProto) -> Needs:
        return Needs(frozenset(x.name for x in fed_inputs(model.graph) if _is_vague(x.type)))

    def overriding(self, model: onnx.ModelProto, feeds: Mapping[str, Any]) -> Needs:
        """An input with an initializer is a weight, so a feed for it becomes one too."""
        weights = {x.name for x in model.graph.input} - {x.name for x in fed_inputs(model.graph)}
        return replace(self, values=self.values | (weights & feeds.keys()))

    def after(self, error: UnsupportedError, model: onnx.ModelProto) -> Needs:
        """The further needs that a failed build reveals. Raises `error` if feeds cannot help."""
        causes = causes_of(error)
        wanted = [cause.value for cause in causes if isinstance(cause, NotKnownError)]
        tensors = [x for x in fed_inputs(model.graph) if _element(x.type) == x.type]
        shapes = self.shapes | {x.name for x in tensors if None in _declared_dims(x.type, [None])}
        # Shapes vary less than values do, so they are tried first.
        unknown = [x for x in wanted if known_or_none(x) is None and isinstance(x.size, int)]
        if len(unknown) < len(causes) and shapes != self.shapes:
            return replace(self, shapes=shapes)
        sources = {n.op.name for n in traced_ancestors(wanted) if isinstance(n.op, Parameter)}
        values = self.values | (sources & {x.name for x in tensors})
        if len(wanted) == len(causes) and values != self.values:
            return replace(self, values=values)
        raise error

    def facts(self, model: onnx.ModelProto, feeds: Mapping[str, Any]) -> Facts:
        types, values = {}, []
        for x in model.graph.input:
            if x.name not in self.ranks | self.shapes | self.values:
                continue
            if x.name not in feeds and not x.type.HasField("optional_type"):
                raise InputError(f"input '{x.name}' is missing")
            if x.name in self.values:
                values.append(numpy_helper.from_array(_checked(x, feeds[x.name]), x.name))
            elif x.name in self.shapes and not isinstance(feeds[x.name], list | None):
                array = _checked(x, feeds[x.name])
                types[x.name] = _tensor_type(array.dtype, array.shape)
            else:
                types[x.name] = _completed(x, feeds.get(x.name))
        return Facts(types, values)


@dataclass(frozen=True)
class Facts:
    """The types and values that one set of feeds gives for some `Needs`."""

    types: Mapping[str, onnx.TypeProto]
    values: list[onnx.TensorProto]

    @property
    def key(self) -> object:
        types = tuple((name, type_.SerializeToString()) for name, type_ in self.types.items())
        return types, tuple(value.SerializeToString() for value in self.values)

    def applied_to(self, original: onnx.ModelProto) -> onnx.ModelProto:
        model = original
        if self.types or self.values:
            model = onnx.ModelProto()
            model.CopyFrom(original)
        for x in model.graph.input:
            if x.name in self.types:
                x.type.CopyFrom(self.types[x.name])
        weights = {tensor.name: tensor for tensor in model.graph.initializer}
        for value in self.values:
            (weights.get(value.name) or model.graph.initializer.add()).CopyFrom(value)
        return model


def as_feed(feed: Any) -> Any:
    """`feed` with arrays, lists and None in place of ONNX's messages."""
    if isinstance(feed, onnx.TensorProto):
        return numpy_helper.to_array(feed)
    if isinstance(feed, onnx.SequenceProto):
        return numpy_helper.to_list(feed)
    if isinstance(feed, onnx.OptionalProto):
        return numpy_helper.to_optional(feed)
    return [as_feed(item) for item in feed] if isinstance(feed, list | tuple) else feed


def _tensor_type(dtype: Any, shape: Iterable[int | None]) -> onnx.TypeProto:
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype).newbyteorder("="))
    return helper.make_tensor_type_proto(code, list(shape))


def type_of(name: str, feed: Any) -> onnx.TypeProto:
    """The type of a feed for which nothing is declared. A list of arrays is a sequence."""
    if feed is None:
        return helper.make_optional_type_proto(_tensor_type(np.float32, ()))
    if isinstance(feed, list) and all(isinstance(item, np.ndarray) for item in feed):
        first = feed[0] if feed else np.empty(0, np.float32)
        return helper.make_sequence_type_proto(_tensor_type(first.dtype, [None] * first.ndim))
    try:
        array = np.asarray(feed)
        return _tensor_type(array.dtype, array.shape)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"input '{name}' is not an array of an ONNX type: {error}") from None


def _element(type_: onnx.TypeProto) -> onnx.TypeProto:
    kind = type_.WhichOneof("value")
    nested = kind in ("optional_type", "sequence_type")
    return _element(getattr(type_, str(kind)).elem_type) if nested else type_


def _is_vague(type_: onnx.TypeProto) -> bool:
    element = _element(type_)
    declared = element.tensor_type.elem_type and element.tensor_type.HasField("shape")
    return element.WhichOneof("value") in (None, "tensor_type") and not declared


def _declared_dims(type_: onnx.TypeProto, otherwise: list[int | None]) -> list[int | None]:
    if not type_.tensor_type.HasField("shape"):
        return otherwise
    own = type_.tensor_type.shape.dim
    return [d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else None for d in own]


def _completed(x: onnx.ValueInfoProto, feed: Any) -> onnx.TypeProto:
    """The declared type, with the feed's element type and rank where it has none."""
    result = onnx.TypeProto()
    result.CopyFrom(x.type if x.type.WhichOneof("value") else type_of(x.name, feed))
    own, seen = _element(result).tensor_type, _element(type_of(x.name, feed)).tensor_type
    own.elem_type = own.elem_type or seen.elem_type
    if not _element(x.type).tensor_type.HasField("shape"):
        own.shape.CopyFrom(onnx.TensorShapeProto(dim=[{} for _ in seen.shape.dim]))
    return result


def _checked(x: onnx.ValueInfoProto, feed: Any) -> Any:
    """A feed that is written into the model escapes the checks of a run, so it gets them here."""
    type_ = _completed(x, feed)
    if not type_.HasField("tensor_type"):
        raise InputError(f"input '{x.name}' must be an array")
    shape = ["?" if dim is None else dim for dim in _declared_dims(type_, [])]
    dtype = dtype_of(type_.tensor_type.elem_type)
    port = Port({"name": x.name, "dtype": dtype.name, "shape": shape}, 0)
    array = port.accept(feed)
    if any(want not in ("?", have) for want, have in zip(shape, array.shape, strict=True)):
        message = f"input '{x.name}' has shape {list(array.shape)}, but the model takes {port}"
        raise InputError(message)
    return array
