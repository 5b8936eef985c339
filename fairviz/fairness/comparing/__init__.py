"""Several models, or one model over time, on the users that they share."""
