import pytest
from support import model, node, random

import graphsink
from graphsink.cpu import toolchain

X = random(3, 5)
PROTO = model([node("Tanh", "x")], {"x": X})


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Gives the number of files that a build had to compile."""
    calls, zig = [], toolchain.zig
    monkeypatch.setattr(toolchain, "zig", lambda *a, **k: calls.append(a[0]) or zig(*a, **k))

    def build(**options):
        calls.clear()
        built = graphsink.compile(PROTO, op_compiler_cache_dir=tmp_path / "cache", **options)
        assert built.run({"x": X * 0})["y"].max() == 0
        return calls.count("clang")

    return build


def test_a_second_build_compiles_nothing(build):
    assert (build(), build()) == (2, 0)


def test_disable_neither_reads_nor_writes(build, tmp_path):
    build(op_compiler_cache_mode="disable")
    assert not (tmp_path / "cache").exists()
    assert (build(), build(op_compiler_cache_mode="disable")) == (2, 2)


def test_force_compiles_again_and_stores(build):
    assert (build(), build(op_compiler_cache_mode="force"), build()) == (2, 2, 0)


def test_a_damaged_entry_is_rebuilt(build, tmp_path):
    build()
    entry = next(path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    entry.write_bytes(entry.read_bytes()[:-1])
    assert (build(), build()) == (1, 0)
