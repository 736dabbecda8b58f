"""The operators that may take over twice ONNX Runtime's time, each with the reason."""

NO_INTEGER_KERNELS = "It runs on float32 kernels, and ONNX Runtime uses VNNI where a CPU has it."
PACKED_SEQUENCES = (
    "A sequence crosses the model's boundary as one tensor, so its items are copied on the way in "
    "and out. ONNX Runtime passes pointers."
)

EXCEPTIONS = {  # by the start of the cases' names
    "MatMul float64": "Only float32 has a register-tiled product.",
    "MatMul [1,2048] [": "It packs its right operand on every run, which one row does not repay.",
    "EyeLike": "It tests each element's place. ONNX Runtime clears memory and sets a diagonal.",
    "Det [16,64,64]": "Each step of its elimination copies what is left of the matrices.",
    "SequenceEmpty": "It computes nothing. Python takes a few microseconds to unpack the list.",
    **dict.fromkeys(("MatMulInteger", "QLinearMatMul", "QLinearConv"), NO_INTEGER_KERNELS),
    **dict.fromkeys(
        (
            "SequenceAt",
            "SequenceErase",
            "SequenceInsert",
            "SequenceLength",
            "SequenceMap",
            "ConcatFromSequence",
        ),
        PACKED_SEQUENCES,
    ),
}


def reason_for(case: str) -> str | None:
    return next((why for start, why in EXCEPTIONS.items() if case.startswith(start)), None)
