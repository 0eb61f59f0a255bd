"""A document, and the ways to fill its tracks: analysis, replay and live capture."""
