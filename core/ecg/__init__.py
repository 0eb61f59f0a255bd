"""The ECG domain: one observation per heartbeat, five AAMI states."""
