"""ER, embedding-based re-ranking (Wang and Wang, §5.1)."""
