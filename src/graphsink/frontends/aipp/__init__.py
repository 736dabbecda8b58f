"""Image preprocessing inside the model."""

from graphsink.errors import UnsupportedError
from graphsink.frontends import inputs
from graphsink.frontends.source import Source
from graphsink.ir import Shape, Symbol
from graphsink.options import Options


def resolve(
    source: Source, options: Options
) -> tuple[Source, list[Shape], dict[Symbol, inputs.Column]]:
    """The source with preprocessing before it, the shapes of its inputs, and their gears."""
    if options.insert_op_conf:
        raise UnsupportedError("insert_op_conf is not supported")
    return source, *inputs.resolve(source.inputs, options)
