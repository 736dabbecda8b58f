"""The pipeline's driver, the manifest, tuning and its banks."""
