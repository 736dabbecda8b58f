"""graphsink under `torch.compile`, and the scopes that steer it. See docs/pytorch.md."""

from graphsink.torch import scope
from graphsink.torch._backend import backend

__all__ = ["backend", "scope"]
