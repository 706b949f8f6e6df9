"""Held-out rows, and the scores that they give."""
