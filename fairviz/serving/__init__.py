"""Boosts in production: their table, one request, and all users at once."""
