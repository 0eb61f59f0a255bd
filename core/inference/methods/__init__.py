"""Each method's measurement update."""
