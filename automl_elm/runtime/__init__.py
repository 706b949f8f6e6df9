"""Load, run and serve a model file."""
