"""The machines that code can be built for. Every tile size derives from these few facts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from graphsink.errors import OptionError
from graphsink.runtime.library import host_instruction_set, host_runs

KIB = 1024


@dataclass(frozen=True)
class Target:
    instruction_set: str
    flags: tuple[str, ...]
    lanes: int  # float32 elements in a vector
    registers: int
    l1_bytes: int
    l2_bytes: int
    # Clang's flags for each feature that such a CPU may have, the most valuable first.
    feature_flags: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    features: frozenset[str] = frozenset()  # those that kernels may use

    def flags_for(self, features: Iterable[str]) -> tuple[str, ...]:
        """A feature without flags gets the portable definition of its instructions."""
        return tuple(flag for name in sorted(features) for flag in self.feature_flags.get(name, ()))


_X86 = ("-target", "x86_64-linux-gnu")
# Unlike several -march flags, these add up.
_ARM_FEATURES = {
    name: ("-Xclang", "-target-feature", "-Xclang", f"+{name}")
    for name in ("i8mm", "dotprod", "bf16")
}

# The cache sizes are the smallest that are common among CPUs of each kind.
TARGETS = {
    target.instruction_set: target
    for target in (
        Target(
            "x86-64-v3",
            (*_X86, "-march=x86-64-v3"),
            8,
            16,
            32 * KIB,
            512 * KIB,
            {"vnni": ("-mavxvnni",)},
        ),
        # Without the last flag, Clang splits 512-bit vectors in two.
        Target(
            "x86-64-v4",
            (*_X86, "-march=x86-64-v4", "-mprefer-vector-width=512"),
            16,
            32,
            32 * KIB,
            1024 * KIB,
            {
                "amx": ("-mamx-tile", "-mamx-int8", "-mamx-bf16"),
                "vnni": ("-mavx512vnni",),
                "bf16": ("-mavx512bf16",),
            },
        ),
        Target(
            "aarch64",
            ("-target", "aarch64-linux-gnu", "-mno-outline-atomics"),
            4,
            32,
            64 * KIB,
            1024 * KIB,
            _ARM_FEATURES,
        ),
    )
}


def find_target(name: str) -> Target:
    """`name` is "native", or an instruction set and its features, as in "x86-64-v4+vnni"."""
    if name != "native":
        base, *features = name.split("+")
        return replace(TARGETS[base], features=frozenset(features))
    if (target := TARGETS.get(host_instruction_set())) is None:
        message = "this CPU lacks AVX2 or FMA, which graphsink's code needs"
        raise OptionError(message, hint="name a target to build for another machine")
    present = (x for x in target.feature_flags if host_runs(f"{target.instruction_set}+{x}"))
    return replace(target, features=frozenset(present), **_host_caches())


def _host_caches() -> dict[str, Any]:
    sizes = {}
    for cache in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size"):
        level, kind = ((cache.parent / name).read_text().strip() for name in ("level", "type"))
        if level in ("1", "2") and kind != "Instruction":
            sizes[f"l{level}_bytes"] = int(cache.read_text().strip().removesuffix("K")) * KIB
    return sizes
