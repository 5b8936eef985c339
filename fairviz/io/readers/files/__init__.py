"""From bytes to tables, one reader for each kind of file."""
