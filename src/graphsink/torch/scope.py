"""Marks parts of a model, under `torch.compile` and `torch.export`, as `torchair.scope` does."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch.fx import traceback

from graphsink.errors import OptionError
from graphsink.frontends.torch import waiting as _waiting

__all__ = ["npu_stream_switch", "npu_wait_tensor", "super_kernel"]


def super_kernel(scope: str | None, options: str = "") -> AbstractContextManager[None]:
    """Runs the operators inside as one SuperKernel. None keeps them out of any."""
    if options:
        message = f"super_kernel cannot honour the options {options!r}, which are for Ascend cores"
        raise OptionError(message, hint="leave them out")
    return _marking("_super_kernel_scope", scope or "")


def npu_stream_switch(stream_tag: str, stream_priority: int = 0) -> AbstractContextManager[None]:
    """Runs the operators inside on the stream with this label."""
    if stream_priority:
        raise OptionError("streams have no priorities", hint="leave stream_priority at 0")
    return _marking("_user_stream_label", str(stream_tag))


def npu_wait_tensor(x: Any, dependency: Any) -> Any:
    """Makes the later users of `x` wait until `dependency` is computed. Gives `x`."""
    _waiting.WAIT(x, dependency)
    return x


@contextmanager
def _marking(key: str, value: str) -> Iterator[None]:
    # A non-strict export drops annotations unless it is told to keep them.
    drops = torch.compiler.is_exporting() and not torch.compiler.is_dynamo_compiling()
    with (
        traceback.preserve_node_meta() if drops else nullcontext(),
        traceback.annotate({key: value}),
    ):
        yield
