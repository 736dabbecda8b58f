"""A function for every operator, those that users have registered included."""

from typing import Any as _Any

from graphsink.ge.es import functions as _functions


def __getattr__(name: str) -> _Any:
    return _functions.names() if name == "__all__" else _functions.function_for(name)


def __dir__() -> list[str]:
    return _functions.names()
