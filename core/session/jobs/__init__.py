"""Analysing many recordings into one folder of results."""
