"""The skeleton of a front end.

A front end reads its format, and walks the nodes. It finds each node's function in a `Table`,
binds and applies it inside `build_node`, and collects the unsupported ones in `Refusals`.
"""
