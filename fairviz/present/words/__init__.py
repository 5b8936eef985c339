"""Results in plain words and tables, shared by the pages, the command line and the report."""
