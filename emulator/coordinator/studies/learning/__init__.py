"""Studies in which nodes learn from data."""
