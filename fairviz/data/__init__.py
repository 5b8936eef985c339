"""Data sets: reading them, and the scores and lists they imply."""
