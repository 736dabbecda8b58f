"""`graphsink generate`."""

import io
import re
import subprocess
import sys

import pytest
from tiny_language_model import byte_tokenizer, greedy

from graphsink import text
from graphsink.cli import main

RATE = r"\d+ tokens at [\d.]+ tokens/s"


@pytest.fixture
def generate(folder, capsys, monkeypatch):
    def run(*flags, typed=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed)))
        return main(["generate", str(folder), "--max_tokens", "8", *flags]), *capsys.readouterr()

    return run


def test_the_answer_and_the_rates_go_apart(generate):
    want = byte_tokenizer().decode(greedy("<s>user:a\nb</s><s>assistant:", 8)) + "\n"
    status, answer, notes = generate("--prompt", "a\nb", "--threads", "1")
    assert (status, answer) == (0, want) and notes.startswith("building")
    status, answer, notes = generate(typed="\ufeffa\r\nb\r\n".encode())
    assert (status, answer) == (0, want)
    assert re.fullmatch(f"prompt: {RATE}; generated: {RATE}; stopped at --max_tokens\n", notes)


def test_a_chat_with_sampling_is_pythons(generate, folder):
    flags = ["--temperature", "1.5", "--top_k", "9", "--top_p", "0.9", "--seed", "0"]
    status, answers, notes = generate(
        "--chat", "--system", "S", "--prompt", "One", *flags, typed=b"Two\n\nThree"
    )
    sampling = text.Sampling(temperature=1.5, top_k=9, top_p=0.9, seed=0)
    chat = text.load(folder).chat(system="S", sampling=sampling)
    want = [chat.send(turn, max_tokens=8).read() + "\n" for turn in ("One", "Two", "Three")]
    assert (status, answers, notes.count("reused")) == (0, "".join(want), 2)


@pytest.mark.parametrize(
    "flags, typed, message",
    [
        (["--raw", "--chat"], b"", "--raw leaves out"),
        (["--top_p", "2"], b"", "top_p must be"),
        (["--max_tokens", "0"], b"", "--max_tokens must be"),
        (["--weight_type", "int3"], b"", "weight_type='int3' is not valid"),
        ([], "é".encode("cp1252"), "not UTF-8"),
        ([], b"\n", "the prompt is empty"),
        ([], b"a" * 300, "context length is 200"),
    ],
)
def test_bad_input(generate, flags, typed, message):
    status, answer, notes = generate(*flags, typed=typed)
    assert (status, answer) == (1, "") and message in notes


def python(code, folder):
    call = f"status = main(['generate', {str(folder)!r}, '--prompt', 'Hi', '--max_tokens', '2'])"
    script = "import sys; from graphsink.cli import main; " + code.format(call)
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr


def test_a_warm_start_imports_no_compiler(folder):
    text.load(folder)
    words = set(python("{}; print(*sys.modules, file=sys.stderr)", folder).split())
    assert "generated:" in words and not words & {"graphsink.ir", "onnx", "rich"}


def test_the_extra_is_named_if_it_is_missing(folder):
    notes = python("sys.modules['tokenizers'] = sys.modules['jinja2'] = None; {}", folder)
    assert "needs tokenizers and jinja2" in notes and "graphsink[text]" in notes
