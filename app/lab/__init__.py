"""Panels for showing how a filter behaves. None of them exists until it is asked for."""
