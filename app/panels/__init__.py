"""The panels that every domain shares."""
