"""The decompositions of torch's own that bring other operators down to those of the table."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import _decomp

from graphsink.frontends.torch import registry

aten = torch.ops.aten

_BEYOND_CORE = (
    "_adaptive_avg_pool2d", "_batch_norm_no_update", "_batch_norm_with_update_functional",
    "_native_batch_norm_legit", "_native_batch_norm_legit_functional", "grid_sampler_2d",
    "native_batch_norm", "upsample_bicubic2d", "upsample_bilinear2d", "upsample_linear1d",
    "upsample_nearest1d", "upsample_nearest2d", "upsample_nearest3d", "upsample_trilinear3d",
)  # fmt: skip


def _dropout(x: Any, p: float, train: bool | None) -> tuple[Any, Any]:
    """Draws as eager mode does. The draw needs nothing of `x`, so it does not split the graph."""
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    blank = torch.empty_permuted(x.shape, x.dim_order(), dtype=x.dtype, device=x.device)
    kept = aten.bernoulli.p(blank, 1 - p)
    return x * kept * (1 / (1 - p) if p < 1 else 0), kept != 0


def _completed(table: Mapping[Any, Callable[..., Any]]) -> dict[Any, Callable[..., Any]]:
    extra = _decomp.get_decompositions([getattr(aten, name) for name in _BEYOND_CORE])
    kept = {op: f for op, f in {**table, **extra}.items() if not registry.find(op)}
    kept.pop(aten.bernoulli.default, None)  # its decomposition draws other numbers
    return kept | {aten.native_dropout.default: _dropout}


@functools.cache
def for_compile() -> dict[Any, Callable[..., Any]]:
    return _completed(_decomp._core_aten_decompositions_post_autograd())


def for_export() -> dict[Any, Callable[..., Any]]:
    """Also takes apart the operators, such as `linear`, that autograd would have."""
    return _completed(torch.export.default_decompositions().materialize())
