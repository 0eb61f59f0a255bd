"""All that faces a person: the commands and the window."""
