"""Allocates a part's results in torch, since a tensor on any other memory cannot be resized."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch.fx import Node

from graphsink.frontends.torch.sizes import expression, symbols_in
from graphsink.frontends.torch.translator import example, is_number

REMEMBERED_SHAPES = 1024  # SymPy is slow


class OutputAllocator:
    def __init__(
        self,
        inputs: Sequence[Node],
        outputs: Sequence[Node],
        orders: Sequence[Sequence[int] | None],
    ) -> None:
        samples = list(map(example, outputs))
        self._forms = [list(map(expression, y.shape)) for y in samples]
        self._layouts = [(y.dtype, order) for y, order in zip(samples, orders, strict=True)]
        places = dict[Any, tuple[int, int | None]]()  # an input, and its axis unless it is a number
        for k, x in enumerate(inputs):
            sizes = [(None, example(x))] if is_number(x) else enumerate(example(x).shape)
            places |= {expression(size): (k, axis) for axis, size in sizes}
        self._places = {symbol: places[symbol] for symbol in symbols_in(samples)}
        self._shapes = lru_cache(REMEMBERED_SHAPES)(self._evaluate)

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        places = self._places.values()
        sizes = (arguments[k] if axis is None else arguments[k].shape[axis] for k, axis in places)
        return [
            torch.empty_permuted(shape, order, dtype=dtype, device="cpu")
            if order
            else torch.empty(shape, dtype=dtype, device="cpu")
            for shape, (dtype, order) in zip(self._shapes(*sizes), self._layouts, strict=True)
        ]

    def _evaluate(self, *sizes: int) -> list[list[int]]:
        known = dict(zip(self._places, sizes, strict=True))
        return [
            [form if isinstance(form, int) else int(form.xreplace(known)) for form in shape]
            for shape in self._forms
        ]
