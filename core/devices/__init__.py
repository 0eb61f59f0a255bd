"""Drivers for live sources. Each module has `connect`, and most have `discover`."""
