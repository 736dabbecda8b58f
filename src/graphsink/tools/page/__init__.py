"""The plan of a model as one web page that needs no other file."""

import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any


def render(plan: Mapping[str, Any]) -> str:
    """`plan` is what page.js shows. Names reach the page as JSON, and stay text."""
    template, style, script = (
        files(__name__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    data = json.dumps(plan).replace("<", "\\u003c")  # or a name could close the script element
    return Template(template).substitute(style=style, script=script, data=data)
