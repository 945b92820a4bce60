"""Scores of a partition: formulas on small tables of sums."""
