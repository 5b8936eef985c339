"""Results as words, charts and a report, shared by the pages and the command line."""
