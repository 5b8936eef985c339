"""Why one item is shown as much as it is, and what would change that."""
