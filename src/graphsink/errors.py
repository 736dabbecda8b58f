"""The errors that bad input raises. Any other exception is a fault in graphsink itself."""

from collections.abc import Iterator
from contextlib import contextmanager


class Error(Exception):
    """Says where the problem is, what it is and, in `hint`, what to do next.

    `code` is the error code that Huawei's atc has for it, such as "E10016", where one is known.
    """

    def __init__(self, message: str, *, hint: str | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code

    def __str__(self) -> str:
        return f"{self.message}\n  hint: {self.hint}" if self.hint else self.message


class ModelError(Error):
    """The source model cannot be read, or breaks the rules of its format."""


class UnsupportedError(ModelError):
    """The model is valid, but uses something that graphsink cannot compile."""


class OptionError(Error):
    """A build option is unknown, malformed, or does not fit the model."""


class BuildError(Error):
    """The machine code could not be made."""


class FileError(Error):
    """A file cannot be read or written, or is not an intact `.om` for this machine."""


class InputError(Error):
    """A feed has the wrong name, shape or dtype."""


class RunError(Error):
    """A run stopped: an index out of range, an integer division by zero, or no memory."""


@contextmanager
def file_errors(action: str, hint: str | None = None) -> Iterator[None]:
    """Turns an `OSError` into a `FileError`: "cannot <action>: <the system's reason>"."""
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot {action}: {error.strerror}", hint=hint) from None
