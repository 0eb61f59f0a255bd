"""Training a structure's filters."""
