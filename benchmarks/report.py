"""Prints results as Markdown, a row as soon as it is measured."""

import os
import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from statistics import geometric_mean, median


def header(*columns: str) -> None:
    row(*columns)
    print("|---" + "|---:" * (len(columns) - 1) + "|")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def notes(lines: list[str]) -> None:
    if lines:
        print("", *(f"- {line}" for line in lines), sep="\n")


def speeds(ratios: dict[str, float], models: int) -> None:
    if ratios:
        slowest = min(ratios, key=ratios.get)
        print(
            f"\nOn {len(ratios)} of {models} models: median {median(ratios.values()):.2f}x,",
            f"least {ratios[slowest]:.2f}x ({slowest}),",
            f"geometric mean {geometric_mean(ratios.values()):.2f}x.",
        )


def timing(threads: int, target: str, rounds: int, seconds: float) -> str:
    return f"Target {target}, {threads} threads, median of {rounds} rounds of {seconds} s."


def milliseconds(value: float) -> str:
    return f"{value:.3f}" if value < 1 else f"{value:.2f}" if value < 100 else f"{value:.0f}"


def megabytes(count: float) -> str:
    return f"{count / 1e6:.1f}" if count > 1e6 else f"{count / 1e6:.3f}"


def machine() -> None:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    cpu = {key.strip(): value.strip() for key, _, value in lines}
    name = cpu.get("model name", platform.machine())
    if "cpu family" in cpu:  # virtual machines give vague names
        name += f" (family {cpu['cpu family']}, model {cpu['model']})"
    packages = ", ".join(map(_version, ("graphsink", "onnxruntime", "openvino")))
    print(f"\n{name}, {len(os.sched_getaffinity(0))} cores.")
    print(f"Python {platform.python_version()}, {packages}.")


def _version(package: str) -> str:
    try:
        return f"{package} {version(package)}"
    except PackageNotFoundError:
        return f"{package} (no installed version)"
