"""The tensors that a model keeps between runs. native/state.c holds them."""

from __future__ import annotations

import ctypes
import operator
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphsink.errors import InputError
from graphsink.runtime.float_mode import default_float_mode
from graphsink.runtime.library import ERROR_BYTES, native, run_error
from graphsink.runtime.tensors import TENSOR_BYTES, Array, Port, dtype_named

LONGEST = 2**63 - 1


class State:
    """Made by `Model.new_state`. It serves one run at a time. Iterating gives its names."""

    def __init__(self, address: int, model: object, tensors: Sequence[Mapping[str, Any]]) -> None:
        self._address, self._model, self._tensors = address, model, tensors
        self._numbers = {tensor["name"]: number for number, tensor in enumerate(tensors)}
        weakref.finalize(self, _free, address, model).atexit = False

    @property
    def length(self) -> int:
        """The positions that it holds: the most in any tensor that grows."""
        _call(native.gs_state_length, self._address, length := ctypes.c_int64())
        return length.value

    def reset(self) -> None:
        """Makes it as good as new, and frees its memory."""
        _call(native.gs_state_reset, self._address)

    def truncate(self, length: int) -> None:
        """Keeps the first `length` positions of every tensor that grows."""
        if not hasattr(length, "__index__") or length < 0:
            raise InputError(f"a state cannot keep {length!r} positions", hint="give 0 or more")
        _call(native.gs_state_truncate, self._address, min(operator.index(length), LONGEST))

    def copy(self) -> State:
        _call(native.gs_state_copy, self._address, made := ctypes.c_int64())
        return State(made.value, self._model, self._tensors)

    def __copy__(self) -> State:
        return self.copy()

    def __deepcopy__(self, _: object) -> State:
        return self.copy()

    def __reduce__(self) -> str:
        raise TypeError("a State cannot be pickled; store {name: state[name] for name in state}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __getitem__(self, name: str) -> Array:
        """A copy, with the model's own dtype and order of axes."""
        number, frame = self._number(name), _frame()
        _call(native.gs_state_get, self._address, number, frame)
        tensor = self._tensors[number]
        stored = Port({**tensor, "dtype": tensor["stored_dtype"]}, 0).adopt(frame)
        assert stored is not None
        return _converted(stored, tensor["dtype"])

    def __setitem__(self, name: str, value: Any) -> None:
        number, frame = self._number(name), _frame()
        tensor = self._tensors[number]
        array = _converted(Port(tensor, 0).accept(value), tensor["stored_dtype"])
        frame[: 3 + array.ndim] = [array.ctypes.data, array.nbytes, array.ndim, *array.shape]
        _call(native.gs_state_set, self._address, number, frame)

    def _number(self, name: str) -> int:
        if name not in self._numbers:
            names = [*map(repr, self._numbers)]
            listed = ", ".join(names if len(names) < 6 else [*names[:3], "...", names[-1]])
            raise InputError(f"the state has no tensor {name!r}", hint=f"it has {listed}")
        return self._numbers[name]


def new_state(model: ctypes.c_void_p, tensors: Sequence[Mapping[str, Any]]) -> State:
    _call(native.gs_state_new, model, made := ctypes.c_int64())
    return State(made.value, model, tensors)


def address_of(state: object) -> int:
    if not isinstance(state, State):
        message = f"state must be a State, not {type(state).__name__}"
        raise InputError(message, hint="make one with the model's new_state()")
    return state._address  # noqa: SLF001


def _free(address: int, model: object) -> None:
    """Holds on to `model`, since freeing reads its descriptor."""
    native.gs_state_free(address)


def _frame() -> ctypes.Array[ctypes.c_int64]:
    return (ctypes.c_int64 * (TENSOR_BYTES // 8))()


def _converted(array: Array, dtype: str) -> Array:
    with default_float_mode(), np.errstate(over="ignore"):
        return array.astype(dtype_named(dtype), copy=False)


def _call(function: Callable[..., int], *arguments: object) -> None:
    error = ctypes.create_string_buffer(ERROR_BYTES)
    if status := function(*arguments, error):
        raise run_error(status, error.value.decode(errors="replace"), hinted=True)
