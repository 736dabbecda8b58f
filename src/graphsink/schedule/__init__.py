"""Graph to program: fusion, SuperKernels, streams, the memory plan. Assumes no machine."""

from graphsink.ir import Graph, Module
from graphsink.options import Options
from graphsink.schedule.blocks import Block, Context
from graphsink.schedule.boundaries import Boundaries
from graphsink.schedule.machine import Machine
from graphsink.schedule.program import Program, Routine
from graphsink.schedule.scalars import Buffer
from graphsink.schedule.tasks import Tasking
from graphsink.schedule.verifier import verify


def schedule(
    module: Module, options: Options, machine: Machine, *, super_kernels: bool = True
) -> Program:
    """Without `super_kernels`, the only ones are those that a scope asks for."""
    tasking = Tasking(module, options, machine, super_kernels)
    context = Context(module, options, machine, Boundaries(module, options), tasking)
    program = Program(module, [_routine(variant.graph, context) for variant in module.variants])
    verify(program)
    return program


def _routine(graph: Graph, context: Context) -> Routine:
    inputs = [Buffer(value.dtype, value.size) for value in graph.inputs]
    fed, given = len(context.module.inputs), len(context.module.output_names)
    state = {given + i: fed + i for i in range(len(context.module.state))}
    block = Block(graph, inputs, context, range(len(graph.outputs)), state, lasting=True)
    for position, value in enumerate(graph.outputs):
        block.deliver(position, value)
    return Routine(inputs, block.finish())
