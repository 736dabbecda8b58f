"""Importing these modules fills the table."""

from graphsink.frontends.dataflow.operators import (  # noqa: F401
    arithmetic,
    control_flow,
    indexing,
    layers,
    shapes,
)
