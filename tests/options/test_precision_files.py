"""The side files, as people save and mistype them."""

import pytest

import graphsink
from graphsink.options import precision_files as files
from graphsink.options.precision_files import ListEdit, PortDtypes

HALF, SINGLE = "float16", "float32"
CLEAN = {  # the text, then what it says by name and by type
    files.read_keep_dtype: ("/a.0/Mul_2\nOpType::Pow\n", {"/a.0/Mul_2": True}, {"Pow": True}),
    files.read_custom_dtypes: (
        "onnx::Add_1::InputDtype:float32,float,OutputDtype:float16\n"
        "OpType::Relu:InputDtype:float16\n",
        {"onnx::Add_1": PortDtypes((SINGLE, SINGLE), (HALF,))},
        {"Relu": PortDtypes((HALF,), ())},
    ),
    files.read_implementations: (
        "Gelu=high_performance\n[ByNodeName]\nhead=high_precision\n[ByOpType]\nExp=norm_class\n",
        {"head": "high_precision"},
        {"Gelu": "high_performance", "Exp": "norm_class"},
    ),
    files.read_mixlist: (
        '{"black-list":{"to-add":["a//b"],\n"to-remove":["Pow"]}}\n',
        {},
        {"a//b": ListEdit("black"), "Pow": ListEdit(None, frozenset({"black"}))},
    ),
}
FORMS = {
    "clean": lambda text, comment: text.encode(),
    "windows": lambda text, comment: text.replace("\n", "\r\n").rstrip().encode("utf-8-sig"),
    "blanks": lambda text, comment: (
        text.replace("\n", " \n\n\t").replace("=", " = ").replace(",", " , ").encode()
    ),
    "gbk": lambda text, comment: f"{comment} 精度\n{text}".replace(
        "\n", f" {comment}配置\n"
    ).encode("gbk"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("read", CLEAN)
def test_a_file_reads_alike_however_it_is_saved(tmp_path, read, form):
    text, by_name, by_type = CLEAN[read]
    (path := tmp_path / "side").write_bytes(FORMS[form](text, "//" if "{" in text else "#"))
    settings = read(str(path))
    assert (settings.by_name, settings.by_type) == (by_name, by_type)


@pytest.mark.parametrize(
    ("read", "content", "words"),
    [
        (files.read_keep_dtype, b"a\nOpType::", "line 2: it names no operator"),
        (files.read_keep_dtype, "a".encode("utf-16"), "line 1: it is not UTF-8"),
        (files.read_keep_dtype, "a\n节点".encode("gbk"), "line 2: it is not UTF-8"),
        (files.read_custom_dtypes, b"\nadd:float16", "line 2: it must be an operator"),
        (files.read_custom_dtypes, b"add::InputDtype:flaot", "line 1: 'flaot' is not a dtype"),
        (files.read_implementations, b"Gelu=fast", "line 1: 'fast' is not a mode"),
        (files.read_implementations, b"[ByName]", "line 1: .* neither a section"),
        (files.read_implementations, b"A=high_precision\nA=keep_fp16", "line 2: an earlier line"),
        (files.read_name_map, b"MyPool", "line 1: it must be two operator types"),
        (files.read_mixlist, b'{\n"black-list": }', "line 2: not JSON"),
        (files.read_mixlist, b"[" * 100000, "one JSON object"),
        (files.read_mixlist, b'{"red-list": {}}', "'red-list' is not a list"),
        (files.read_mixlist, b'{"black-list": {"to-add": "Exp"}}', "'to-add' of 'black-list'"),
        (files.read_mixlist, b'{"black-list": {}, "black-list": {}}', "there twice"),
        (
            files.read_mixlist,
            b'{"black-list": {"to-add": ["Exp"]}, "white-list": {"to-add": ["Exp"]}}',
            "two lists",
        ),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_a_fault_is_reported_with_its_place(tmp_path, read, content, words):
    (path := tmp_path / "side").write_bytes(content)
    with pytest.raises(graphsink.Error, match=f"side.*{words}"):
        read(str(path))


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(graphsink.Error, match="No such file"):
        files.read_keep_dtype(str(tmp_path / "side"))
    (tmp_path / "side").write_text("a" * (files.LARGEST_FILE + 1))
    with pytest.raises(graphsink.Error, match="has over"):
        files.read_keep_dtype(str(tmp_path / "side"))
