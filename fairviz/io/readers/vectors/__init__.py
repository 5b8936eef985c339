"""Tables and arrays of vectors."""
