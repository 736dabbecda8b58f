"""GE divides its operators among modules. Here each module has them all."""

from graphsink.ge.es.all import __dir__, __getattr__  # noqa: F401
