"""Twin learning: a plane for each class, or a lower and an upper bound for a number."""
