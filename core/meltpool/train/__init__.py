"""Training a melt-pool model."""
