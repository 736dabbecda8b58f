"""A compiled model."""

from __future__ import annotations

import ctypes
import json
import os
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from graphsink.errors import FileError, InputError, OptionError, RunError
from graphsink.runtime.containers import pack_feeds, unpack_results
from graphsink.runtime.library import BAD_INPUT, ERROR_BYTES, bytes_at, native
from graphsink.runtime.om import replacing, write_container
from graphsink.runtime.probe import Probe
from graphsink.runtime.tensors import TENSOR_BYTES, Port

if TYPE_CHECKING:
    from concurrent.futures import Future

    from graphsink.runtime.streams import Stream

MOST_THREADS = 1024


def check_threads(threads: object) -> None:
    if threads is not None and (type(threads) is not int or not 1 <= threads <= MOST_THREADS):
        raise OptionError(
            f"threads must be a whole number from 1 to {MOST_THREADS}, not {threads!r}"
        )


class Model:
    """Machine code, weights and a memory plan. Made by `graphsink.compile` or `graphsink.load`."""

    def __init__(
        self, descriptor: int, threads: int | None, label: str, folder: bytes | None = None
    ) -> None:
        self._label = label
        self._handle = self._call(native.gs_open, descriptor, folder, threads or 0)
        # At exit, other threads may still be running the model.
        weakref.finalize(self, native.gs_close, self._handle).atexit = False
        manifest = self._manifest()
        self._inputs = [Port(entry, i) for i, entry in enumerate(manifest["inputs"])]
        outputs = enumerate(manifest["outputs"], len(self._inputs))
        self._outputs = [Port(entry, i) for i, entry in outputs]
        self._open_outputs = [port for port in self._outputs if not port.fixed]
        self._names = {port.name for port in self._inputs}
        self._containers = manifest["containers"]
        self._error_at = (len(self._inputs) + len(self._outputs)) * TENSOR_BYTES
        # The tensors of one run, then room for an error message.
        self._blank_frame = bytearray(self._error_at + ERROR_BYTES)
        self._copy_frame = (ctypes.c_int64 * (len(self._blank_frame) // 8)).from_buffer_copy
        for port in self._inputs + self._outputs:
            port.prefill(self._blank_frame)
        self._unloadable: FileError | None = None
        try:
            self._call(native.gs_load, self._handle)
        except FileError as error:  # code for another CPU can still be saved and inspected
            self._unloadable = error

    def run(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """Runs the model on arrays by input name, and gives new arrays by output name.

        Several threads may call this at once.
        """
        return self._run(feeds, None)

    def run_async(
        self, feeds: Mapping[str, Any], *, stream: Stream | None = None
    ) -> Future[dict[str, Any]]:
        """Queues a run on `stream`, or on the current one. Leave the feeds alone until it ends."""
        from graphsink.runtime import streams

        return streams.submit(self, feeds, stream)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the `.om` file. If that fails, an existing file stays as it was."""
        manifest = self._manifest()
        with replacing(path) as file:
            if parts := manifest.get("external_weights"):
                from graphsink.runtime.external import write_weights  # hashlib is slow to import

                start = ctypes.addressof(self._section(native.gs_weights))
                table, code = write_weights(path, start, parts), self._section(native.gs_code).raw
                write_container(file, manifest["target"], manifest, code, [], table)
            else:
                file.write(self._section(native.gs_file_bytes))

    def summary(self) -> dict[str, Any]:
        """What was built: inputs, outputs, kernels and memory."""
        summary = self._manifest()
        del summary["containers"]
        return summary

    @property
    def threads(self) -> int:
        """The number of threads that one run uses."""
        return int(native.gs_threads(self._handle))

    def __reduce__(self) -> NoReturn:
        # A copy would keep using the handle after this object has closed it.
        raise TypeError("a Model cannot be copied or pickled; share it, or save and load it")

    def _run(self, feeds: Mapping[str, Any], probe: Probe | None) -> dict[str, Any]:
        if self._unloadable:
            raise FileError(self._unloadable.message, hint=self._unloadable.hint)
        if type(feeds) is not dict or feeds.keys() != self._names or self._containers["inputs"]:
            feeds = self._checked(feeds)
        frame = self._copy_frame(self._blank_frame)
        held, results = [], {}
        for port in self._inputs:
            held.append(port.give(feeds[port.name], frame))
        for port in self._outputs:
            results[port.name] = port.fixed and port.give(np.empty(port.shape, port.dtype), frame)
        start = ctypes.addressof(frame)
        outputs, error = start + len(held) * TENSOR_BYTES, start + self._error_at
        status = native.gs_execute(self._handle, start, outputs, probe and probe.address, error)
        for port in self._open_outputs:
            results[port.name] = port.adopt(frame)
        if status:
            message = ctypes.string_at(error).decode(errors="replace")
            raise InputError(message) if status == BAD_INPUT else RunError(message)
        if self._containers["outputs"]:
            return unpack_results(self._containers["outputs"], results)
        return results

    def _checked(self, feeds: Mapping[str, Any]) -> Mapping[str, Any]:
        if not isinstance(feeds, Mapping):
            raise InputError(f"run takes a dict of arrays by name, not {type(feeds).__name__}")
        feeds = pack_feeds(self._containers["inputs"], feeds)
        if feeds.keys() != self._names:
            raise self._wrong_names(feeds)
        return feeds

    def _wrong_names(self, feeds: Mapping[str, Any]) -> InputError:
        unknown = [f"there is no input {name!r}" for name in feeds if name not in self._names]
        missing = [f"input '{p.name}' is missing" for p in self._inputs if p.name not in feeds]
        takes = ", ".join(f"'{port.name}' {port}" for port in self._inputs) or "no inputs"
        return InputError("; ".join(unknown + missing), hint=f"the model takes {takes}")

    def _call(self, function: Callable[..., int | None], *arguments: object) -> int:
        error = ctypes.create_string_buffer(ERROR_BYTES)
        if result := function(*arguments, error):
            return result
        reason, _, hint = error.value.decode(errors="replace").partition("\n")
        raise FileError(f"cannot load {self._label}: {reason}", hint=hint)

    def _section(self, find: Callable[..., int]) -> ctypes.Array[ctypes.c_char]:
        length = ctypes.c_int64()
        return bytes_at(find(self._handle, length), length.value)

    def _manifest(self) -> dict[str, Any]:
        return dict(json.loads(self._section(native.gs_manifest).raw))


def open_model(path: str | os.PathLike[str], threads: int | None) -> Model:
    """Like `load`, but also for a model that this CPU cannot run."""
    check_threads(threads)
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a pipe must not block the refusal
    except OSError as error:
        raise FileError(f"cannot load '{path}': {error.strerror}") from None
    folder = os.fsencode(os.path.dirname(os.path.realpath(path)))
    try:
        return Model(descriptor, threads, f"'{path}'", folder)
    finally:
        os.close(descriptor)


def load(path: str | os.PathLike[str], *, threads: int | None = None) -> Model:
    """Opens an `.om` file. It holds machine code, so trust it as you would a program.

    `threads` defaults to the cores that this process may use.
    """
    model = open_model(path, threads)
    if model._unloadable:
        raise model._unloadable
    return model
