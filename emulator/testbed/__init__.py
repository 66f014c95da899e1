"""Real devices: their inventory, keys, installation and measurements."""
