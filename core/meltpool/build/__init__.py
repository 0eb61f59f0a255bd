"""Indications and layer maps."""
