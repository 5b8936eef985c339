"""Generators of the synthetic samples, and of the lessons' data."""
