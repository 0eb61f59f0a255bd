"""Playing a document under a clock, and the snapshots that views draw."""
