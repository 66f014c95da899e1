"""Predictions for Floating Gossip: two mean fields, a birth-death chain, and traced contacts."""
