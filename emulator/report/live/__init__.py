"""The report of a run that is still going on, served on loopback."""
