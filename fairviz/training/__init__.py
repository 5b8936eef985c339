"""Models that turn interactions into embeddings."""
