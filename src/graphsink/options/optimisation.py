"""The options that switch optimisations off."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from graphsink.options import switches
from graphsink.options.declaration import EVERY_LEVEL, GLOBAL, SESSION, Topic, choice, option
from graphsink.options.ports import names
from graphsink.options.switches import GROUPS, Switches

DISABLED_BY = {
    "RemoveSameConstPass": ("merge_constants",),
    "ConstantFoldingPass": ("constant_folding",),
    "TransOpWithoutReshapeFusionPass": ("merge_transposes", "merge_casts"),
}
# Turning a key off turns these off too: they rely on it to clean up, or would slow every run.
DEPENDANTS = {
    "merge_transposes": ("sink_through_many", "sink_through_one", "sink_through_reshape"),
    "constant_folding": ("scale_weights", "merge_biases", "multiply_by_reciprocal"),
}


def truth(value: Any) -> bool:
    if not isinstance(value, bool) and value not in ("true", "false"):
        raise ValueError("it must be true or false")
    return value in ("true", True)


@dataclass(frozen=True, kw_only=True)
class OptimisationOptions(Topic):
    oo_level: str = choice(
        *("O3", "O1"),
        about="O1 turns off [graph and kernel fusion](optimisation.md).",
        key="ge.oo.level",
        levels=EVERY_LEVEL,
    )
    oo_constant_folding: bool = option(
        truth,
        "false",
        "Whether nodes on constants are computed at build time.",
        True,
        key="ge.oo.constantFolding",
        levels=EVERY_LEVEL,
    )
    oo_dead_code_elimination: bool = option(
        truth,
        "false",
        "Whether a constant condition removes the branch that is not taken.",
        True,
        key="ge.oo.deadCodeElimination",
        levels=EVERY_LEVEL,
    )
    disable_optimizations: tuple[str, ...] | None = option(
        partial(names, separator=","),
        "ConstantFoldingPass,RemoveSameConstPass",
        f"Any of {', '.join(DISABLED_BY)}. Beats every other option.",
        key="ge.disableOptimizations",
        levels=EVERY_LEVEL,
        atc_flag=False,
    )
    fusion_switch_file: Switches | None = option(
        switches.switch_file,
        "fusion_switch.cfg",
        "A file that turns [single fusions](optimisation.md#single-fusions) on or off.",
        key="ge.fusionSwitchFile",
        levels=EVERY_LEVEL,
    )
    optimization_switch: Switches | None = option(
        switches.switch_list,
        "gelu:off;TbeEltwiseFusionPass:on",
        "Turns single fusions on or off. Beats fusion_switch_file.",
        key="ge.optimizationSwitch",
        levels=EVERY_LEVEL,
    )
    jit_compile: int = choice(
        *(1, 0, 2),
        about="0 reuses unfused, [generic kernels](optimisation.md#generic-kernels); "
        "2 does so only if a dim is open.",
        key="ge.jit_compile",
        levels=(GLOBAL, SESSION),
    )

    @property
    def generic_kernels(self) -> bool:
        return self.jit_compile == 0

    @property
    def optimizations_off(self) -> frozenset[str]:
        usual = self.oo_level == "O3" and not self.generic_kernels
        states = {name: usual for group in GROUPS.values() for name in group}
        states["constant_folding"] = self.oo_constant_folding
        states["dead_code_elimination"] = self.oo_dead_code_elimination
        for given in (self.fusion_switch_file, self.optimization_switch):
            states |= switches.resolved(given or {})
        off = {name for name, on in states.items() if not on}
        off.update(*(DISABLED_BY.get(name, ()) for name in self.disable_optimizations or ()))
        if self.generic_kernels:
            off.update(("attention", "winograd", *GROUPS["UBFusion"]))
        return frozenset(off).union(*(DEPENDANTS.get(name, ()) for name in off))

    @property
    def fuses(self) -> bool:
        """Whether any kernel or SuperKernel may compute several source nodes unasked."""
        return not self.optimizations_off.issuperset(GROUPS["UBFusion"])

    def warnings(self) -> Iterator[str]:
        for name in self.disable_optimizations or ():
            if name not in DISABLED_BY:
                yield f"disable_optimizations ignores '{name}'; it knows {', '.join(DISABLED_BY)}"
        for keyword in ("fusion_switch_file", "optimization_switch"):
            for name in switches.unknown(getattr(self, keyword) or {}):
                yield f"{keyword} names '{name}', which is no fusion of graphsink's"
