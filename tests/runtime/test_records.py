"""The driver's records have the layout of the C structs that read them."""

import pytest

from graphsink.backends.cpu.toolchain.clang import INCLUDES, zig
from graphsink.backends.host import driver_data, records
from graphsink.runtime.library import ABI_VERSION, BAD_FILE, BAD_INPUT, RUN_FAILED

STRUCTS = {
    '#include "bounds.h"': {
        "gs_program": records.Program,
        "gs_state_tensor": records.StateTensor,
        "gs_start_dim": records.StartDim,
        "gs_port": records.Port,
        "gs_launch": records.Launch,
        "gs_task": records.Task,
        "limits": records.Limits,
        "extent": records.Extent,
    },
    driver_data.INTERPRETER: {"header": driver_data.Header, "instruction": driver_data.Instruction},
}
CONSTANTS = {
    "GS_ABI_VERSION": ABI_VERSION,
    "GS_BAD_FILE": BAD_FILE,
    "GS_BAD_INPUT": BAD_INPUT,
    "GS_RUN_FAILED": RUN_FAILED,
}


@pytest.mark.parametrize("prelude", STRUCTS, ids=["launches", "interpreter"])
def test_c_agrees_with_python(prelude, tmp_path):
    facts = [f"{name} == {value}" for name, value in CONSTANTS.items()]
    for struct, record in STRUCTS[prelude].items():
        facts.append(f"sizeof({struct}) == {8 * len(record._fields)}")
        for position, field in enumerate(record._fields):
            facts.append(f"__builtin_offsetof({struct}, {field}) == {8 * position}")
    assertions = (f'_Static_assert({fact}, "");' for fact in facts)
    (tmp_path / "layout.c").write_text("\n".join([prelude, *assertions]))
    zig("clang", "-fsyntax-only", "layout.c", *(f"-I{path}" for path in INCLUDES), folder=tmp_path)
