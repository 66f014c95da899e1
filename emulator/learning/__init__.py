"""Data sets, their division among nodes, and the models that learn from them."""
