"""Tables larger than memory: a sample for the search, then all rows for the output layers."""
