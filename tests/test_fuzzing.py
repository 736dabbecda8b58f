"""Whatever graphsink parses itself gives a result or a `graphsink.Error`."""

import struct

import onnx
import pytest
from fuzzing import NUMBERS, generate, mutated_message, mutated_text, survives
from support import model, node, random

import graphsink
from graphsink.runtime import om
from graphsink.runtime.library import crc32c

PICTURE = model(
    [node("Conv", "x w", "a", name="conv"), node("Tanh", "a", name="tanh")],
    {"x": random(1, 3, 8, 8)},
    {"w": random(2, 3, 1, 1)},
    shapes={"x": ["n", 3, "h", "w"]},
)
FIXED, GEARED = {"input_shape": "x:1,3,8,8"}, {"input_shape": "x:-1,3,8,8"}
SQUARES = {"input_shape": "x:1,3,-1,-1"}
STRINGS = {
    "input_shape": ("x:1~4,3,-1,8", {}),
    "input_shape_range": ("x:[1~4,3,-1,8]", {}),
    "dynamic_batch_size": ("1,2,4", GEARED),
    "dynamic_image_size": ("8,8;16,16", SQUARES),
    "dynamic_dims": ("8,8;16,16", SQUARES),
    "out_nodes": ("conv:0;tanh:0", FIXED),
    "output_type": ("tanh:0:FP16", FIXED | {"out_nodes": "tanh:0"}),
    "multi_stream_parallel_mode": ("LoadBalance:4", FIXED),
    "super_kernel_scopes": ("a:conv,t*;None:[x]*", FIXED),
    "optimization_switch": ("gelu:off;ALL:on", FIXED),
}
AIPP = """aipp_op { aipp_mode: static input_format: YUV420SP_U8 src_image_size_w: 12
src_image_size_h: 10 crop: true load_start_pos_w: 2 crop_size_w: 8 crop_size_h: 8 csc_switch: true
matrix_r0c0: 256 input_bias_1: 128 mean_chn_0: 104 var_reci_chn_0: 0.5 }"""
OP_INFO = """{"Tanh": {"input0": {"type": "DT_FLOAT,DT_INT32", "srcAutoCastType": "DT_INT32",
"dstAutoCastType": "DT_FLOAT"}, "opInfo": {"engine": "DNN_VM_AICPU"}}}"""
FILES = [
    ("insert_op_conf", AIPP),
    ("keep_dtype", "conv\nOpType::Tanh  # why\n"),
    ("customize_dtypes", "conv:InputDtype:float16,float16,OutputDtype:float32\n"),
    ("modify_mixlist", '{"black-list": {"to-remove": ["Tanh"], "to-add": ["Conv2D"]}}'),
    ("op_precision_mode", "[ByOpType]\nTanh=high_performance\n[ByNodeName]\nconv=high_precision"),
    ("op_name_map", "Tanh:Relu\n"),
    ("fusion_switch_file", "gelu:off\nALL:on\n"),
    ("fusion_switch_file", '{"Switch": {"GraphFusion": {"ALL": "off"}, "UBFusion": {}}}'),
    ("op_debug_config", "op_debug_config = oom,dump_cce\nop_debug_list = conv,OpType::Tanh"),
    ("init.conf", "AutoCastMode = 1\n"),
    ("aicpu.json", OP_INFO),
]
MODELS = [
    """(float[2, 3, 6, 6] x) => (float[] y)
    <float[2, 3, 1, 1] w = {1, 2, 3, 4, 5, 6}, float[2] b = {1, 2}, int64[2] s = {2, -1}> {
        c = Conv<strides = [1, 1], pads = [1, 1, 1, 1], dilations = [1, 1], group = 1>(x, w, b)
        n = BatchNormalization<epsilon = 0.1>(c, b, b, b, b)
        p = MaxPool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>(n)
        u = ConvTranspose<strides = [2, 1], output_padding = [1, 0]>(p, w)
        r = Reshape(u, s)
        g = Gemm<transB = 1, alpha = 0.5>(r, r, b)
        y = Softmax<axis = 1>(g)
    }""",
    """(int64[n] i, float[n, 4] x) => (float[] y, int64[] at)
    <int64[1] a = {1}, int64[1] z = {3}, int64[4] p = {0, 1, 0, 1}, float[2] s = {1, 2}> {
        g = Gather<axis = 0>(x, i)
        t = Transpose<perm = [1, 0]>(g)
        c = Concat<axis = 0>(t, t)
        l, r = Split<axis = 0, num_outputs = 2>(c)
        k = Slice(l, a, z)
        e = Pad<mode = "edge">(k, p)
        u = Resize<mode = "linear">(e, , s)
        m = ReduceMean<keepdims = 1>(u, a)
        y, at = TopK<axis = 0>(m, a)
    }""",
    """(float[3] x, int64 n) => (float[] y, float[] all) {
        y, all = Loop<body = t (int64 i, bool c, float[3] a) => (bool d, float[3] b, float[3] e) {
            d = Identity(c)
            b = If<then_branch = yes () => (float[3] p) { p = Neg(a) },
                   else_branch = no () => (float[3] q) { q = Add(a, x) }>(c)
            e = LayerNormalization<axis = -1>(b, x)
        }>(n, , x)
    }""",
]


@pytest.mark.parametrize("option", STRINGS)
def test_option_strings(option):
    text, others = STRINGS[option]
    survives(lambda x: generate(PICTURE, **others, **{option: x}), mutated_text, text, 150)


@pytest.mark.parametrize(("name", "text"), FILES, ids=[name for name, _ in FILES])
def test_side_files(name, text, tmp_path):
    path = tmp_path / name
    given = {"op_info_dir": tmp_path} if "." in name else {name: path}

    def attempt(text):
        path.write_text(text)
        generate(PICTURE, precision_mode="allow_mix_precision", **FIXED, **given)

    survives(attempt, mutated_text, text, 150)


@pytest.mark.long
@pytest.mark.parametrize("text", MODELS, ids=["layers", "indexing", "control flow"])
def test_onnx_models(text):
    proto = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> main {text}')
    survives(generate, mutated_message, proto, 300)


def test_om_headers_with_a_right_checksum(tmp_path):
    """Damage that the checksums find is tested elsewhere. This reaches the checks behind them."""
    graphsink.compile(PICTURE, **FIXED).save(path := tmp_path / "m.om")

    def mutate(data, chance):
        fields = list(om.HEADER.unpack_from(data))
        at = chance.choice([1, 2, 4, 5, *range(8, len(fields))])  # code is trusted, so not moved
        new = chance.choice([*NUMBERS, fields[at] + chance.randint(-64, 64), len(data)])
        fields[at] = new % (2**64 if 4 <= at < 14 else 2**32)
        header = om.HEADER.pack(*fields)
        return header + struct.pack("<I", crc32c(header)) + data[om.HEADER_BYTES :]

    def attempt(data):
        path.write_bytes(data)
        graphsink.load(path).summary()

    survives(attempt, mutate, path.read_bytes(), 400)
