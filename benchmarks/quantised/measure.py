"""Measures one quantised model in every engine, each peer at its fastest right setting."""

from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import onnx

from benchmarks.engines import GRAPHSINK, ONNXRUNTIME, OPENVINO, PEERS, PREPARED
from benchmarks.harness import Case, Failure, Worker, race
from benchmarks.quantised.distance import FloatOutputs

FLOAT32 = "float32"  # graphsink's build of the float model
DEFAULT = "default"
UNSATURATED = "x64quantprecision"  # without VNNI, the default's 16-bit sums can saturate
FOR_QDQ = {
    "qdqisint8allowed": {"session.qdqisint8allowed": "1"},
    "disable_quant_qdq": {"session.disable_quant_qdq": "1"},
}
SETTINGS = {
    ONNXRUNTIME: {
        DEFAULT: {},
        UNSATURATED: {"session.x64quantprecision": "1"},
        **FOR_QDQ,
    },
    # Never bf16, which would also round the parts that the model leaves in float32.
    OPENVINO: {
        DEFAULT: {},
        "no dynamic quantisation": {"DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"},
    },
}
WRONG = 1.5  # times the distance of ONNX Runtime without saturation
INPUTS = 8


@dataclass
class Result:
    milliseconds: dict[str, float] = field(default_factory=dict)
    distances: dict[str, float] = field(default_factory=dict)
    peak_bytes: dict[str, int] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)  # each peer's fastest
    failures: dict[tuple[str, str], str] = field(default_factory=dict)  # by engine and setting
    om_bytes: int = 0

    @contextmanager
    def recording_failure(self, engine: str, setting: str = DEFAULT):
        try:
            yield
        except Failure as failure:
            self.failures[engine, setting] = str(failure)

    def check(self, distance: float) -> None:
        if not (ratio := distance / self.distances[ONNXRUNTIME]) <= WRONG:
            raise Failure(f"is wrong: {distance:.1e} from the float model, {ratio:.1f}x as far")


def settings_to_try(peer: str, case: Case) -> list[str]:
    nodes = onnx.load(case.model, load_external_data=False).graph.node
    dequantises = any(node.op_type == "DequantizeLinear" for node in nodes)
    return [setting for setting in SETTINGS[peer] if dequantises or setting not in FOR_QDQ]


def measure(
    case: Case, source: Case, scratch: Path, *, threads, target, rounds, seconds, quick
) -> Result:
    """`source` is the float model that `case` was made from."""
    result, workers = Result(), {}
    floats = FloatOutputs.of(source, 1 if quick else INPUTS, threads, scratch)

    def start(engine: str, file: Path | None = None, setting: str = DEFAULT) -> Worker:
        settings = SETTINGS[engine][setting] if engine in PEERS else {}
        return Worker(engine, case, threads, file, target == "x86-64-v3", settings)

    def fastest_right_setting(peer: str) -> str | None:
        right = {}
        with ExitStack() as stack:
            for setting in settings_to_try(peer, case):
                if quick and right:
                    break
                with result.recording_failure(peer, setting):
                    worker = stack.enter_context(start(peer, setting=setting))
                    result.check(floats.distance(worker))
                    right[setting] = worker
            times = race(right, 3, seconds / 3) if len(right) > 1 else dict.fromkeys(right, 0)
        return min(times, key=times.get, default=None)

    try:
        yardstick = start(ONNXRUNTIME, setting=UNSATURATED)
    except Failure:  # that setting cannot load some QDQ files; without integers nothing saturates
        yardstick = start(ONNXRUNTIME, setting="disable_quant_qdq")
    with yardstick as worker:
        result.distances[ONNXRUNTIME] = floats.distance(worker)
    with ExitStack() as stack:
        for peer in PEERS:
            if setting := fastest_right_setting(peer):
                result.settings[peer] = setting
                workers[peer] = stack.enter_context(start(peer, setting=setting))
                result.peak_bytes[peer] = workers[peer].ask("peak_bytes")
        with result.recording_failure(GRAPHSINK):
            case.build(om := scratch / "quantised.om", target=target)
            result.om_bytes = om.stat().st_size
            worker = stack.enter_context(start(GRAPHSINK, om))
            result.peak_bytes[GRAPHSINK] = worker.ask("peak_bytes")
            result.distances[GRAPHSINK] = floats.distance(worker)
            result.check(result.distances[GRAPHSINK])
            workers[GRAPHSINK] = worker
        with result.recording_failure(FLOAT32):
            source.build(om := scratch / "float32.om", target=target)
            worker = stack.enter_context(start(GRAPHSINK, om))
            floats.references[source.inputs].check(worker)
            workers[FLOAT32] = worker
        result.milliseconds = race(workers, rounds, seconds)
        if quick:
            result.peak_bytes.clear()
            return result
        for peer, setting in result.settings.items():
            with suppress(Failure):  # a peer that cannot save this model keeps its figure for .onnx
                workers[peer].ask("prepare", str(file := scratch / f"{peer}{PREPARED}"))
                with start(peer, file, setting) as worker:
                    result.peak_bytes[peer] = min(result.peak_bytes[peer], worker.ask("peak_bytes"))
    return result
