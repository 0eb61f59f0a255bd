"""Sources of samples, text tables, run files and journals."""
