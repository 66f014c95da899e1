"""Contact graphs: who is within reach of whom, and when."""
