"""What the user reads: terminal output and figures."""
