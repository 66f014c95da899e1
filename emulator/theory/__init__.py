"""Predictions. Nothing here runs a node."""
