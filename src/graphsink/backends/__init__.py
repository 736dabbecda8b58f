"""Program to machine code."""
