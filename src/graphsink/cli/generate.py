"""`graphsink generate`: the answer goes to standard output, and all else to standard error."""

import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import fields

from graphsink import text
from graphsink.cli.models import progress_bar
from graphsink.cli.process import interruptible, printable
from graphsink.errors import InputError, OptionError

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
STOPS = {"max_tokens": "; stopped at --max_tokens", "context_length": "; the context is full"}


def main(arguments: Namespace) -> None:
    given = {field.name: getattr(arguments, field.name) for field in fields(text.Sampling)}
    given = {name: value for name, value in given.items() if value is not None}
    sampling = text.Sampling(**given) if given else None
    if arguments.raw and (arguments.chat or arguments.system is not None):
        raise OptionError("--raw leaves out the chat template, which --chat and --system need")
    if arguments.max_tokens == 0:
        raise OptionError("--max_tokens must be 1 or more")
    if arguments.prompt is None and not arguments.chat and sys.stdin.isatty():
        raise OptionError("there is no prompt", hint="give --prompt TEXT or --chat, or pipe one in")
    with interruptible():
        model = _load(arguments)
        if arguments.chat:
            chat = model.chat(system=arguments.system, sampling=sampling)
            for turn in _turns(arguments.prompt):
                _stream(chat.send(turn, max_tokens=arguments.max_tokens))
            return
        prompt = _typed(sys.stdin.buffer.read()) if arguments.prompt is None else arguments.prompt
        settings = {name: vars(arguments)[name] for name in ("system", "raw", "max_tokens")}
        _stream(model.generate(prompt, sampling=sampling, **settings))


def _load(arguments: Namespace) -> text.TextModel:
    """The bar is slow to import, so it starts only with a build."""
    with ExitStack() as stack:
        bars: list[Callable[[str, float], None]] = []

        def progress(stage: str, share: float) -> None:
            if not bars:
                print("building the model; later runs load it from the cache", file=sys.stderr)
                bars.append(stack.enter_context(progress_bar()))
            bars[0](stage, share)

        path, threads = arguments.model, arguments.threads
        return text.load(path, threads=threads, progress=progress, **arguments.options)


def _typed(data: bytes) -> str:
    """Without what an editor adds: a byte order mark, Windows' line ends, and the last one."""
    try:
        if "\0" not in (typed := data.decode("utf-8-sig")):
            return re.sub(r"\r\n?", "\n", typed).removesuffix("\n")
    except UnicodeError:
        pass
    raise InputError("standard input is not UTF-8 text", hint="save the prompt as UTF-8")


def _turns(first: str | None) -> Iterator[str]:
    if first is not None:
        yield first
    while True:
        if sys.stdin.isatty():
            print("> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.buffer.readline()):
            return
        if (turn := _typed(line)).strip():
            yield turn


def _stream(reply: text.Reply) -> None:
    encoding, terminal = sys.stdout.encoding or "utf-8", sys.stdout.isatty()
    for piece in reply:
        if terminal:  # a model's words must not drive it
            piece = CONTROLS.sub(lambda match: printable(match[0]), piece)
        print(piece.encode(encoding, "backslashreplace").decode(encoding), end="", flush=True)
    print(flush=True)
    prompt = _rate(reply.prompt_tokens - reply.reused_tokens, reply.prompt_rate)
    reused = f", after {reply.reused_tokens} reused" if reply.reused_tokens else ""
    answer = _rate(len(reply.tokens), reply.generation_rate)
    stop = STOPS.get(reply.stop_reason or "", "")
    print(f"prompt: {prompt}{reused}; generated: {answer}{stop}", file=sys.stderr)


def _rate(count: int, rate: float | None) -> str:
    return f"{count} token{'s' * (count != 1)}" + (f" at {rate:.1f} tokens/s" if rate else "")
