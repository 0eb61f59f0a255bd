"""ECG files, public databases and devices."""
