"""The files beside a model: layouts, settings, templates and tokenizers."""

import time

import pytest
from tiny_language_model import (
    CONTEXT,
    END,
    TEMPLATE,
    byte_tokenizer,
    greedy,
    write_folder,
    write_json,
)
from tokenizers import Tokenizer, decoders, models, normalizers

import graphsink
from graphsink import text
from graphsink.text._folder import Folder
from graphsink.text._template import Template
from graphsink.text._tokenizer import Detokenizer

MESSAGES = [{"role": "user", "content": "é<"}, {"role": "assistant", "content": "b"}]


def test_a_hub_repository_has_its_models_in_a_subfolder(tmp_path):
    root = write_folder(tmp_path / "hub", "onnx/model_q4.onnx")
    only = root / "onnx/model_q4.onnx"
    assert Folder(root).model == only
    (root / "onnx/model_fp16.onnx").touch()
    with pytest.raises(graphsink.FileError, match=r"several models: onnx/model_fp16.onnx, onnx/"):
        Folder(root)
    (root / "onnx/model.onnx").touch()
    assert Folder(root).model == Folder(root / "onnx").model == root / "onnx/model.onnx"
    (reply := text.load(only).generate("Hi", max_tokens=4)).read()
    assert reply.tokens == greedy("<s>user:Hi</s><s>assistant:", 4)


def test_genais_settings_come_first(folder):
    assert (Folder(folder).end_tokens(), Folder(folder).context_length()) == ({END}, CONTEXT)
    write_json(folder / "generation_config.json", eos_token_id=0)
    assert Folder(folder).end_tokens() == {0}
    (folder / "other.onnx").touch()
    model = {"context_length": 64, "eos_token_id": [1, 2], "decoder": {"filename": "other.onnx"}}
    write_json(folder / "genai_config.json", model=model)
    found = Folder(folder)
    assert (found.model.name, found.end_tokens()) == ("other.onnx", {1, 2})
    assert found.context_length() == 64


def test_where_a_template_may_be(folder):
    assert Folder(folder).chat_template() == ("tokenizer_config.json", TEMPLATE)
    named = [{"name": "tool_use", "template": "a"}, {"name": "default", "template": "b"}]
    write_json(folder / "tokenizer_config.json", chat_template=named)
    assert Folder(folder).chat_template()[1] == "b"
    (folder / "chat_template.jinja").write_bytes("\ufeffc\r\nd".encode())
    assert Template(*Folder(folder).chat_template(), {}).render(MESSAGES) == "c\nd"


def test_without_a_template_a_prompt_is_continued(folder):
    (folder / "tokenizer_config.json").unlink()
    (reply := (model := text.load(folder)).generate("Hi", max_tokens=4)).read()
    assert reply.tokens == greedy("Hi", 4)
    with pytest.raises(graphsink.InputError, match="has no chat template"):
        model.generate("Hi", system="S")


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("config.json", b'{"a": 1,}', r"config.json of .*not valid JSON.*line 1"),
        ("config.json", b"[1]", "should be in an object"),
        ("config.json", b'{"eos_token_id": "2"}', "eos_token_id must be"),
        ("config.json", b'{"n_positions": 0}', "n_positions must be a count"),
        ("config.json", "{}".encode("utf-16"), "not UTF-8"),
        ("chat_template.jinja", "a".encode("utf-16-le"), "not UTF-8"),
        ("chat_template.jinja", b"a\n{% if %}", r"chat_template.jinja of .*, line 2"),
        ("chat_template.jinja", b"", "it is empty"),
        ("genai_config.json", b'{"model": {"decoder": {"filename": "x"}}}', "'x' is not there"),
        ("tokenizer_config.json", b'{"chat_template": []}', "one named 'default'"),
        ("tokenizer.json", b"{}", "it is not a tokenizer"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("model.onnx", None, "holds no .onnx file"),
        ("model.onnx", b"version https://git-lfs.github.com/spec/v1\n", "model.onnx"),
    ],
)
def test_a_bad_file_is_named(folder, name, content, message):
    (folder / name).unlink() if content is None else (folder / name).write_bytes(content)
    with pytest.raises(graphsink.Error, match=message):
        text.load(folder).generate("Hi")


@pytest.mark.parametrize(
    "source, want",
    [
        ("{{ messages[0] | tojson }}", '{"role": "user", "content": "é<"}'),
        ("{{ [1] | tojson(indent=1) }}", "[\n 1\n]"),
        ("{% for x in messages %}{{ x.role }}{% break %}{% endfor %}", "user"),
        ("  {% if tools is none %}\n{{ eos_token }}{{ bos_token }}\n  {% endif %}\n", "E\n"),
        ("{% generation %}{{ messages[1].content }}{% endgeneration %}", "b"),
        ("{{ strftime_now('%C') }}", time.strftime("%C")),
    ],
)
def test_a_template_has_the_helpers_of_transformers(source, want):
    assert Template("a file", source, {"eos_token": "E"}).render(MESSAGES) == want


@pytest.mark.parametrize(
    "source, error, message",
    [
        ("{{ raise_exception('No') }}", graphsink.InputError, "refuses the messages: No"),
        ("{{ messages.__class__.__name__ }}", graphsink.ModelError, "unsafe"),
        ("{{ messages.clear() }}", graphsink.ModelError, "unsafe"),
        ("{{ 1 + 'a' }}", graphsink.ModelError, "the chat template in a file failed"),
    ],
)
def test_a_template_fails_clearly_and_stays_in_its_sandbox(source, error, message):
    with pytest.raises(error, match=message):
        Template("a file", source, {}).render(MESSAGES)


def sentencepiece_tokenizer():
    """As Llama 2's: blanks belong to tokens, the first is dropped, and rare letters are bytes."""
    names = ["▁", "a", "b", *(f"<0x{byte:02X}>" for byte in range(256))]
    tokenizer = Tokenizer(models.BPE({x: i for i, x in enumerate(names)}, [], byte_fallback=True))
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    steps = decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    tokenizer.add_special_tokens(["<s>"])
    return tokenizer


@pytest.mark.parametrize("make", [byte_tokenizer, sentencepiece_tokenizer])
def test_a_stream_gives_each_character_once_it_is_whole(make):
    stream = Detokenizer(tokenizer := make(), tokenizer.encode("a").ids)
    pieces = [stream.add(token) for token in tokenizer.encode(" é日本<s> b🚤 a").ids]
    assert [*filter(None, pieces)] == list(" é日本 b🚤 a") and not stream.rest()
    assert not stream.add(tokenizer.encode("日").ids[0])
    assert stream.rest() == "\ufffd"
