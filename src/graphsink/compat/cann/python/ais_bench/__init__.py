"""The ais_bench command and its InferSession, over graphsink. docs/ascendcl.md describes them."""
