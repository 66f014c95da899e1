"""For each kind of protocol: what to predict, what to run, and what to make of it."""
