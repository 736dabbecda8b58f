"""Expressions over ONNX operators that give both a model and its answer in float64 NumPy."""

import math
from dataclasses import dataclass, field

import numpy as np
from onnx import helper
from support import model


@dataclass(eq=False)
class Tensor:
    op_type: str  # or "feed", or "constant"
    inputs: tuple = ()
    attributes: dict = field(default_factory=dict)

    def __add__(self, other):
        return op("Add", self, other)

    def __sub__(self, other):
        return op("Sub", self, other)

    def __mul__(self, other):
        return op("Mul", self, other)

    def __matmul__(self, other):
        return op("MatMul", self, other)

    def transpose(self, *perm):
        return op("Transpose", self, perm=perm)

    def reshape(self, *shape):
        return op("Reshape", self, shape)


def op(op_type, *inputs, **attributes):
    return Tensor(
        op_type, tuple(x if type(x) is Tensor else constant(x) for x in inputs), attributes
    )


def constant(value):
    array = np.asarray(value)
    array = array.astype(np.float32) if array.dtype.kind == "f" else array
    return Tensor("constant", attributes={"array": array})


def _normal(generator, shape):
    return generator.standard_normal(shape, np.float32)


def weight(*shape, scale=1.0):
    return constant(_normal(np.random.default_rng([1, *shape]), shape) * scale)


def feed(*shape, fill=_normal):
    """A string is an open dim. `fill(generator, shape)` makes the data."""
    return Tensor("feed", attributes={"shape": shape, "fill": fill})


def _ancestors(tensors):
    found = {}

    def visit(tensor):
        if tensor not in found:
            for x in tensor.inputs:
                visit(x)
            found[tensor] = f"t{len(found)}"

    for tensor in tensors:
        visit(tensor)
    return found


def to_onnx(outputs):
    """A model with one output for each item of the dict."""
    names = _ancestors(outputs.values()) | {tensor: name for name, tensor in outputs.items()}
    nodes, feeds, shapes, weights = [], {}, {}, {}
    for tensor, name in names.items():
        if tensor.op_type == "feed":
            feeds[name] = tensor.attributes["fill"](np.random.default_rng(0), (1,) * 4)
            shapes[name] = tensor.attributes["shape"]
        elif tensor.op_type == "constant":
            weights[name] = tensor.attributes["array"]
        else:
            inputs = [names[x] for x in tensor.inputs]
            results = [f"{name}_values", name] if tensor.op_type == "TopK" else [name]
            nodes.append(
                helper.make_node(tensor.op_type, inputs, results, name, **tensor.attributes)
            )
    return model(nodes, feeds, weights, " ".join(outputs), shapes=shapes)


def evaluate(outputs, sizes):
    """Feeds by input name, and the outputs for them, with the open dims at `sizes`."""
    generator, feeds, arrays = np.random.default_rng(0), {}, {}
    for tensor, name in _ancestors(outputs.values()).items():
        if tensor.op_type == "feed":
            shape = tuple(sizes.get(dim, dim) for dim in tensor.attributes["shape"])
            array = feeds[name] = tensor.attributes["fill"](generator, shape)
        elif tensor.op_type == "constant":
            array = tensor.attributes["array"]
        else:
            with np.errstate(all="ignore"):
                array = NUMPY[tensor.op_type](*map(arrays.get, tensor.inputs), **tensor.attributes)
        arrays[tensor] = array.astype(np.float64) if array.dtype.kind == "f" else array
    return feeds, {name: arrays[tensor] for name, tensor in outputs.items()}


def _taps(x, kernel_shape, fill, pads=None, strides=None, dilations=None):
    """For each place in the window, the input under it at every place of the output."""
    rank = len(kernel_shape)
    pads, strides, dilations = (
        pads or [0] * 2 * rank,
        strides or [1] * rank,
        dilations or [1] * rank,
    )
    widths = [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)]
    x = np.pad(x, widths, constant_values=fill)
    for tap in np.ndindex(*kernel_shape):
        axes = zip(tap, kernel_shape, dilations, strides, x.shape[2:], strict=True)
        yield tap, x[..., *(slice(t * d, n - (k - 1 - t) * d, s) for t, k, d, s, n in axes)]


def _conv(x, w, bias=None, group=1, **window):
    total = 0 if bias is None else bias.reshape(-1, 1)
    for tap, part in _taps(x, w.shape[2:], 0, **window):
        places = math.prod(part.shape[2:])
        filters = w[..., *tap].reshape(group, -1, w.shape[1])
        products = filters @ part.reshape(len(x), group, w.shape[1], places)
        total = total + products.reshape(len(x), len(w), places)
    return total.reshape(len(x), len(w), *part.shape[2:])


def _max_pool(x, **window):
    return np.max([part for _, part in _taps(x, fill=-np.inf, **window)], axis=0)


def _average_pool(x, count_include_pad=0, **window):
    counts = sum(part for _, part in _taps(np.ones_like(x), fill=count_include_pad, **window))
    return sum(part for _, part in _taps(x, fill=0, **window)) / counts


def _softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def _normalized(x, first_axis, epsilon=1e-5):
    axes = tuple(range(first_axis % x.ndim, x.ndim))
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def _group_norm(x, scale, bias, num_groups):
    groups = _normalized(x.reshape(len(x), num_groups, -1), 2)
    return (groups.reshape(x.shape).swapaxes(1, -1) * scale + bias).swapaxes(1, -1)


def _reduction(function, **keywords):
    return lambda x, axes, keepdims=1: function(x, tuple(axes), keepdims=bool(keepdims), **keywords)


def _slice(x, starts, ends, axes, steps):
    cuts = dict(zip(axes, map(slice, starts, ends, steps), strict=True))
    return x[tuple(cuts.get(axis, slice(None)) for axis in range(x.ndim))]


def _pad(x, pads, fill=None, mode="constant"):
    keywords = {} if fill is None else {"constant_values": fill}
    return np.pad(x, pads.reshape(2, -1).T, mode, **keywords)


def _reshape(x, shape):
    return x.reshape([x.shape[axis] if dim == 0 else dim for axis, dim in enumerate(shape)])


def _scatter_add(x, indices, updates, reduction):
    assert reduction == "add"
    np.add.at(result := x.copy(), tuple(indices.T), updates)
    return result


def _running_sum(x, axis, exclusive=0, reverse=0):
    x = np.flip(x, axis) if reverse else x
    totals = np.cumsum(x, axis) - x * exclusive
    return np.flip(totals, axis) if reverse else totals


def _top_positions(x, k, axis=-1, largest=1):
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)  # NaN gets the highest
    return np.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(k[0]), axis)


def _suppress(boxes, scores, most, overlap, lowest):
    rows = []
    for image, label in np.ndindex(scores.shape[:2]):
        kept, own = [], scores[image, label]
        for box in np.argsort(-own, kind="stable"):
            a, b = boxes[image, box], boxes[image, kept]
            both = (np.minimum(a[2:], b[:, 2:]) - np.maximum(a[:2], b[:, :2])).clip(0).prod(1)
            union = (a[2:] - a[:2]).prod() + (b[:, 2:] - b[:, :2]).prod(1) - both
            if own[box] > lowest and len(kept) < most and not (both / union > overlap).any():
                kept.append(box)
        rows += [(image, label, box) for box in kept]
    return np.array(rows, np.int64).reshape(-1, 3)


def _spread(parameter, x, axis, block_size=0):
    if (parameter := np.asarray(parameter, np.float64)).ndim == 0:
        return parameter
    if block_size:
        return parameter.repeat(block_size, axis).take(range(x.shape[axis]), axis)
    return parameter.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))


def _dequantize(x, scale, zero=0, axis=1, **blocks):
    scale, zero = (_spread(each, x, axis, **blocks) for each in (scale, zero))
    return (x.astype(np.float64) - zero) * scale


def _quantize(x, scale, zero):
    codes = np.iinfo(zero.dtype)
    return (np.rint(x / scale) + zero).clip(codes.min, codes.max).astype(zero.dtype)


def _centred(x, zero, axis):
    return x.astype(np.int64) - _spread(zero, x, axis).astype(np.int64)


def _matmul_integer(a, b, a_zero=0, b_zero=0):
    return (_centred(a, a_zero, -2) @ _centred(b, b_zero, -1)).astype(np.int32)


def _conv_integer(x, w, x_zero=0, w_zero=0, **window):
    return _conv(_centred(x, x_zero, 0), _centred(w, w_zero, 0), **window).astype(np.int32)


NUMPY = {
    "Add": np.add,
    "ArgMax": lambda x, axis: x.argmax(axis, keepdims=True),
    "AveragePool": _average_pool,
    "Cast": lambda x, to: x.astype(helper.tensor_dtype_to_np_dtype(to)),
    "Clip": np.clip,
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Conv": _conv,
    "ConvInteger": _conv_integer,
    "CumSum": _running_sum,
    "DequantizeLinear": _dequantize,
    "Expand": lambda x, shape: np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape))),
    "Gather": lambda x, indices, axis=0: x.take(indices, axis),
    "GatherElements": np.take_along_axis,
    "Gelu": lambda x: x / 2 * (1 + np.vectorize(math.erf, [float])(x / math.sqrt(2))),
    "GlobalAveragePool": lambda x: x.mean(tuple(range(2, x.ndim)), keepdims=True),
    "Greater": np.greater,
    "GroupNormalization": _group_norm,
    "InstanceNormalization": lambda x, scale, bias: _group_norm(x, scale, bias, x.shape[1]),
    "IsNaN": np.isnan,
    "LayerNormalization": lambda x, scale, bias, axis=-1: _normalized(x, axis) * scale + bias,
    "LogSoftmax": lambda x, axis=-1: np.log(_softmax(x, axis)),
    "MatMul": np.matmul,
    "MatMulInteger": _matmul_integer,
    "MaxPool": _max_pool,
    "Mul": np.multiply,
    "NonMaxSuppression": _suppress,
    "NonZero": lambda x: np.array(np.nonzero(x)),
    "Pad": _pad,
    "QuantizeLinear": _quantize,
    "ReduceMax": _reduction(np.max, initial=-np.inf),
    "ReduceMean": _reduction(np.mean),
    "ReduceMin": _reduction(np.min, initial=np.inf),
    "ReduceProd": _reduction(np.prod),
    "ReduceSum": _reduction(np.sum),
    "Relu": lambda x: np.maximum(x, 0),
    "Reshape": _reshape,
    "ScatterND": _scatter_add,
    "Shape": lambda x: np.array(x.shape),
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Slice": _slice,
    "Softmax": _softmax,
    "Sub": np.subtract,
    "Tanh": np.tanh,
    "TopK": _top_positions,
    "Transpose": lambda x, perm: x.transpose(perm),
    "Where": np.where,
}
