"""The window: its tabs, its worker thread and its look."""
