"""Makes NumPy's results independent of the thread's rounding mode and flushing of denormals."""

from collections.abc import Iterator
from contextlib import contextmanager

from graphsink.runtime.library import native


@contextmanager
def default_float_mode() -> Iterator[None]:
    mode = native.gs_python_reset_float_mode()
    try:
        yield
    finally:
        native.gs_python_restore_float_mode(mode)
