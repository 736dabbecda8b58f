"""Mutated buffers as a state, and the weights that torch.compile's builds share."""

import copy
import gc
import pickle

import numpy as np
import pytest
from runtime.test_state import updated_in_place

import graphsink

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.export import Dim, export  # noqa: E402
from torch.testing import assert_close  # noqa: E402

from graphsink.build import weight_pool  # noqa: E402
from graphsink.runtime.model import loaded  # noqa: E402


@pytest.fixture(autouse=True)
def fresh():
    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad():
        yield


class Memory(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("cache", torch.randn(2, 3, 5, 4).half().float())
        self.register_buffer("steps", torch.tensor(7), persistent=False)
        self.norm = nn.BatchNorm1d(3).eval()  # its buffers are only read

    def forward(self, x, at):
        self.cache.index_copy_(2, at, x)
        self.steps += 1
        return self.norm(self.cache.sum(2)) * self.steps


def written(*at):
    return {"x": torch.randn(2, 3, len(at), 4).half().float(), "at": torch.tensor(at)}


def exported_memory():
    count = Dim("count", max=5)
    return export(Memory(), (), written(0, 1), dynamic_shapes={"x": {2: count}, "at": {0: count}})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"state_type": "float16"},
        {"external_weight": 1, "target": "x86-64-v3,aarch64"},
        {"jit_compile": 0},
    ],
)
def test_changed_buffers_start_at_their_saved_values(options, tmp_path):
    torch.export.save(program := exported_memory(), tmp_path / "m.pt2")
    graphsink.compile(tmp_path / "m.pt2", state="auto", **options).save(tmp_path / "m.om")
    built = graphsink.load(tmp_path / "m.om")
    assert [x["name"] for x in built.summary()["inputs"]] == ["x", "at"]
    state = built.new_state()
    for _ in range(2):
        eager = copy.deepcopy(program).module()
        for feeds in written(4, 0), written(2), written(0, 1, 3):
            with pytest.raises(graphsink.RunError, match="index_put"):
                built.run(written(1, 5), state=state)
            assert {name: state[name].tolist() for name in state.copy()} == {
                "cache": eager.cache.tolist(),
                "steps": eager.steps.tolist(),
            }
            [(_, y)] = built.run(feeds, state=state).items()
            assert_close(torch.tensor(y), eager(**feeds))
        state.reset()


def test_index_copy_is_made_in_place():
    assert updated_in_place(exported_memory(), state="auto") == 1


@pytest.mark.parametrize("adds", [False, True])
def test_index_put_behind_whole_axes(adds):
    def put(x, rows, columns, values):
        return torch.ops.aten.index_put(x, [None, rows, columns], values, adds)

    x, values = torch.randn(3, 4, 5, 2), torch.randn(2, 3, 2)
    rows, columns = torch.tensor([[-1], [0]]), torch.tensor([4, -5, 2], dtype=torch.int32)
    fast = torch.compile(put, backend="graphsink", dynamic=True)
    assert_close(fast(x, rows, columns, values), put(x, rows, columns, values))
    with pytest.raises(graphsink.RunError, match="index_put"):
        fast(x, rows + 4, columns, values)  # it must not reach the next item's rows


def test_only_the_named_buffers_are_held_and_a_changed_argument_stays_a_port():
    built = graphsink.compile(exported_memory(), state={"steps": "steps.updated"})
    assert [x["name"] for x in built.summary()["inputs"]] == ["cache", "x", "at"]
    assert built.new_state()["steps"] == 7
    with pytest.raises(graphsink.OptionError, match="state is 'auto'"):
        graphsink.compile(export(nn.ReLU(inplace=True), (torch.ones(2),)), state="auto")


@pytest.fixture
def llama():
    transformers = pytest.importorskip("transformers")
    sizes = {"vocab_size": 200, "hidden_size": 64, "intermediate_size": 96}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(num_hidden_layers=1, **sizes, **heads)
    return transformers.LlamaForCausalLM(config).eval()


@pytest.mark.long
@pytest.mark.filterwarnings("ignore")  # of torch's and transformers' internals
def test_the_static_cache_of_transformers(llama, tmp_path):
    from transformers.integrations.executorch import convert_and_export_with_cache

    ids, count = torch.randint(200, (1, 8)), Dim("count", max=31)
    expected = llama(ids).logits
    llama.generation_config.cache_implementation = "static"
    llama.generation_config.cache_config = {"batch_size": 1, "max_cache_len": 32}
    shapes = {"input_ids": {1: count}, "cache_position": {0: count}}
    arguments = llama, torch.tensor([[1, 2, 3]]), torch.arange(3), shapes
    program = convert_and_export_with_cache(*arguments)
    assert updated_in_place(program, state="auto") == 2
    built = graphsink.compile(program, state="auto")
    state = built.new_state()
    for start, stop in (0, 5), (5, 6), (6, 8):
        feeds = {"input_ids": ids[:, start:stop], "cache_position": np.arange(start, stop)}
        logits = built.run(feeds, state=state)["output"]
        assert_close(torch.tensor(logits), expected[:, start:stop])

    # Without strict, the caches become constants, whose changes torch cannot follow.
    torch.export.save(convert_and_export_with_cache(*arguments, strict=False), tmp_path / "m.pt2")
    with pytest.raises(graphsink.UnsupportedError, match="strict=True"):
        graphsink.compile(tmp_path / "m.pt2", state="auto")


def shared_memory(model):
    """The files, by inode, that are mapped into a model's weights."""
    weights = np.frombuffer(loaded(model).section("weights"), np.uint8)
    with open("/proc/self/maps") as maps:
        rows = [line.split() for line in maps]
    inside = range(weights.ctypes.data, weights.ctypes.data + weights.size)
    return {row[4] for row in rows if int(row[0].split("-")[0], 16) in inside} - {"0"}


def test_builds_share_the_weights_that_have_not_changed(monkeypatch, tmp_path):
    model, built, packed = nn.Sequential(nn.Linear(250, 130), nn.Linear(130, 250)), [], []
    pack = weight_pool._pack
    monkeypatch.setattr(weight_pool, "_pack", lambda x, *to: (packed.append(x.bytes), pack(x, *to)))
    options = {"on_build": built.append, "freeze": "all"}
    fast = torch.compile(model, backend="graphsink", dynamic=False, options=options)
    for rows in 48, 96:
        assert_close(fast(x := torch.randn(rows, 250)), model(x))
    model[1].weight[77, 5] += 1  # at the same address
    assert_close(fast(x), model(x))
    first, second, third = map(shared_memory, built)
    assert (len(first), second, len(third), len(first & third)) == (2, first, 2, 1)
    assert sum(size > 100_000 for size in packed) == 3

    kept = built[2]
    built.clear(), torch.compiler.reset(), gc.collect()
    kept.save(tmp_path / "m.om")
    for whole in kept, graphsink.load(tmp_path / "m.om"), pickle.loads(pickle.dumps(kept)):
        [y] = whole.run({kept.summary()["inputs"][0]["name"]: x}).values()
        assert_close(torch.tensor(y), model(x))


def test_the_pool_forgets_weights_with_their_last_model():
    from graphsink.compiler import compile_sharing_weights

    program, before = export(nn.Linear(200, 100), (torch.ones(3, 200),)), set(weight_pool._pool)
    model = compile_sharing_weights(program, 1, {})
    [key] = set(weight_pool._pool) - before
    model.close()
    assert key not in weight_pool._pool
