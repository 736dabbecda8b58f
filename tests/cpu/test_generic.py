"""Generic kernels, the driver's interpreter and the bounds check, on every target."""

import pytest
from cpu.formulas import feed, op, weight


# Emulation is slow, so this is the one quick test that runs aarch64 kernels.
@pytest.mark.parametrize("target", ["x86-64-v3", "x86-64-v4", "aarch64"], indirect=True)
@pytest.mark.parametrize("checked", [False, True])
def test_generic_kernels(check, tmp_path, checked):
    (config := tmp_path / "debug.cfg").write_text("op_debug_config=oom" * checked)
    image = op("Conv", feed("n", 5, 7, 9), weight(19, 5, 3, 2), pads=[1, 0, 1, 1])
    outputs = {"image": image, "rows": op("Softmax", op("MatMul", feed("n", 33), weight(33, 70)))}
    check(outputs, [{"n": 1}, {"n": 11}], jit_compile=0, op_debug_config=config)
