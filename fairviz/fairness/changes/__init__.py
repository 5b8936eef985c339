"""What a change of lists gains and costs, and what a fix owes new listings and copies."""
