"""Where the shipped models and the public data live."""

import os
from pathlib import Path

import platformdirs

ASSETS = Path(__file__).resolve().parents[1] / "assets"


def data_folder() -> Path:
    """`$BELIEFSCOPE_DATA`, else the platform's cache folder."""
    return Path(os.environ.get("BELIEFSCOPE_DATA") or platformdirs.user_cache_dir("beliefscope"))


def marks_folder() -> Path:
    """Where labels made in the window are kept, apart from the recordings that they are for."""
    return platformdirs.user_data_path("beliefscope") / "marks"
