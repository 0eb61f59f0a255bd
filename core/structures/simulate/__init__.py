"""The simulated steel frame."""
