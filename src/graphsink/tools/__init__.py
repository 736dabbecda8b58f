"""Tools on top of a build."""
