from pathlib import Path

import pytest
from support import model, node, random

import graphsink
from graphsink.options import DECLARED, reference

FILES = {"fusion_switch.cfg": "TbeEltwiseFusionPass:off", "debug.cfg": "op_debug_config = oom"}


def test_the_table_in_the_docs_is_current():
    page = (Path(__file__).parents[2] / "docs" / "options.md").read_text()
    assert f"\n\n{reference.table()}\n\n" in page, "paste `python -m graphsink.options.reference`"


@pytest.mark.parametrize("name", DECLARED)
def test_each_example_is_valid_and_has_an_effect(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    declared = DECLARED[name]
    if declared.example in FILES:
        Path(declared.example).write_text(FILES[declared.example])
    assert declared.parse(declared.example) != declared.default


@pytest.mark.parametrize("name", [name for name, d in DECLARED.items() if not d.in_cache_key])
def test_an_option_outside_the_cache_key_adds_no_entry(name, tmp_path, monkeypatch):
    def entries(**options):
        graphsink.compile(model([node("Exp", "x")], {"x": random(9)}), **options)
        return {path.name for path in tmp_path.glob("**/kernel_cache/*/*")}

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ASCEND_CACHE_PATH", str(tmp_path))
    usual = entries()
    assert usual and entries(**{name: DECLARED[name].example}) == usual
