"""A compiled model."""

from __future__ import annotations

import ctypes
import json
import os
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from graphsink.errors import Error, FileError, InputError, OptionError, RunError
from graphsink.runtime.containers import pack_feeds, unpack_results
from graphsink.runtime.library import BAD_FILE, BAD_INPUT, ERROR_BYTES, bytes_at, execute, native
from graphsink.runtime.om import checked_path, holds, replacing, write_container, write_with_weights
from graphsink.runtime.probe import Probe
from graphsink.runtime.temporaries import memory_file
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
        self, descriptor: int, threads: int | None, label: str, path: str | None = None
    ) -> None:
        self._label, self._path, self._asked_threads = label, path, threads
        folder = path and os.fsencode(os.path.dirname(path))
        address = self._call(native.gs_open, descriptor, folder, threads or 0)
        # Whatever uses the native model refers to this object, and the last one to go unloads it.
        self._handle: ctypes.c_void_p | None = ctypes.c_void_p(address)
        # At exit, other threads may still be running the model.
        weakref.finalize(self._handle, native.gs_close, address).atexit = False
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
        self._refusal: tuple[type[Error], str, str | None] | None = None  # why it cannot run
        try:
            self._call(native.gs_load, self._handle)
        except FileError as error:  # code for another CPU can still be saved and inspected
            self._refusal = FileError, error.message, error.hint

    def run(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """Runs the model on arrays by input name, and gives new arrays by output name.

        Several threads may call this at once. Ctrl-C stops a run on the main thread.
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
        path, manifest = checked_path(path, "save to"), self._manifest()
        with replacing(path) as file:
            handle = self._opened()
            if parts := manifest.get("external_weights"):
                from graphsink.runtime.external import write_weights  # hashlib is slow to import

                weights, code = self._section(native.gs_weights), self._section(native.gs_code).raw
                table = write_weights(path, ctypes.addressof(weights), parts)
                write_container(file, manifest["target"], manifest, code, [], table)
            else:
                file.write(self._section(native.gs_file_bytes))
            self._check_unchanged(handle)

    def summary(self) -> dict[str, Any]:
        """What was built: inputs, outputs, kernels and memory."""
        summary = self._manifest()
        del summary["containers"]
        return summary

    @property
    def threads(self) -> int:
        """The number of threads that one run uses."""
        return int(native.gs_threads(self._opened()))

    def close(self) -> None:
        """Unloads the model, as soon as the runs that are under way have finished."""
        self._refusal = RunError, f"{self._label} is closed", "load or compile it again"
        self._handle = None

    def __enter__(self) -> Self:
        self._opened()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __copy__(self) -> Self:
        """A model never changes, so a copy shares its memory. Each is closed on its own."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, _: object) -> Self:
        return self.__copy__()

    def __reduce__(self) -> tuple[Callable[..., Model], tuple[object, ...]]:
        """A pickle holds the whole model, so it does not depend on what becomes of its files."""
        image, weights = self._section(native.gs_file_bytes), self._section(native.gs_weights)
        inside = 0 <= ctypes.addressof(weights) - ctypes.addressof(image) < len(image)
        external = None if inside else weights.raw
        return _restore, (image.raw, external, self._asked_threads, self._label, self._path)

    def _run(
        self, feeds: Mapping[str, Any], probe: Probe | None, into: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """`into` has a dense array of the right type and shape for every output."""
        if self._refusal:
            raise self._refused()
        frame = self._copy_frame(self._blank_frame)
        held, results = [], {}
        try:
            if type(feeds) is not dict or feeds.keys() != self._names or self._containers["inputs"]:
                feeds = self._checked(feeds)
            for port in self._inputs:
                held.append(port.give(feeds[port.name], frame))
            for port in self._outputs:
                if into:
                    results[port.name] = port.give(into[port.name], frame)
                elif port.fixed:
                    results[port.name] = port.give(np.empty(port.shape, port.dtype), frame)
                else:
                    results[port.name] = None  # keeps its place in the order
            start = ctypes.addressof(frame)
            outputs, error = start + len(held) * TENSOR_BYTES, start + self._error_at
            status = execute(self._handle, start, outputs, probe and probe.address, error)
        except MemoryError as shortage:
            raise RunError(f"out of memory: {shortage}".removesuffix(": ")) from None
        finally:  # an interrupted run's outputs need an owner too
            for port in () if into else self._open_outputs:
                results[port.name] = port.adopt(frame)
        if status:
            message = ctypes.string_at(error).decode(errors="replace")
            if status == BAD_FILE:  # with no message if another thread has just closed it
                raise self._file_error("run", message) if message else self._refused()
            raise InputError(message) if status == BAD_INPUT else RunError(message)
        if self._containers["outputs"]:
            return unpack_results(self._containers["outputs"], results)
        return results

    def _refused(self) -> Error:
        assert self._refusal
        kind, message, hint = self._refusal
        return kind(message, hint=hint)

    def _opened(self) -> ctypes.c_void_p:
        if (handle := self._handle) is None:
            raise self._refused()
        return handle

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

    def _call(
        self, function: Callable[..., int | None], *arguments: object, verb: str = "load"
    ) -> int:
        error = ctypes.create_string_buffer(ERROR_BYTES)
        if result := function(*arguments, error):
            return result
        raise self._file_error(verb, error.value.decode(errors="replace"))

    def _file_error(self, verb: str, message: str) -> FileError:
        reason, _, hint = message.partition("\n")
        return FileError(f"cannot {verb} {self._label}: {reason}", hint=hint)

    def _check_unchanged(self, handle: ctypes.c_void_p) -> None:
        self._call(native.gs_python_unchanged, handle, verb="read")

    def _section(self, find: Callable[..., int]) -> ctypes.Array[ctypes.c_char]:
        handle, length = self._opened(), ctypes.c_int64()
        self._check_unchanged(handle)
        section = bytes_at(find(handle, length), length.value)
        vars(section)["owner"] = handle  # another thread may close the model meanwhile
        return section

    def _manifest(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._section(native.gs_manifest).raw))
        except (TypeError, ValueError):
            message = f"cannot load {self._label}: it is corrupt: its manifest cannot be read"
            raise FileError(message, hint="copy or build it again") from None


def _restore(
    image: bytes, external: bytes | None, threads: int | None, label: str, path: str | None
) -> Model:
    """Stored pickles name this function. It maps the file if that is unchanged, to share it."""
    if path and os.path.isfile(path):
        with suppress(OSError, FileError), open(path, "rb") as file:
            if holds(file, image):
                return Model(file.fileno(), threads, label, path)
    try:
        with memory_file() as copy:
            if external is None:
                copy.write(image)
            else:
                write_with_weights(copy, image, external)
            copy.flush()
            return Model(copy.fileno(), threads, label)
    except OSError as error:
        raise FileError(f"cannot unpickle {label}: {error.strerror}") from None


def open_model(path: str | bytes | os.PathLike[str], threads: int | None) -> Model:
    """Like `load`, but also for a model that this CPU cannot run."""
    check_threads(threads)
    path = checked_path(path, "load")
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a pipe must not block the refusal
    except OSError as error:
        raise FileError(f"cannot load '{path}': {error.strerror}") from None
    try:
        return Model(descriptor, threads, f"'{path}'", os.fsdecode(os.path.realpath(path)))
    finally:
        os.close(descriptor)


def _open_image(image: bytes | bytearray | memoryview, threads: int | None) -> Model:
    check_threads(threads)
    try:
        with memory_file() as copy:
            copy.write(bytes(image))
            copy.flush()
            return Model(copy.fileno(), threads, "the model in memory")
    except OSError as error:
        raise FileError(f"cannot load the model in memory: {error.strerror}") from None


def load(
    path: str | os.PathLike[str] | bytes | bytearray | memoryview, *, threads: int | None = None
) -> Model:
    """Opens an `.om` file, or a copy of its bytes. It holds machine code, so trust it as you would
    a program.

    `threads` defaults to the cores that this process may use.
    """
    # Bytes may also be a path. No path has a zero byte, and every `.om` has.
    if isinstance(path, bytearray | memoryview) or (isinstance(path, bytes) and 0 in path):
        model = _open_image(path, threads)
    else:
        model = open_model(path, threads)
    if model._refusal:
        refusal = model._refused()
        model.close()
        raise refusal
    return model
