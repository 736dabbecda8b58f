"""Latency beside ONNX Runtime and OpenVINO, on the same fixed shapes and threads."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import report
from benchmarks.engines import ENGINES, GRAPHSINK, ONNXRUNTIME, OPENVINO, PEERS
from benchmarks.harness import Case, Failure, Reference, Worker, race


@dataclass
class Result:
    milliseconds: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    openvino_used_avx512: bool = False
    avx512_was_hidden: bool = False

    def cell(self, engine: str) -> str:
        if engine in self.failures:
            return self.failures[engine].partition(":")[0]
        return report.milliseconds(self.milliseconds[engine])


def measure(name: str, om: Path, *, threads, target, rounds, seconds) -> Result:
    case, result, avx2 = Case.named(name), Result(), target == "x86-64-v3"
    with ExitStack() as stack:

        def start(engine: str) -> Worker:
            if engine == GRAPHSINK:
                case.build(om, target=target)
            file = om if engine == GRAPHSINK else None
            return stack.enter_context(Worker(engine, case, threads, file, avx2))

        workers = {ONNXRUNTIME: start(ONNXRUNTIME)}
        reference = Reference.of(name, workers[ONNXRUNTIME].outputs())
        for engine in (OPENVINO, GRAPHSINK):
            try:
                worker = start(engine)
                result.errors[engine] = reference.check(worker)
                workers[engine] = worker
            except Failure as failure:
                result.failures[engine] = str(failure)
        result.avx512_was_hidden = workers[ONNXRUNTIME].ask("sees_only_avx2")
        if avx2 and OPENVINO in workers:
            result.openvino_used_avx512 = workers[OPENVINO].ask("uses_avx512")
        result.milliseconds = race(workers, rounds, seconds)
    return result


def run(scratch: Path, *, models, threads, target, rounds, seconds) -> bool:
    report.header("Model", *(f"{engine} ms" for engine in ENGINES), "Against faster peer", "Error")
    speeds, notes, unlimited = {}, [], []
    for name in models:
        settings = {"threads": threads, "target": target, "rounds": rounds, "seconds": seconds}
        result = measure(name, scratch / "model.om", **settings)
        times, verdict = result.milliseconds, ("", "")
        if GRAPHSINK in times:
            speeds[name] = min(times[peer] for peer in PEERS if peer in times) / times[GRAPHSINK]
            verdict = f"{speeds[name]:.2f}x", f"{result.errors[GRAPHSINK]:.1e}"
        report.row(name, *map(result.cell, ENGINES), *verdict)
        notes += [f"{name}: {engine} {why}" for engine, why in result.failures.items()]
        if result.openvino_used_avx512:
            unlimited.append(name)
    report.speeds(speeds, len(models))
    notes.append(report.timing(threads, target, rounds, seconds))
    notes.append("Error is graphsink's largest relative L2 error against ONNX Runtime.")
    if target == "x86-64-v3":
        still = f", but still chose AVX-512 kernels on {', '.join(unlimited)}" if unlimited else ""
        notes.append(f"OpenVINO ran with ONEDNN_MAX_CPU_ISA=AVX2{still}.")
        if result.avx512_was_hidden:
            notes.append(
                "AVX-512 was hidden from both peers, by answering CPUID in the CPU's place."
            )
        else:
            notes.append("ONNX Runtime could not be limited: it uses all that this CPU has.")
    report.notes(notes)
    return len(speeds) == len(models)
