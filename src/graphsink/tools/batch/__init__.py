"""Runs a model over a folder of samples, on this machine or on a Ray cluster."""
