"""The filters of a continuous state, and their dynamics."""
