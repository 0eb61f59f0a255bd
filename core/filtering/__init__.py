"""The Generative Bayesian Filter over discrete states. It knows nothing of any domain."""
