"""Ways to solve an output layer."""
