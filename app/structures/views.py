"""A structure always opens in a tab of its own."""

from .tab import StructureTab

REVIEW = StructureTab
