"""C to machine code, with its cache and its debugging aids."""
