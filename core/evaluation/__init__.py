"""Scores against the ground truth, and the experiments that report them."""
