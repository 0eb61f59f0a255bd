"""The plots and controls that the domains share."""
