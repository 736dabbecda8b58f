"""An emitter for each kind of kernel."""
