"""The math and cast headers, against the NumPy references and ml_dtypes."""

import ctypes
import platform
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import ziglang

import graphsink
from graphsink.ir import dtypes
from graphsink.ir.dtypes import FLOAT32, FLOAT64, FLOATS, INT8, INT64, INTEGERS, UINT8, UINT64
from graphsink.ops.elementwise import FUNCTIONS, Cast, Elementwise

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ZIG = Path(ziglang.__file__).with_name("zig")
INCLUDE = Path(graphsink.__file__).parent / "backends" / "cpu" / "include"
FLAGS = "-O2 -ffreestanding -nostdlib -fno-math-errno -ffp-contract=off -fwrapv -fPIC -Wall -Werror"
TARGETS = {  # by their own number of lanes
    16: "-target x86_64-linux-gnu -march=x86-64-v4 -mprefer-vector-width=512",
    8: "-target x86_64-linux-gnu -march=x86-64-v3",
    4: "-target aarch64-linux-gnu",
}
HOST_LANES = 4 if platform.machine() == "aarch64" else 8

OPERATORS = {"equal", "less", "less_equal", "not", "and", "or", "xor", "where", "wrap_index"}
OPERATORS |= {"fma"}  # has three operands, and is one instruction
BINARY = {"add", "sub", "mul", "div", "rem", "pow", "max", "min", "shift_left", "shift_right"}
ULPS = {  # allowed in float32, and in float64, where the reference has its own error
    "exp": (2.3, 1),
    "expm1": (1.6, 2),
    "log": (1.3, 1),
    "log1p": (1.5, 1),
    "log2": (1.5, 1),
    "log10": (1.5, 2),
    "sin": (1.6, 2),
    "cos": (1.6, 2),
    "tan": (3, 4),
    "atan": (2, 2),
    "tanh": (2.6, 3),
    "erf": (1.2, 3),
    "sigmoid": (3.6, 4),
    "gelu": (None, 8),
    "pow": (0.51, 1),
}
FAST_ERRORS = {  # relative, but absolute for GELU
    "fast_exp": 1.1e-4,
    "fast_sigmoid": 1.1e-4,
    "fast_tanh": 7.3e-5,
    "fast_erf": 6.8e-5,
    "fast_gelu": 9e-5,
}
VECTOR = [*ULPS, *FAST_ERRORS, "rem", "exp_nonpositive"]
SCALAR = [
    (name, dtype)
    for name, function in FUNCTIONS.items()
    for dtype in (*INTEGERS, *FLOATS)
    if name not in OPERATORS and dtype in function.accepts
]


def c_type(dtype):
    return f"{dtype.kind}{8 * dtype.itemsize}"


def storage(dtype):
    return np.dtype(f"u{dtype.itemsize}")


def vector_loop(name):
    operands = "vf_load(a + i), vf_load(b + i)" if name in BINARY else "vf_load(a + i)"
    return f"""void map_vf_{name}(i64 count, f32 *y, f32 *a, f32 *b) {{
        ROLLED for (i64 i = 0; i < count; i += GS_LANES) vf_store(y + i, vf_{name}({operands}));
    }}"""


def scalar_loop(function, result, operand, binary=False):
    result, operand = c_type(result), c_type(operand)
    return f"""void map_{function}(i64 count, {result} *y, {operand} *a, {operand} *b) {{
        ROLLED for (i64 i = 0; i < count; i++) y[i] = {function}(a[i]{", b[i]" * binary});
    }}"""


def scalar_loops():
    for name, dtype in SCALAR:
        yield scalar_loop(f"{c_type(dtype)}_{name}", dtype, dtype, name in BINARY)
    for dtype in (INT64, UINT64):
        yield scalar_loop(f"{c_type(dtype)}_from_f64", dtype, FLOAT64)
    for dtype in (*dtypes.NARROW_FLOATS, *dtypes.NARROW_INTEGERS):
        wide = dtypes.arithmetic_type(dtype)
        yield scalar_loop(f"{dtype}_decode", wide, storage(dtype))
        yield scalar_loop(f"{dtype}_encode", storage(dtype), wide)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Builds a library of loops. A warning or an undefined symbol is an error."""

    @cache
    def build(target, lanes):
        stem = tmp_path_factory.mktemp("math") / "loops"
        lines = ['#include "scalar_math.h"', '#include "casts.h"', *map(vector_loop, VECTOR)]
        flags = [*FLAGS.split(), *target.split(), f"-DGS_LANES={lanes}", f"-I{INCLUDE}"]
        if target == TARGETS[lanes]:
            lines += scalar_loops()
        else:
            flags.append("-Wno-psabi")  # vectors wider than the registers
        stem.with_suffix(".c").write_text("\n".join(lines))
        subprocess.run([ZIG, "clang", *flags, "-c", f"{stem}.c", "-o", f"{stem}.o"], check=True)
        link = ["ld.lld", "-shared", "--no-undefined", f"{stem}.o", "-o", f"{stem}.so"]
        subprocess.run([ZIG, *link], check=True)
        return f"{stem}.so"

    return build


@pytest.fixture(scope="module")
def call(build):
    """Maps a C function over arrays."""

    def call(function, dtype, *operands, lanes=HOST_LANES, target=TARGETS[HOST_LANES]):
        count = len(operands[0])
        padded = count + -count % lanes
        arrays = [np.empty(padded, dtype), *(np.resize(x, padded) for x in operands)]
        loop = ctypes.CDLL(build(target, lanes))[f"map_{function}"]
        loop(ctypes.c_int64(padded), *(ctypes.c_void_p(x.ctypes.data) for x in arrays))
        return arrays[0][:count]

    return call


def random_bits(rng, dtype, count):
    return np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)


def special_values(dtype):
    if dtype in INTEGERS:
        low, high = dtypes.finite_range(dtype)
        small = np.array([*range(-3, 10), 15, 16, 31, 32, 63, 64, 65]).astype(dtype)
        return np.concatenate([small, np.array([low, low + 1, high - 1, high], dtype)])
    info = np.finfo(dtype)
    limits = [info.smallest_subnormal, info.tiny, info.eps, 2 / info.eps, info.max]
    hardest_angles = [np.pi / 2, np.pi, 16367173 * 2.0**72]
    x = np.array([0, 0.5, 1, 1.5, 2, 2.5, 3, *limits, *np.log(limits), *hardest_angles], dtype)
    x = np.concatenate([x, np.nextafter(x, 0), np.nextafter(x, np.inf), [np.inf, np.nan]])
    return np.concatenate([x, -x]).astype(dtype)


def samples(name, dtype, count=5000):
    """Operands: special values in every pairing, random bits, and the ranges that matter."""
    rng = np.random.default_rng(0)
    special = special_values(dtype)
    if name not in BINARY:
        spreads = [rng.uniform(-limit, limit, count) for limit in (0.01, 1, 6, 40, 110, 750, 2e5)]
        ranges = np.concatenate(spreads).astype(dtype)
        return [np.concatenate([special, random_bits(rng, dtype, 2 * count), ranges])]
    groups = [
        [np.repeat(special, len(special)), np.tile(special, len(special))],
        [random_bits(rng, dtype, count), random_bits(rng, dtype, count)],
        rng.integers(-70, 70, (2, count)).astype(dtype),
    ]
    if dtype in FLOATS:  # powers over the whole range, from bases near 1 too
        base = np.exp(rng.normal(size=count) * 10 ** rng.uniform(-5, 1, count))
        logarithm = rng.uniform(-1.2, 1.1, count) * np.log(np.finfo(dtype).max)
        groups.append(np.array([base, logarithm / np.log(base)], dtype))
    a, b = np.concatenate(groups, axis=1)
    return [a[b != 0], b[b != 0]] if dtype in INTEGERS and FUNCTIONS[name].faults else [a, b]


def assert_identical(actual, expected):
    """Equal to the bit, but for NaN payloads."""
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(*(np.signbit(x) & (x == x) for x in (actual, expected)))


def assert_close(name, actual, operands):
    exact = Elementwise(name).reference(*(x.astype(FLOAT64) for x in operands))
    x = operands[0]
    if name == "sigmoid":  # the reference's exp(-x) overflows where the result is denormal
        exact = np.where(x < -700, np.exp(x.astype(FLOAT64)), exact)
    rounded = exact.astype(actual.dtype)
    special = ~np.isfinite(rounded) | (exact == 0)
    if name == "fast_exp":  # a result within its error of overflow may still be finite
        special &= ~(np.isfinite(actual) & (exact != 0) & np.isfinite(exact))
    assert_identical(actual[special], rounded[special])
    if name == "fast_gelu":
        allowed = FAST_ERRORS[name]
    elif name in FAST_ERRORS:
        allowed = FAST_ERRORS[name] * np.maximum(np.abs(exact), 1e-34)
    elif (ulps := ULPS[name][FLOATS.index(actual.dtype)]) is None:
        allowed = 1.7e-7 * np.maximum(1, np.abs(x))
    else:
        allowed = ulps * np.spacing(np.abs(rounded)).astype(FLOAT64)
    if name == "gelu":  # x multiplies the rounding error of a denormal erfc
        allowed = np.maximum(allowed, 40 * np.finfo(FLOAT64).smallest_subnormal)
    wrong = ~special & ~(np.abs(actual - exact) <= allowed)
    assert not wrong.any(), f"{name}{[x[wrong] for x in operands]} gives {actual[wrong]}"


@pytest.mark.parametrize("lanes", TARGETS)
def test_headers_build_with_no_warning_and_no_library(build, lanes):
    build(TARGETS[lanes], lanes)


@pytest.mark.parametrize(("name", "dtype"), SCALAR, ids=str)
def test_scalar_function_matches_its_reference(call, name, dtype):
    operands = samples(name, dtype)
    actual = call(f"{c_type(dtype)}_{name}", dtype, *operands)
    if dtype in FLOATS and name in ULPS | FAST_ERRORS:
        assert_close(name, actual, operands)
    elif name in ("max", "min"):  # NumPy's choice between 0 and -0 depends on the machine
        np.testing.assert_array_equal(actual, Elementwise(name).reference(*operands))
    else:
        assert_identical(actual, Elementwise(name).reference(*operands))


@pytest.mark.parametrize("lanes", TARGETS)
@pytest.mark.parametrize("name", [*ULPS, *FAST_ERRORS, "rem"])
def test_vector_function_has_the_bits_of_the_scalar_one(call, name, lanes):
    operands = samples(name, FLOAT32)
    actual = call(f"vf_{name}", FLOAT32, *operands, lanes=lanes)
    assert_identical(actual, call(f"f32_{name}", FLOAT32, *operands))


@pytest.mark.skipif("avx512vl" not in Path("/proc/cpuinfo").read_text(), reason="needs AVX-512")
@pytest.mark.parametrize("name", ULPS | FAST_ERRORS)
def test_avx512_gives_the_same_bits(call, name):
    operands = samples(name, FLOAT32)
    actual = call(f"vf_{name}", FLOAT32, *operands, lanes=16, target=TARGETS[16])
    assert_identical(actual, call(f"vf_{name}", FLOAT32, *operands))


@pytest.mark.parametrize("lanes", TARGETS)
def test_exp_nonpositive_is_exp_without_denormals(call, lanes):
    x = -np.abs(np.append(samples("exp", FLOAT32), np.linspace(86, 89, 1000, dtype=FLOAT32)))
    actual = call("vf_exp_nonpositive", FLOAT32, x, lanes=lanes)
    assert_identical(actual, np.where(x < -125.5 * np.log(2), 0, call("f32_exp", FLOAT32, x)))
    assert (actual[x == 0] == 1).all()
    assert actual[actual > 0].min() >= np.finfo(FLOAT32).tiny


def test_cos_of_the_float64_nearest_to_a_multiple_of_half_pi(call):
    """The answer is mpmath's, since NumPy's can be 8 ulp off here."""
    actual = call("f64_cos", FLOAT64, np.array([6381956970095103 * 2.0**797]))
    np.testing.assert_array_max_ulp(actual, [float.fromhex("-0x1.14ae72e6ba22fp-61")], 1)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_exact_powers_are_exact(call, dtype):
    limit = 2 / np.finfo(dtype).eps
    cases = [(a, b, a**b) for a in range(-200, 200) for b in range(54) if abs(a**b) < limit]
    a, b, power = np.array([*cases, *((n * n, 0.5, n) for n in range(999))], dtype).T
    assert_identical(call(f"{c_type(dtype)}_pow", dtype, a, b), power)


def exact_cases(dtype):
    """Each function's operands, and the answer, which needs no library to know."""
    info = np.finfo(dtype)
    twos = np.arange(info.minexp - info.nmant, info.maxexp)
    tens = np.arange(int(np.log10(info.tiny)), int(np.log10(info.max)) + 1)
    few = tens[np.abs(tens) <= 22]  # 1e23 is a tie in float64
    yield "log2", [np.ldexp(1.0, twos)], twos
    yield "log10", [[float(f"1e{k}") for k in tens]], tens
    yield "pow", [np.full(len(twos), 2), twos], np.ldexp(1.0, twos)
    yield "pow", [np.full(len(few), 10), few], [float(f"1e{k}") for k in few]
    if dtype == FLOAT32:  # in float64, the tangent of the nearest number is not 1
        yield "tan", [np.array([-3, -1, 0, 1, 3]) * np.pi / 4], [1, -1, 0, 1, -1]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_kernels_and_folding_give_the_exact_values(call, dtype):
    for name, operands, answer in exact_cases(dtype):
        operands, answer = np.array(operands, dtype), np.array(answer, dtype)
        assert_identical(call(f"{c_type(dtype)}_{name}", dtype, *operands), answer)
        assert_identical(Elementwise(name).reference(*operands), answer)
        if dtype == FLOAT32:
            assert_identical(call(f"vf_{name}", dtype, *operands), answer)


@pytest.mark.parametrize("dtype", [INT64, UINT64], ids=str)
def test_floats_saturate_to_integers(call, dtype):
    edges = np.array([-(2.0**63), 2.0**63, 2.0**64])
    x = np.concatenate([*samples("cast", FLOAT64), edges, np.nextafter(edges, 0)])
    assert_identical(call(f"{c_type(dtype)}_from_f64", dtype, x), Cast(dtype).reference(x))


@pytest.mark.parametrize("dtype", [*dtypes.NARROW_FLOATS, *dtypes.NARROW_INTEGERS], ids=str)
def test_every_narrow_value_decodes(call, dtype):
    bits = np.arange(256**dtype.itemsize).astype(storage(dtype))
    wide = dtypes.arithmetic_type(dtype)
    assert_identical(call(f"{dtype}_decode", wide, bits), bits.view(dtype).astype(wide))


@pytest.mark.parametrize("dtype", dtypes.NARROW_FLOATS, ids=str)
def test_narrow_floats_round_at_and_beside_every_tie(call, dtype):
    ties = np.arange(1 << 20, dtype=np.uint32) << 12  # float16's too, which has the most
    x = np.concatenate([ties - 1, ties, ties + 1]).view(FLOAT32)
    actual, expected = call(f"{dtype}_encode", storage(dtype), x), x.astype(dtype)
    differs = actual != expected.view(storage(dtype))
    assert np.isnan(actual.view(dtype)[differs]).all()
    assert np.isnan(expected[differs]).all()


@pytest.mark.parametrize("dtype", dtypes.NARROW_INTEGERS, ids=str)
def test_narrow_integers_wrap(call, dtype):
    x = np.arange(-128, 128).astype(INT8)
    assert_identical(call(f"{dtype}_encode", UINT8, x), x.astype(dtype).view(UINT8))
