"""A build is reused until something that it depends on changes."""

import shutil

import onnx
import pytest
from tiny_language_model import decoder, greedy

import graphsink
from graphsink import text
from graphsink.text import _cache


def builds(folder, seed=0, **options):
    stages = []
    model = text.load(folder, progress=lambda *stage: stages.append(stage), **options)
    (reply := model.generate("Hello", raw=True, max_tokens=6)).read()
    assert reply.tokens == greedy("Hello", 6, seed=seed)
    return bool(stages)


def test_options_and_their_files_count_but_threads_and_templates_do_not(folder, tmp_path):
    assert builds(folder)
    (folder / "chat_template.jinja").write_text("other")
    assert not builds(folder, threads=1, weight_type=None)
    assert builds(folder, state_type="float16") and not builds(folder)
    (kept := tmp_path / "keep.txt").write_text("OpType::MatMul\n")
    assert builds(folder, keep_dtype=kept) and not builds(folder, keep_dtype=kept)
    kept.write_text("OpType::Softmax\n")
    assert builds(folder, keep_dtype=kept)


def test_new_external_weights_replace_the_entry(folder, cache, tmp_path):
    (other := tmp_path / "other").mkdir()
    for place, seed in (folder, 0), (other, 7):
        onnx.save(
            decoder(seed=seed), place / "model.onnx", save_as_external_data=True, location="w"
        )
    assert builds(folder) and not builds(folder)
    shutil.copy(other / "w", folder / "w")
    assert builds(folder, seed=7)
    assert sorted(path.suffix for path in (cache / "text").iterdir()) == [".json", ".om"]


def test_other_code_or_another_cpu_builds_again(folder, tmp_path, monkeypatch):
    (package := tmp_path / "package").mkdir()
    monkeypatch.setattr(_cache, "PACKAGE", package)
    assert builds(folder)
    (package / "kernel.py").touch()
    assert builds(folder) and not builds(folder)
    monkeypatch.setattr(_cache, "host_instruction_set", lambda: "another")
    assert builds(folder)


@pytest.mark.parametrize("pattern", ["*.om", "*.json"])
def test_a_damaged_entry_is_built_again(folder, cache, pattern):
    assert builds(folder)
    [path] = cache.rglob(pattern)
    path.write_bytes(path.read_bytes()[:-9])
    assert builds(folder) and not builds(folder)


def test_the_folder(folder, cache, monkeypatch):
    cache.touch()
    with pytest.raises(graphsink.FileError, match="set GRAPHSINK_CACHE"):
        text.load(folder)
    monkeypatch.delenv("GRAPHSINK_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    assert _cache.cache_folder() == folder / "graphsink"
