"""Graphs as text, for debugging."""

from textwrap import indent

from graphsink.ir.graph import Graph, Value, bodies


def show(graph: Graph) -> str:
    names: dict[Value, str] = {}

    def declare(values: tuple[Value, ...]) -> str:
        return ", ".join(f"{names.setdefault(v, f'%{len(names)}')}: {v.type}" for v in values)

    def mention(values: tuple[Value, ...]) -> str:
        return ", ".join(names[value] for value in values)

    lines = []
    header = f"graph({declare(graph.inputs)}):"
    for node in graph.nodes:
        nested = bodies(node.op)
        op = type(node.op).__name__ if nested else repr(node.op)
        origins = f"  # {', '.join(node.origins)}" if node.origins else ""
        lines.append(f"{declare(node.outputs)} = {op} {mention(node.inputs)}{origins}")
        lines += [indent(f"{name} = {show(body)}", "  ") for name, body in nested.items()]
    lines.append(f"return {mention(graph.outputs)}")
    return header + "\n" + indent("\n".join(lines), "  ")
