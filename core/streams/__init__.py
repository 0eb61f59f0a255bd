"""Sources of samples, noise added to them, replay, and the files that results go to."""
