"""Scores on the test sets, each beside a simple baseline and its ablations."""
