"""Huawei's model converter: its command line, its reports and its error codes."""
