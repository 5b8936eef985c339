"""Boost: one number an item, added to every user's standardised score, with a proof of how good the lists are."""
