"""Image preprocessing inside the model: an input takes raw bytes, and AIPP makes its tensor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from graphsink import ops
from graphsink.errors import OptionError
from graphsink.frontends.common.source import Around, DeclaredInput, Source, SourceNode, stamp
from graphsink.ir import Shape, Symbol, Value, dims, dtypes
from graphsink.options import Options
from graphsink.options.aipp_config import INVALID, Block, read_config
from graphsink.prepare import inputs
from graphsink.prepare.aipp.dynamic import PARAMETERS, Dynamic
from graphsink.prepare.aipp.picture import Picture
from graphsink.prepare.aipp.static import Static


def resolve(
    source: Source, options: Options
) -> tuple[Source, list[Shape], dict[Symbol, inputs.Column]]:
    """The source with preprocessing before it, the shapes of its inputs, and their gears."""
    if not options.insert_op_conf:
        return source, *inputs.resolve(source.inputs, options)
    blocks = _blocks_by_input(source, options.insert_op_conf, options)
    shapes, gears = inputs.resolve(source.inputs, options)
    layout = options.input_format or ("NHWC" if source.framework == "tensorflow" else "NCHW")
    declared, facts = list(source.inputs), source.facts
    stages: dict[int, tuple[Static | Dynamic, list[int]]] = {}  # with the inputs that each reads

    for k, block in sorted(blocks.items()):
        picture = Picture.of(declared[k], shapes[k], layout, gears, block)
        stage = Dynamic(block, picture) if block.dynamic else Static(block, picture)
        declared[k], shapes[k] = _bytes(picture.name, stage.shape), stage.shape
        facts |= {f"aipp.{k}": "dynamic" if block.dynamic else "static"}
        facts |= {f"input.{k}.format": "NHWC"}
        stages[k] = stage, [k]
        if isinstance(stage, Dynamic):
            facts[f"aipp.{k}.parameters"] = str(len(declared))
            facts[f"aipp.{k}.max_src_image_size"] = str(block["max_src_image_size"])
            name = PARAMETERS if len(stages) == 1 else f"{PARAMETERS}_{picture.name}_0_aipp"
            if any(x.name == name for x in declared):
                raise block.error(f"the model already has an input named '{name}'")
            stages[k][1].append(len(declared))
            declared.append(_bytes(name, stage.parameters_shape))
            shapes.append(stage.parameters_shape)

    def build(values: Sequence[Value], around: Around) -> Mapping[str, Value]:
        tensors = list(values[: len(source.inputs)])
        for k, (stage, positions) in stages.items():
            tensors[k] = _preprocessed(stage, [values[i] for i in positions], around)
        return source.build(tensors, around)

    used = (dim for shape in shapes for dim in shape if isinstance(dim, Symbol))
    gears = {symbol: gears[symbol] for symbol in used if symbol in gears}
    return replace(source, inputs=declared, build=build), shapes, gears


def _preprocessed(stage: Static | Dynamic, raw: Sequence[Value], around: Around) -> Value:
    picture, name = stage.picture, f"{stage.picture.name}/aipp"

    def apply(given: Sequence[Value]) -> list[Value]:
        start = next(dims.serials)
        stamp(results := [ops.cast(stage.build(*given), picture.dtype)], start, name)
        return results

    x: Value = around(SourceNode(name, "Aipp"), raw, apply)[0]
    # The transpose has no origin, since the layout pass will carry it far into the model.
    return ops.move_axis(x, 1, 3) if picture.channels_last else x


def _bytes(name: str, shape: Shape) -> DeclaredInput:
    spelled = tuple(dim if isinstance(dim, int) else str(dim) for dim in shape)
    return DeclaredInput(name, dtypes.UINT8, spelled)


def _blocks_by_input(source: Source, path: str, options: Options) -> dict[int, Block]:
    if options.dynamic_dims:
        hint = "AIPP goes with dynamic_batch_size or dynamic_image_size"
        raise OptionError("insert_op_conf and dynamic_dims exclude each other", hint=hint)
    if options.input_format not in (None, "NCHW", "NHWC"):
        message = f"insert_op_conf needs input_format NCHW or NHWC, not {options.input_format}"
        raise OptionError(message, code=INVALID)
    names, blocks = [x.name for x in source.inputs], dict[int, Block]()
    for block in read_config(path):
        field = "related_input_name" if block["related_input_name"] else "related_input_rank"
        keys = names if block["related_input_name"] else list(range(len(names)))
        if block[field] not in keys:
            hint = f"the inputs, from rank 0 on, are {', '.join(map(repr, names)) or 'none'}"
            raise block.error(f"{field} is {block[field]!r}, which is no input", field, hint=hint)
        if (k := keys.index(block[field])) in blocks:
            cause = f"input '{names[k]}' already has a block, at {blocks[k].place()}"
            raise block.error(cause, field, hint=f"give each block its own {field}")
        if names[k] in (options.input_fp16_nodes or ()):
            message = f"{block.place(field)}: input '{names[k]}' has both AIPP and input_fp16_nodes"
            hint = "remove it from input_fp16_nodes; with AIPP it takes uint8"
            raise OptionError(message, hint=hint, code="E10034")
        if unused := block.of_other_mode:
            options.logger.warning(
                "%s: this aipp_mode does not use %s", block.place(*unused), ", ".join(unused)
            )
        blocks[k] = block
    return blocks
