"""A seeded sample of torch's own OpInfo cases, against eager mode.

Many cases share a graph. $GRAPHSINK_TORCH_SAMPLES sets how many each OpInfo gives.
"""

import os
import random
import warnings
from typing import NamedTuple

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")  # torch's cases import it

from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402
from torch.utils import _pytree as pytree  # noqa: E402

from graphsink.frontends.torch import registry, translator  # noqa: E402
from graphsink.torch import backend  # noqa: E402

SAMPLES = int(os.environ.get("GRAPHSINK_TORCH_SAMPLES", "2"))
CASES_IN_A_GRAPH = 60

FORWARD = """
    abs acos acosh add addmm amax amin any arange argmax argmin asin asinh atan atan2 atanh
    bitwise_and bitwise_not bitwise_or bitwise_xor bmm cat ceil clamp clone constant_pad_nd
    copysign cos cosh cumprod cumsum diagonal div eq erf exp exp2 expand expm1 fill flip floor
    floor_divide fmod full full_like gather ge gt index_put index_select __getitem__ isinf isnan le
    linalg.vector_norm log log10 log1p log2 logical_and logical_not logical_or logical_xor lt max
    maximum mean min minimum mm mul ne neg permute pow prod reciprocal remainder repeat round rsqrt
    scalar_tensor scatter scatter_add scatter_reduce select sigmoid sign sin sinh slice
    slice_scatter sort split_with_sizes sqrt squeeze sub sum tan tanh topk trunc unfold unsqueeze
    var var_mean view where double alias_copy elu gelu hardtanh leaky_relu relu interpolate
    embedding_bag
"""
WITH_GRADIENTS = """
    adaptive_avg_pool2d
    avg_pool2d avg_pool3d batch_norm conv1d conv2d conv3d conv_transpose1d conv_transpose2d
    cross_entropy embedding embedding_bag group_norm layer_norm linear log_softmax max_pool2d
    max_pool3d scaled_dot_product_attention softmax
"""
ON_INTEGERS = "add clamp cumsum div floor_divide lt mul pow remainder scatter_reduce sum sort where"
ON_OTHERS = {torch.bool: "add mul amax eq sum", torch.bfloat16: "add ge cat softmax mm"}


class Case(NamedTuple):
    label: str
    function: object
    tensors: list
    wide: bool = False  # in float32, eager mode's own gradients are too coarse to compare with

    def expected(self):
        widened = (x.double() if self.wide and x.is_floating_point() else x for x in self.tensors)
        results = self.function(*(x.clone() for x in widened))
        return [y.float() if self.wide and y.is_floating_point() else y for y in results]


def compiles(name, sample):
    """Leaves out the forms that docs/pytorch.md says run eagerly."""
    keywords, leaves = sample.kwargs, pytree.tree_leaves(sample.args)
    masked = any(getattr(x, "dtype", None) in (torch.bool, torch.uint8) for x in leaves)
    return not (
        any(keywords.get(key) for key in ("dropout_p", "max_norm", "sparse"))
        or "decimals" in keywords
        or (name == "embedding_bag" and keywords.get("mode") == "max")
        or (name == "embedding_bag" and keywords.get("scale_grad_by_freq"))
        or (name in ("__getitem__", "index_put") and masked)
    )


def case_of(info, sample, gradients):
    leaves, layout = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
    places = [k for k, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
    learnt = [gradients and leaves[k].requires_grad for k in places]
    if "per_sample_weights" in sample.kwargs:
        learnt[1:] = [False] * len(learnt[1:])

    def function(*tensors):
        tensors = [
            x.detach().requires_grad_() if g else x for x, g in zip(tensors, learnt, strict=True)
        ]
        given = dict(zip(places, tensors, strict=True))
        x, args, kwargs = layout.unflatten([given.get(k, leaf) for k, leaf in enumerate(leaves)])
        results = pytree.tree_leaves(info(x, *args, **kwargs))
        if info.name in ("sort", "topk") and not kwargs.get("stable"):
            results = results[:1]  # ties may come in any order
        if info.name == "topk":  # and so may the values, if not asked to be sorted
            results = [results[0].sort(args[1] if len(args) > 1 else -1).values]
        if sources := [x for x in tensors if x.requires_grad]:
            y = results[0]
            seed = torch.arange(y.numel()).reshape(y.shape).cos().to(y.dtype)
            results += torch.autograd.grad(y, sources, seed, allow_unused=True)
        return [y.detach().clone() for y in results if y is not None]

    label = f"{info.full_name} {sample.summary()}"
    tensors = [leaves[k].detach().clone() for k in places]
    return Case(label, function, tensors, gradients and "dtype" not in sample.kwargs)


def sampled(names, dtype=None, gradients=False):
    for name in names.split():
        infos = [info for info in op_db if info.name in (name, f"nn.functional.{name}")]
        assert infos, name
        for info in infos:
            if info.variant_test_name in ("area", "nearest-exact"):
                continue
            known = info.supported_dtypes("cpu")
            chosen = dtype or (torch.float32 if torch.float32 in known else torch.int32)
            if chosen in known:
                samples = info.sample_inputs("cpu", chosen, requires_grad=gradients, set_seed=True)
                samples = [sample for sample in samples if compiles(name, sample)]
                picked = random.Random(name).sample(samples, min(SAMPLES, len(samples)))
                yield from (case_of(info, sample, gradients) for sample in picked)


def without_op_info():
    """The operators that the cases above reach only by chance, or not at all."""
    aten, x = torch.ops.aten, torch.randn(2, 3, 4, 8, generator=torch.Generator().manual_seed(0))
    scale, index = x[0, :, 0, 0].abs(), torch.tensor([1, 0, 2, 2])
    mask = torch.zeros(4, 4).index_fill(0, torch.tensor(1), -torch.inf)

    def attention(q, mask):
        q = q.detach().requires_grad_()
        y = torch.nn.functional.scaled_dot_product_attention(
            q, q[:, :1] * 2, q[:, 1:2], mask, enable_gqa=True
        )
        return [y.detach(), *torch.autograd.grad(y.sin().sum(), q)]

    return [
        Case("attention", attention, [x, mask]),
        Case("copy", lambda x, y: [aten.copy(x, y[:1])], [x, scale]),
        Case("empty", lambda x: [aten.copy(torch.empty(x.shape), x)], [x]),
        Case("like", lambda x: [aten.copy(torch.empty_like(x), x)], [x]),
        Case("strided", lambda x: [aten.copy(torch.empty_strided([3], [1]), x)], [scale]),
        Case("mask", lambda x: [x.index_put([x[:, :, 0, 0] > 0], x[0, 0, 0, 0])], [x]),
        Case(
            "inference",
            lambda x, s: [torch.batch_norm(x, s, s, s, s, False, 0, 0.1, False)],
            [x, scale],
        ),
        Case("bag", lambda t, i: [torch.embedding_bag(t, i, i[1:3])[0]], [x[0, 0], index]),
    ]


def failures(cases):
    tensors = [x for case in cases for x in case.tensors]

    def together(*tensors):
        rest = iter(tensors)
        return [case.function(*(next(rest) for _ in case.tensors)) for case in cases]

    graph = make_fx(lambda *tensors: tuple(pytree.tree_leaves(together(*tensors))))(
        *(x.clone() for x in tensors)
    )
    flat = torch.fx.GraphModule(graph, graph.graph.set_codegen(torch.fx.CodeGen()) or graph.graph)
    results = iter(backend(flat, tensors, options={"threads": 1})(*tensors))
    for case in cases:
        for want, got in zip(case.expected(), results, strict=False):
            # A sum's rounding error goes with the size of its terms, not of its result.
            bounds = {}
            if want.dtype == torch.float32 and want.numel():
                bounds = {"rtol": 1e-5, "atol": 1e-5 * max(1, want.nan_to_num(0, 0, 0).abs().max())}
            try:
                torch.testing.assert_close(got, want, equal_nan=True, **bounds)
            except AssertionError as error:
                yield f"{case.label}: {error}"


@pytest.mark.long
def test_every_listed_operator_matches_eager(monkeypatch, caplog):
    built, apply = set(), translator.Translator._apply

    def noting(self, node, *rest):
        built.add(node.target.overloadpacket.__name__)
        return apply(self, node, *rest)

    monkeypatch.setattr(translator.Translator, "_apply", noting)
    with warnings.catch_warnings(action="ignore"):
        cases = [*sampled(FORWARD), *sampled(WITH_GRADIENTS, gradients=True), *without_op_info()]
        for dtype, names in {torch.int32: ON_INTEGERS, **ON_OTHERS}.items():
            cases += sampled(names, dtype)
        batches = [cases[k : k + CASES_IN_A_GRAPH] for k in range(0, len(cases), CASES_IN_A_GRAPH)]
        wrong = [failure for batch in batches for failure in failures(batch)]
    assert not wrong, "\n".join(wrong)
    # Only Dynamo brings literal tensors, and arithmetic on Python's floats.
    scalars = torch.compile(
        lambda x, a, b: x * (a / b) + torch.tensor([1, 2]), backend=backend, dynamic=True
    )
    assert scalars(torch.tensor([3.0, 4.0]), 3.0, 1.5).tolist() == [7, 10]
    assert [r.getMessage() for r in caplog.records if r.name == "graphsink"] == []
    assert {name.partition(".")[0] for name in registry.OPERATORS} - built <= set(
        registry.NAMESPACES
    )
