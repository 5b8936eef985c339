"""Does a result pass a CI job? One gate serves every kind of result."""
