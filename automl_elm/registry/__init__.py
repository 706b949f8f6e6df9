"""Versions of a model in MLflow's registry, their aliases and the promotion gate."""
