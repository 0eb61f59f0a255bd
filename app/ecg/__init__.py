"""The panels that are particular to ECG."""
