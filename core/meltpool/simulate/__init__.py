"""A simulated build, and camera noise."""
