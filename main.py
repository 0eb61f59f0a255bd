"""Beliefscope's entry point."""

import gc
import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

if not __package__:  # run as a script: this folder is the package, whatever it is called
    checkout = ModuleSpec("beliefscope", None, is_package=True)
    checkout.submodule_search_locations = [str(Path(__file__).resolve().parent)]
    sys.modules["beliefscope"] = module_from_spec(checkout)


def main() -> int:
    # torch's threads spin while they wait. On a busy machine that makes them many times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    from beliefscope.app.cli import run

    status = run(sys.argv[1:])
    gc.freeze()  # or Python would spend half a second on collecting torch before it exits
    return status


if __name__ == "__main__":
    sys.exit(main())
