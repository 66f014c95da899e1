"""Floating Gossip (Rizzo, Perez Palma, Ajmone Marsan and Mancuso, 2023)."""
