"""What this computer has to work with."""

import psutil


def cores() -> int:
    """Those that this process may use. macOS does not say which."""
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()


def memory_bytes() -> int:
    return int(psutil.virtual_memory().available)
