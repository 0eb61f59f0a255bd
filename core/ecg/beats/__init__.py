"""Finding beats, and describing each to the filter."""
