"""Flow: plan each item's coverage, then assign users to meet the plan."""
