"""Beliefscope's entry point."""

import sys
from pathlib import Path


def main() -> int:
    # Installed, this folder is the package `beliefscope`; `app` and `core` are found inside it.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    from app.cli import run

    return run(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
