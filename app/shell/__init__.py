"""The window, its tabs, and the worker that serves each."""
