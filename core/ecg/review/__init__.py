"""Holter review: a recording's estimates, a reviewer's edits, and all that follows from the two."""
