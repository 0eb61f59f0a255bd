"""Training the ECG model."""
