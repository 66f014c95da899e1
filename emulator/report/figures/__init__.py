"""Figures, drawn with matplotlib's objects alone and in one style."""
