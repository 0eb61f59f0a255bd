"""Where the shipped models and the public data live."""

import itertools
import os
from datetime import datetime
from pathlib import Path

import platformdirs

ASSETS = Path(__file__).resolve().parents[1] / "assets"


def data_folder() -> Path:
    """`$BELIEFSCOPE_DATA`, else the platform's cache folder."""
    return Path(os.environ.get("BELIEFSCOPE_DATA") or cache_folder())


def cache_folder() -> Path:
    return platformdirs.user_cache_path("beliefscope")


def marks_folder() -> Path:
    """Where labels made in the window are kept, apart from the recordings that they are for."""
    return platformdirs.user_data_path("beliefscope") / "marks"


def recordings_folder() -> Path:
    """Where the window records live captures, unless the user chooses another place."""
    return platformdirs.user_documents_path() / "Beliefscope"


def new_recording(folder: Path, stem: str) -> Path:
    """A name with the date and time, which no file has."""
    stem = f"{stem}-{datetime.now():%Y-%m-%d-%H%M%S}"
    paths = (folder / f"{stem}{f'-{n}' * (n > 1)}.h5" for n in itertools.count(1))
    return next(path for path in paths if not path.exists())
