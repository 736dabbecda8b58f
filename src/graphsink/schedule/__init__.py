"""Graph to program: fusion, the order of kernels, and the memory plan. Knows no instruction set."""

from graphsink.ir import Graph, Module
from graphsink.schedule.blocks import Block
from graphsink.schedule.program import Program, Routine
from graphsink.schedule.scalars import Buffer


def schedule(module: Module) -> Program:
    return Program(module, [_routine(variant.graph) for variant in module.variants])


def _routine(graph: Graph) -> Routine:
    inputs = [Buffer(value.dtype, value.size) for value in graph.inputs]
    block = Block(graph, inputs)
    for position, value in enumerate(graph.outputs):
        block.deliver(position, value)
    return Routine(inputs, block.finish())
