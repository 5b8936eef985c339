"""Judging reach: pairs, the pair rule, audits, measures, groups and comparisons."""
