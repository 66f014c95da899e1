"""Predictions from the sizes and link probabilities of communities, with no graph."""
