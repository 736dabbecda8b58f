"""graphsink compiles a model into one file of machine code, and runs it in one native call."""
