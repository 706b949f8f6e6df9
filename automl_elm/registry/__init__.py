"""Registered models: their versions, aliases, and the gate that a new champion must pass."""
