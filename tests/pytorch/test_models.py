"""Whole models under torch.compile and torch.export, against eager mode."""

import copy
import importlib.util
import itertools
import re
from pathlib import Path

import numpy as np
import pytest

import graphsink

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.export import Dim, export  # noqa: E402
from torch.testing import assert_close  # noqa: E402

from graphsink.frontends.torch import registry  # noqa: E402
from graphsink.torch import scope  # noqa: E402

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def fresh():
    torch.compiler.reset()
    torch.manual_seed(0)


def compiled(model, dynamic=None, **options):
    """The compiled model, and a list that grows with each build."""
    built = []
    options |= {"on_build": built.append, "threads": 2}
    return torch.compile(model, backend="graphsink", dynamic=dynamic, options=options), built


def warnings_in(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "graphsink"]


def input_count(model):
    return len(model.summary()["inputs"])


class Function(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.forward = forward


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(8, 16, 3, stride=2, padding=1), nn.GELU(), nn.AdaptiveAvgPool2d(1)),
            *(nn.Flatten(), nn.Linear(16, 4)),
        )

    def forward(self, x):
        return self.layers(x)


class Transformer(nn.Module):
    def __init__(self, dropout=0.0):
        super().__init__()
        self.table, self.head = nn.Embedding(20, 16), nn.Linear(16, 20)
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, dropout, batch_first=True)

    def forward(self, tokens):
        mask = torch.full((tokens.shape[1],) * 2, -torch.inf).triu(1)
        return self.head(self.layer(self.table(tokens), mask, is_causal=True))


@torch.no_grad()
@pytest.mark.parametrize(
    ("kind", "feed"),
    [
        (Cnn, lambda a, b: torch.randn(a, 3, b + 6, 2 * b + 7)),
        (Transformer, lambda a, b: torch.randint(20, (a, b))),
    ],
)
def test_dynamic_shapes_build_once(kind, feed, caplog):
    model = kind().eval()
    fast, built = compiled(model, dynamic=True)
    for sizes in [(2, 5), (4, 7), (5, 19)]:
        assert_close(fast(x := feed(*sizes)), model(x))
    assert len(built) == 1
    assert not warnings_in(caplog)


def test_integers_and_sizes_stay_open():
    def function(x, n):
        return x[1 : x.shape[0] // 2] * n / x.shape[0] ** 0.5, torch.arange(abs(n)), x.shape[0] + n

    fast, built = compiled(function, dynamic=True)
    for length, n in [(8, 3), (13, 7), (20, 1000)]:
        assert_close(fast(x := torch.randn(length), n), function(x, n))
    assert len(built) == 1


def test_strides_and_aliases_are_those_of_eager():
    def function(x, y):
        z = x.t() * 2
        return z, z[1], x[:, 1:], y + 1, z.as_strided((2, 2), (1, 2), 1) + 0

    x, y = torch.randn(3, 4), torch.randn(2, 3, 4, 6)[..., ::2].permute(0, 3, 1, 2)
    results, expected = compiled(function)[0](x, y), function(x, y)
    assert_close(results, expected, check_stride=True)
    assert results[1].data_ptr() == results[0][1].data_ptr()
    assert results[2].data_ptr() == x[:, 1:].data_ptr()
    x.resize_(100)  # crossing has not pinned its storage


@pytest.mark.parametrize("dynamic", [False, True])
def test_results_can_be_resized(dynamic):
    def function(x, n):
        rows = torch.cat([x, x])[: x.shape[0] * 3 // 2]
        return x + 1, x.t() * 2, rows.bfloat16(), x.sum(), x[:0] + 1, torch.arange(n + 1) * 2

    fast, _ = compiled(function, dynamic)
    for x, n in (torch.randn(3, 4), 5), (torch.randn(6, 5), 7):
        for got, want in zip(fast(x, n), function(x, n), strict=True):
            assert_close(got, want, check_stride=bool(want.numel()))
            count = want.numel()
            assert_close(got.resize_(500)[:count], want.resize_(500)[:count])
        out = fast(x, n)[0].resize_(0)
        assert_close(torch.cat([x, x], out=out), torch.cat([x, x]))


def test_a_transposed_result_can_be_changed_in_place_while_training():
    x = torch.randn(3, 4, requires_grad=True)
    compiled(lambda x: x.t() * 2)[0](x).mul_(3).sum().backward()
    assert_close(x.grad, torch.full((3, 4), 6.0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_whole_results_are_exact(dtype):
    def function(twos, tens, k, n):
        logarithms = twos.log2(), (1 / twos).log2(), tens.log10(), (1 / tens).log10()
        folded = (2 ** torch.arange(-30, 31, dtype=dtype)).log2()
        powers = k.exp2(), n**3, (n * n) ** 1.5, (n * n).sqrt(), twos.square().rsqrt()
        quotients = n * 49 / 49, n[:, None].repeat(1, 49).mean(1), k // 7, k % 7, k.fmod(7)
        return *logarithms, folded, *powers, *quotients

    k, n = range(-30, 31), range(1, 62)
    twos, tens, halves = [2.0**i for i in k], [10**i for i in range(11)], [2.0**-i for i in k]
    cubes, whole = [i**3 for i in n], [[i // 7 for i in k], [i % 7 for i in k], np.fmod(k, 7)]
    expected = [k, k[::-1], range(11), range(0, -11, -1), k, twos, cubes, cubes, n, halves, n, n]
    results = compiled(function)[0](*(torch.tensor(x, dtype=dtype) for x in (twos, tens, k, n)))
    assert [y.tolist() for y in results] == [list(y) for y in expected + whole]


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(3))

    def forward(self, x):
        self.total += x
        x[1:].mul_(2)
        return x + self.total


@torch.no_grad()
def test_mutated_inputs_and_buffers():
    eager, model, x, y = Counter(), Counter(), torch.ones(3), torch.ones(3)
    fast, built = compiled(model)
    for _ in range(3):
        assert_close((fast(x), x, model.total), (eager(y), y, eager.total))
    assert len(built) == 1


def write_through_numpy(layer):
    layer.weight.detach().numpy()[1, 2] = 7


CHANGES = {
    "in place": lambda layer: layer.weight.mul_(2),
    "through data": lambda layer: layer.weight.data[1, 2].fill_(7),
    "new data": lambda layer: setattr(layer.weight, "data", torch.ones(4, 4)),
    "replaced": lambda layer: setattr(layer, "weight", nn.Parameter(torch.ones(4, 4))),
    "loaded": lambda layer: layer.load_state_dict(nn.Linear(4, 4).state_dict()),
    "through numpy": write_through_numpy,
}


@torch.no_grad()
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_a_packed_weight_is_seen(change):
    layer, x = nn.Linear(4, 4), torch.randn(2, 4)
    (fast, built), (other, _) = compiled(layer), compiled(layer)
    before = fast(x)
    other(x)
    assert input_count(built[0]) == 1
    CHANGES[change](layer)
    assert not torch.equal(before, layer(x))
    assert_close([other(x), fast(x)], [layer(x)] * 2)


@torch.no_grad()
@pytest.mark.parametrize("alias", ["numpy", "dlpack", "from_numpy"])
def test_a_weight_with_an_earlier_alias_is_not_packed(alias, caplog):
    layer, x = nn.Linear(4, 4), torch.randn(2, 4)
    if alias == "from_numpy":
        layer.weight.data = torch.from_numpy(array := np.ones((4, 4), np.float32))
    else:
        array = (
            layer.weight.detach().numpy() if alias == "numpy" else np.from_dlpack(layer.weight.data)
        )
    fast, _ = compiled(layer)
    fast(x)
    array[1, 2] = 7
    assert layer.weight[1, 2] == 7
    assert_close(fast(x), layer(x))
    assert "share their memory" in warnings_in(caplog)[0]


@torch.no_grad()
def test_weights_from_a_mapped_checkpoint_are_packed_and_watched(tmp_path):
    header, path = b'{"__metadata__":{}}'.ljust(56), tmp_path / "model.safetensors"
    path.write_bytes(len(header).to_bytes(8, "little") + header + np.ones(16, np.float32).tobytes())
    mapped = torch.UntypedStorage.from_file(str(path), False, 128)[64:]
    layer, x = nn.Linear(4, 4), torch.randn(2, 4)
    layer.weight = nn.Parameter(torch.empty(0).set_(mapped).view(4, 4))
    fast, built = compiled(layer)
    assert_close(fast(x), x.sum(1, keepdim=True) + layer.bias)
    layer.weight.data[1, 2] = 7
    assert_close(fast(x), layer(x))
    assert [input_count(model) for model in built] == [1, 1]


@torch.no_grad()
@pytest.mark.parametrize(("freeze", "inputs"), [("all", 1), ("none", 3)])
def test_freezing_all_or_none(freeze, inputs):
    layer, x = nn.Linear(4, 4), torch.randn(2, 4)
    layer.weight.detach().numpy()
    fast, built = compiled(layer, freeze=freeze)
    fast(x)
    layer.weight.add_(1)
    assert_close(fast(x), layer(x))
    assert input_count(built[-1]) == inputs


@torch.no_grad()
def test_only_real_changes_rebuild_and_only_a_few_times():
    layer, x = nn.Linear(4, 4), torch.randn(2, 4)
    fast, built = compiled(layer)
    for _ in range(3):
        layer.weight.mul_(1)
        fast(x)
    assert len(built) == 1
    for _ in range(6):
        layer.weight.add_(1)
        assert_close(fast(x), layer(x))
    assert [input_count(model) for model in built] == [1, 1, 1, 2]


def with_unsupported(x):
    y = torch.lgamma(x.exp()) + 1
    return torch.digamma(y).sin() * y


def test_unsupported_operators_run_eagerly_with_one_warning(caplog):
    fast, built = compiled(with_unsupported)
    assert_close(fast(x := torch.randn(5)), with_unsupported(x))
    [warning] = warnings_in(caplog)
    assert "aten.digamma.default, aten.lgamma.default" in warning
    assert len(built) == 3


def test_sizes_that_depend_on_data():
    def function(x):
        return x[x.sin() > 0].exp().sum() + x.cos().argmax().item()

    fast = torch.compile(function, backend="graphsink", fullgraph=True)
    for x in (torch.randn(9), torch.randn(9), -torch.ones(9)):
        assert_close(fast(x), function(x))


@pytest.mark.parametrize("index", [-1, 5])
def test_a_row_outside_a_table_is_an_error(index):
    with pytest.raises(graphsink.RunError, match="out of range"):
        compiled(nn.Embedding(5, 2))[0](torch.tensor([index]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "x"}, "there is no option"),
        ({"input_shape": "x:1"}, "no use under torch.compile"),
        ({"freeze": True}, "freeze must be one of"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(Exception, match=message):
        compiled(lambda x: x + 1, **options)[0](torch.ones(1))


class Classifying(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x, labels):
        return nn.functional.cross_entropy(self.model(x).flatten(0, -2), labels.flatten())


def dlrm():
    spec = importlib.util.spec_from_file_location("example", ROOT / "examples" / "train_dlrm.py")
    spec.loader.exec_module(example := importlib.util.module_from_spec(spec))
    model = example.Dlrm(tables=4, rows=20, width=8, hidden=32)
    return model, example.batches(model, 32), {"multi_stream_parallel_mode": "LoadBalance:2"}


def cnn():
    labels = (torch.randint(4, (8,)) for _ in itertools.count())
    batches = ((torch.randn(8, 3, 10, 10) + y.view(8, 1, 1, 1), y) for y in labels)
    return Classifying(Cnn()), batches, {}


def transformer():
    texts = (torch.randint(20, (4, 6)) for _ in itertools.count())
    return Classifying(Transformer()), ((x, (x + 1) % 20) for x in texts), {}


def losses(model, wrapped, batches, rate):
    optimizer = torch.optim.SGD(model.parameters(), lr=rate, momentum=0.5)
    for batch in batches:
        optimizer.zero_grad()
        (loss := wrapped(*batch)).backward()
        optimizer.step()
        yield loss.item()


@pytest.mark.parametrize(("make", "rate"), [(dlrm, 0.3), (cnn, 0.05), (transformer, 0.05)])
def test_training_follows_eager(make, rate, caplog):
    eager, batches, options = make()
    model, batches = copy.deepcopy(eager), list(itertools.islice(batches, 50))
    fast, built = compiled(model, **options)
    expected = list(losses(eager, eager, batches, rate))
    np.testing.assert_allclose(list(losses(model, fast, batches, rate)), expected, rtol=1e-3)
    assert sum(expected[-5:]) < 0.95 * sum(expected[:5])
    assert_close(model.state_dict(), eager.state_dict(), rtol=1e-3, atol=1e-3)
    assert [model.summary()["streams"] for model in built] == [1 + bool(options)] * 2
    assert not warnings_in(caplog)


def test_gradients_with_open_sizes():
    model = nn.Sequential(nn.Embedding(9, 4), nn.Linear(4, 3), nn.Tanh(), nn.Flatten())
    fast, built = compiled(model, dynamic=True)
    for shape in [(5, 6), (7, 2), (11, 8)]:
        x = torch.randint(9, shape)
        assert_close(*(torch.autograd.grad(f(x).mean(), model.parameters()) for f in (fast, model)))
    assert len(built) == 2


@torch.no_grad()
def test_the_shortcuts_of_transformer_layers(caplog):
    attention = nn.MultiheadAttention(8, 2, batch_first=True).eval()
    layer = nn.TransformerEncoderLayer(
        8, 2, 16, 0, "gelu", batch_first=True, norm_first=True
    ).eval()
    x, padding = torch.randn(3, 3, 8), torch.ones(3, 3).tril() == 0

    def function(x, padding):
        return (
            attention(x, x, x, padding),
            attention(x, x, x, need_weights=False, attn_mask=padding),
            layer(x, src_key_padding_mask=padding),
        )

    assert_close(compiled(function)[0](x, padding), function(x, padding))
    assert not warnings_in(caplog)


def test_dropout_draws_as_eager_does_without_splitting_the_graph():
    model = nn.Sequential(nn.Linear(8, 8), nn.Dropout(0.3), nn.Linear(8, 8), nn.Dropout(0.6))
    (fast, built), x, results = compiled(model), torch.randn(5, 8), []
    for function in (model, fast):
        torch.manual_seed(1)
        results.append([y := function(x), torch.autograd.grad(y.sum(), model[0].weight)])
    assert_close(*results)
    assert len(built) == 2


class Scoped(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.side = (nn.Linear(32, 32) for _ in range(3))

    def forward(self, x, y):
        with scope.super_kernel("pair"):
            first = self.a(x)
            second = self.b(first.relu())
        with scope.npu_stream_switch("side"):
            scope.npu_wait_tensor(y, second)
            return second, self.side(y)


@torch.no_grad()
@pytest.mark.parametrize("entrance", ["compile", "file"])
def test_scopes(entrance, tmp_path, monkeypatch):
    from graphsink.prepare.marking import Marker

    marks, find = {}, Marker.marks
    monkeypatch.setattr(Marker, "marks", lambda self: marks.update(find(self)) or marks)
    model, feeds = Scoped(), (torch.randn(64, 32), torch.randn(64, 32))
    if entrance == "compile":
        fast, built = compiled(model)
        results = fast(*feeds)
    else:
        torch.export.save(export(model, feeds), tmp_path / "model.pt2")
        built = [graphsink.compile(tmp_path / "model.pt2", threads=2)]
        results = built[0].run({"x": feeds[0], "y": feeds[1]}).values()
    assert_close(list(map(torch.as_tensor, results)), list(model(*feeds)))
    kernels = {k["nodes"][0].partition("/")[0]: k for k in built[0].summary()["kernels"]}
    assert kernels["a"]["super_kernel"] == kernels["b"]["super_kernel"] is not None
    assert kernels["side"]["super_kernel"] is None
    assert kernels["side"]["stream"] != kernels["a"]["stream"]
    assert {name: m.after for name, m in marks.items() if m.after} == {
        "side/addmm_2": {"b/addmm_1"}
    }


def test_a_graph_break_inside_a_scope():
    def function(x):
        with scope.super_kernel("pair"):
            y = x.sin()
            torch._dynamo.graph_break()
            return y.cos()

    assert_close(compiled(function)[0](x := torch.randn(3)), function(x))


def test_a_compiled_optimiser(caplog):
    layers = [nn.Linear(4, 4)]
    layers.append(copy.deepcopy(layers[0]))
    eager, other = (torch.optim.Adam(layer.parameters(), 0.1) for layer in layers)
    step, _ = compiled(lambda: other.step())
    for _ in range(3):
        for layer in layers:
            layer(torch.ones(4)).square().sum().backward()
        eager.step()
        step()
    assert_close(*(layer.state_dict() for layer in layers))
    assert not warnings_in(caplog)


def test_scopes_reach_training():
    model, feeds = Scoped(), (torch.randn(8, 32), torch.randn(8, 32))
    fast, built = compiled(model)
    gradients = [
        torch.autograd.grad(sum(f(*feeds)).sum(), model.parameters()) for f in (model, fast)
    ]
    assert_close(*gradients)
    assert [model.summary()["streams"] for model in built] == [2, 2]


@torch.no_grad()
def test_an_exported_file_with_open_dims(tmp_path):
    model, shapes = Transformer().eval(), ({0: Dim("batch"), 1: Dim("length", max=32)},)
    program = export(model, (torch.randint(20, (2, 5)),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "model.pt2")
    built = graphsink.compile(tmp_path / "model.pt2")
    assert any(kernel["name"].startswith("attend") for kernel in built.summary()["kernels"])
    for shape in [(1, 1), (3, 32)]:
        x = torch.randint(20, shape)
        assert_close(torch.from_numpy(built.run({"tokens": x})["output"]), model(x))
    with pytest.raises(graphsink.Error, match=r"exported for \w+ <= 32, but \w+ = 33"):
        built.run({"tokens": torch.randint(20, (1, 33))})


def test_an_export_keeps_the_conditions_of_its_branches(tmp_path):
    model = Function(lambda x, y: {"z": x * 2 if x.shape[0] % 2 else x, "rest": [y[1:] + x]})
    feeds, shapes = (torch.ones(3), torch.ones(4)), ({0: Dim.AUTO}, {0: Dim.AUTO})
    torch.export.save(export(model, feeds, dynamic_shapes=shapes), tmp_path / "model.pt2")
    built = graphsink.compile(tmp_path / "model.pt2")
    results = built.run({"x": torch.ones(5), "y": torch.arange(6.0)})
    assert {k: v.tolist() for k, v in results.items()} == {"z": [2] * 5, "rest.0": [2, 3, 4, 5, 6]}
    for lengths in [(4, 5), (5, 7)]:
        with pytest.raises(graphsink.Error):
            built.run(dict(zip("xy", map(torch.ones, lengths), strict=True)))


def test_an_export_returns_what_it_mutates():
    built = graphsink.compile(export(Counter(), (torch.ones(3),)))
    results = built.run({"x": [1, 2, 3], "total": [10, 10, 10]})
    expected = {"output": [12, 16, 19], "total.updated": [11, 12, 13], "x.updated": [1, 4, 6]}
    assert {name: array.tolist() for name, array in results.items()} == expected


def test_an_export_lists_all_unsupported_operators():
    with pytest.raises(graphsink.UnsupportedError, match=r"(?s)aten\.lgamma.*aten\.digamma"):
        graphsink.compile(export(Function(with_unsupported), (torch.ones(3),)))


def test_a_fixed_dim_cannot_be_overridden():
    with pytest.raises(graphsink.ModelError, match=r"input 'x' has shape \[4\]"):
        graphsink.compile(export(Function(lambda x: -x), (torch.ones(3),)), input_shape="x:4")


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_file(kept, tmp_path):
    torch.export.save(export(nn.Linear(2, 2), (torch.ones(2),)), path := tmp_path / "model.pt2")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(graphsink.ModelError, match="not a whole exported PyTorch program"):
        graphsink.compile(path)


def test_the_guide(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "pytorch.md").read_text()
    listed = page.partition("<!-- operators -->")[2].partition("<!-- end -->")[0]
    names = {name.partition(".")[0] for name in registry.OPERATORS} - set(registry.NAMESPACES)
    assert re.findall(r"`(\w+)`", listed) == sorted(names)
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert examples
    (tmp_path / "guide.py").write_text("\n".join(examples))
    spec = importlib.util.spec_from_file_location("guide", tmp_path / "guide.py")
    spec.loader.exec_module(importlib.util.module_from_spec(spec))
