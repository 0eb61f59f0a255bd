"""The panels, training dialog and report that are particular to melt pools."""
