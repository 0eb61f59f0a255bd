"""What the window adds for a live capture."""
