"""The Holter review and its report."""
