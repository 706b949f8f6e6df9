"""New rows for a model, without the old ones."""
