"""What a run has to show, as data. `figures` draws it, for the page and for a paper alike."""
