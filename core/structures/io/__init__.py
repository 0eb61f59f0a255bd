"""A structure's records in files."""
