"""Connecting to a device, and a live tab's controls."""
