"""Marks parts of a model, under `torch.compile` and `torch.export`, as `torchair.scope` does."""

from contextlib import AbstractContextManager
from typing import Any

import torch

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


def _marking(key: str, value: str) -> Any:
    return torch.fx.traceback.annotate({key: value})
