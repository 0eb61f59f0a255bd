"""Streams of small pictures whose class follows a Markov chain: temporal MNIST and its kin."""
