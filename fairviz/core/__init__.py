"""The catalogue, a model's scores and lists, and the small pieces that every layer shares."""
