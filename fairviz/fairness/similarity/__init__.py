"""Which items look alike: α-pairs, α-clusters and the 2-D layout."""
