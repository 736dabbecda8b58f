"""Renders a chat template as transformers does. It is a stranger's code, hence the sandbox."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from jinja2 import TemplateSyntaxError, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from graphsink.errors import InputError, ModelError

WITHOUT = "correct the template, or give a raw prompt"


class _Generation(Extension):
    """`{% generation %}` marks the assistant's words, which matters only in training."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        next(parser.stream)
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))


def _refuse(reason: str) -> NoReturn:
    raise InputError(f"the chat template refuses the messages: {reason}")


def _to_json(value: Any, ensure_ascii: bool = False, **layout: Any) -> str:
    """Jinja's own filter escapes HTML and sorts the keys."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **layout)


class Template:
    def __init__(self, place: str, source: str, special_tokens: Mapping[str, str]) -> None:
        extensions: list[Any] = [_Generation, "jinja2.ext.loopcontrols"]
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=extensions
        )
        sandbox.filters["tojson"] = _to_json
        sandbox.globals.update(special_tokens, raise_exception=_refuse, strftime_now=time.strftime)
        self._name = f"the chat template in {place}"
        try:
            self._template = sandbox.from_string(source)
        except TemplateSyntaxError as error:
            message = f"{self._name}, line {error.lineno}: {error.message}"
            raise ModelError(message, hint=WITHOUT) from None

    def render(self, messages: Sequence[Mapping[str, str]]) -> str:
        """Ends where the assistant's answer begins."""
        try:
            return self._template.render(
                messages=messages, add_generation_prompt=True, tools=None, documents=None
            )
        except InputError:
            raise
        except Exception as error:  # a template can raise whatever Python's operators do
            raise ModelError(f"{self._name} failed: {error}", hint=WITHOUT) from None
