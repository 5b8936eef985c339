"""From the files that people have to checked tables: sources → parts → roles → tables."""
