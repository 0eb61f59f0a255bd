"""The image streams' own panels."""
