"""The tab of a vibrating structure."""
