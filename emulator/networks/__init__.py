"""Who can talk to whom, and when."""
