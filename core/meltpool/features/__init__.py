"""Finding the pool, and describing each window of frames to the filter."""
