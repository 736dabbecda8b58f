"""Huawei's interfaces, as thin layers over graphsink's own."""
