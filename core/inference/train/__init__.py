"""Training and cross-validation, for any domain."""
