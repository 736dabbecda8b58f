"""graphsink's `acl` package, the codes of the specification, and small models to run on it."""

import ctypes
import importlib
import sys
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from support import model, node, random

import graphsink

CANN = Path(graphsink.__file__).parent / "compat" / "cann"
sys.path.insert(0, str(CANN / "python"))
acl = importlib.import_module("acl")
rt, mdl, bind = acl.rt, acl.mdl, acl._binding.bind
ascendsk = ctypes.CDLL(str(CANN / "runtime/lib64/libascendsk.so"))

INVALID, UNINITIALIZED, REPEAT_INIT, INVALID_FILE = 100000, 100001, 100002, 100003
REPEAT_FINALIZE, UNSUPPORTED = 100037, 200006
GE_INVALID, BAD_PATH, BAD_ID, BAD_DATA = 145000, 145002, 145003, 145006
SHORT_DYNAMIC_INPUT, NO_GEAR = 145012, 145013
BAD_DEVICE, NO_CONTEXT, OTHER_CONTEXT, SUBSCRIBE, NO_GROUP = 107001, 107002, 107003, 107012, 107014
NO_SUBSCRIBER, TIMEOUT, CAPTURED, NOT_CAPTURED, CAPTURE_MODE = (
    107015,
    107019,
    107027,
    107029,
    107030,
)
RT_UNSUPPORTED, NO_MEMORY, NO_STREAMS = 207000, 207001, 207008
RUN_FAILED, REPORT_TIMEOUT = 507011, 507012
TO_DEVICE, TO_HOST, ON_DEVICE = 1, 2, 3

W1, W2 = random(8, 64), random(64, 8)
_folder = TemporaryDirectory()


def layers(x):
    return np.maximum(x @ W1, 0) @ W2


def saved(name, proto, **options):
    graphsink.compile(proto, **options).save(path := f"{_folder.name}/{name}.om")
    return path


@cache
def layers_om(rows=2, **options):
    """`layers` of [rows, 8]. It has weights, and needs work memory."""
    nodes = [node("MatMul", "x a", "h"), node("Relu", "h", "r"), node("MatMul", "r b", name="last")]
    proto = model(nodes, {"x": random(2, 8)}, {"a": W1, "b": W2}, shapes={"x": [rows, 8]})
    return saved(f"layers{hash((rows, *options.items()))}", proto, **options)


@cache
def lookup_om():
    """Fails when it runs with an index above 3."""
    feeds, table = {"i": np.zeros(1, np.int64)}, {"t": np.arange(4, dtype=np.float32)}
    return saved("lookup", model([node("Gather", "t i", name="pick")], feeds, table))


def ok(result):
    """The outputs of a call that must succeed."""
    *outputs, code = result if isinstance(result, tuple) else (result,)
    assert code == 0, (code, acl.get_recent_err_msg())
    return outputs[0] if len(outputs) == 1 else outputs


def fails(result, code, words=""):
    assert (result[-1] if isinstance(result, tuple) else result) == code
    assert words in acl.get_recent_err_msg()


@contextmanager
def device():
    ok(acl.init())
    try:
        ok(rt.set_device(0))
        yield
    finally:
        ok(acl.finalize())


def upload(array, address=None):
    array = np.ascontiguousarray(array)
    address = address or ok(rt.malloc(array.nbytes, 0))
    ok(rt.memcpy(address, array.nbytes, acl.util.numpy_to_ptr(array), array.nbytes, TO_DEVICE))
    return address


def download(address, shape, dtype=np.float32):
    array = np.empty(shape, dtype)
    ok(rt.memcpy(acl.util.numpy_to_ptr(array), array.nbytes, address, array.nbytes, TO_HOST))
    return array


def dataset(*buffers):
    made = mdl.create_dataset()
    for address, size in buffers:
        assert mdl.add_dataset_buffer(made, acl.create_data_buffer(address, size)) == (made, 0)
    return made


class Loaded:
    """A model with buffers of the sizes that it reports, or of `room` where it reports none."""

    def __init__(self, path=None, *, id=None, room=4096):
        self.id, self.desc = id or ok(mdl.load_from_file(path)), mdl.create_desc()
        ok(mdl.get_desc(self.desc, self.id))

        def buffers(count, size):
            sizes = [size(self.desc, i) or room for i in range(count(self.desc))]
            addresses = [ok(rt.malloc(size, 0)) for size in sizes]
            return addresses, dataset(*zip(addresses, sizes, strict=True))

        self.x, self.inputs = buffers(mdl.get_num_inputs, mdl.get_input_size_by_index)
        self.y, self.outputs = buffers(mdl.get_num_outputs, mdl.get_output_size_by_index)
        self.arguments = self.id, self.inputs, self.outputs

    def run(self, *arrays, shape):
        for array, address in zip(arrays, self.x, strict=False):
            upload(array, address)
        ok(mdl.execute(*self.arguments))
        return download(self.y[0], shape)


def assert_close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-4)


@contextmanager
def subscriber(*streams):
    """A thread that runs the streams' callbacks, as programs write it."""
    done, context = threading.Event(), ok(rt.get_context())

    def poll(_):
        rt.set_context(context)
        while not done.is_set():
            rt.process_report(20)

    thread = ok(acl.util.start_thread(poll, []))
    for stream in streams:
        ok(rt.subscribe_report(thread, stream))
    try:
        yield thread
    finally:
        for stream in streams:
            ok(rt.unsubscribe_report(thread, stream))
        done.set()
        ok(acl.util.stop_thread(thread))


@contextmanager
def held(*streams):
    """Holds the streams back during the block. They are then let go together, in this order."""
    gate, event, go = ok(rt.create_stream()), ok(rt.create_event()), threading.Event()
    with subscriber(gate):
        ok(rt.launch_callback(lambda _: go.wait(), [], 1, gate))
        ok(rt.record_event(event, gate))
        for stream in streams:
            ok(rt.stream_wait_event(stream, event))
        try:
            yield
        finally:
            go.set()
            ok(rt.synchronize_stream(gate))


def stream_with(settings):
    config = rt.create_stream_config_handle()
    for attribute, value in settings.items():
        ok(rt.set_stream_config_opt(config, attribute, value))
    stream = ok(rt.create_stream_v2(config))
    ok(rt.destroy_stream_config_handle(config))
    return stream


def in_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]
