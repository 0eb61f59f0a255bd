"""The Holter review tab, and the Holter report."""
