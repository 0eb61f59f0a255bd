"""Video files, label tables and cameras."""
