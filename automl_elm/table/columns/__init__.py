"""The types of column, and how each reads its cells."""
