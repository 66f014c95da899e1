"""What the user reads. The modules here and `topics` find the words for terminal and page."""
