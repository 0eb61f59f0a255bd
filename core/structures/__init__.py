"""Vibrating structures, whose hidden state is continuous. Units are SI."""
