"""The host that drives protocols, and the back ends that start hosts."""
