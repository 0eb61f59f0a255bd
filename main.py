"""Beliefscope's entry point."""

import gc
import os
import sys
from pathlib import Path


def main() -> int:
    # Installed, this folder is the package `beliefscope`; `app` and `core` are found inside it.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    # torch's threads spin while they wait. On a busy machine that makes them many times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    from app.cli import run

    status = run(sys.argv[1:])
    gc.freeze()  # or Python would spend half a second on collecting torch before it exits
    return status


if __name__ == "__main__":
    sys.exit(main())
