"""The scenario: its schema, its units, and loading it from a file."""
