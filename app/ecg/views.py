"""What the window asks of a domain."""

from .trace import EcgTrace

signal_view = EcgTrace
