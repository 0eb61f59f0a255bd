"""The rhythm that the beats belong to."""
