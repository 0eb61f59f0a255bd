"""The Lab: panels that show how the filter works."""
