"""Checks a real build against the source graph, and finds where and why the two differ."""
