"""Live capture: from any device to a recording, estimates and alarms."""
