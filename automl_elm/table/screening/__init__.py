"""Which columns a model should not learn from, and which the user should look at."""
