"""Source model to graph. Framework types end here, and each front end loads on demand."""

from graphsink.frontends.formats import open_source as open_source
