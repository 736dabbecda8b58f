"""Operators that several front ends share, written in terms of the primitives."""
