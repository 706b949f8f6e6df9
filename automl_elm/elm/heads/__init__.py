"""From a model's scores to probabilities, values and bounds."""
