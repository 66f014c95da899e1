"""Plans a run, starts hosts, watches for consensus and keeps the results."""
