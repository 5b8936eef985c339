"""PGPR, policy-guided path reasoning (Xian et al., 2019)."""
