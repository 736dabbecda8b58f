"""Streams, events and groups of cores, for `Model.run_async`. docs/async.md describes them."""

from graphsink.runtime.streams import Event, Group, Stream

__all__ = ["Event", "Group", "Stream"]
