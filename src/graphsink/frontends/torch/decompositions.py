"""Brings other operators down to those of the table, nearly all by torch's own decompositions."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import _decomp
from torch.nn import functional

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


def _attention(
    q: Any,
    k: Any,
    v: Any,
    width: int,
    heads: int,
    weights: Any,
    biases: Any,
    last_weights: Any,
    last_biases: Any,
    mask: Any = None,
    shows_scores: bool = True,
    averages: bool = True,
    mask_kind: int | None = None,
) -> tuple[Any, Any | None]:
    """The shortcut that `nn.MultiheadAttention` takes at inference."""
    projected = map(functional.linear, (q, k, v), weights.chunk(3), biases.chunk(3))
    q, k, v = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in projected)
    scores = q @ k.mT / math.sqrt(width // heads)
    if mask is not None:
        of_padding = mask_kind == 1 and mask.ndim == 2
        scores = scores.masked_fill((mask[:, None, None] if of_padding else mask) != 0, -math.inf)
    shares = scores.softmax(-1)
    y = functional.linear((shares @ v).transpose(1, 2).flatten(2), last_weights, last_biases)
    return y, None if not shows_scores else shares.mean(1) if averages else shares


def _encoder_layer(x: Any, width: int, heads: int, *rest: Any) -> Any:
    """The shortcut that `nn.TransformerEncoderLayer` takes at inference."""
    gelu, norm_first, epsilon = rest[4:7]
    norms, widening, narrowing = (rest[7:9], rest[9:11]), rest[11:13], rest[13:15]
    mask, mask_kind, *_ = *rest[15:], None, None
    attending: list[Any] = [*rest[:4], mask, False, False, mask_kind]

    def attend(x: Any) -> Any:
        return _attention(x, x, x, width, heads, *attending)[0]

    def feed(x: Any) -> Any:
        hidden = (functional.gelu if gelu else functional.relu)(functional.linear(x, *widening))
        return functional.linear(hidden, *narrowing)

    for layer, (scale, bias) in zip((attend, feed), norms, strict=True):
        if norm_first:
            x = x + layer(functional.layer_norm(x, (width,), scale, bias, epsilon))
        else:
            x = functional.layer_norm(x + layer(x), (width,), scale, bias, epsilon)
    return x


_OWN: dict[Any, Callable[..., Any]] = {
    aten.native_dropout.default: _dropout,
    aten._native_multi_head_attention.default: _attention,
    aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}


def _completed(table: Mapping[Any, Callable[..., Any]]) -> dict[Any, Callable[..., Any]]:
    extra = _decomp.get_decompositions([getattr(aten, name) for name in _BEYOND_CORE])
    kept = {op: f for op, f in {**table, **extra}.items() if not registry.find(op)}
    kept.pop(aten.bernoulli.default, None)  # its decomposition draws other numbers
    return kept | _OWN


@functools.cache
def for_compile() -> dict[Any, Callable[..., Any]]:
    return _completed(_decomp._core_aten_decompositions_post_autograd())


def for_export() -> dict[Any, Callable[..., Any]]:
    """Also decomposes those, such as `linear`, that autograd otherwise decomposes."""
    return _completed(torch.export.default_decompositions().materialize())
