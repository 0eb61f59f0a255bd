"""The generative model, its training, and model files."""
