"""Studies of nodes that can talk only when they meet."""
