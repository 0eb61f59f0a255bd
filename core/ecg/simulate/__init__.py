"""Simulated ECG, and noise."""
