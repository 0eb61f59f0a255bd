"""Finding the model that made a run."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.models.file import Saveable, fingerprint_of_model
from beliefscope.core.paths import ASSETS

# Earlier releases' own models. Where a run of one needs a model, it gets today's.
ONCE_SHIPPED = ("11e50fe262a49e66",)


def model_file(model: Saveable) -> bytes:
    """What a run has to keep of its model, which is nothing if it is shipped."""
    return b"" if find_model(model.fingerprint, ASSETS.glob("*.safetensors")) else model.to_bytes()


def find_model(fingerprint: str, paths: Iterable[Path]) -> Path | None:
    for path in paths:
        with suppress(BeliefscopeError):
            if fingerprint_of_model(path) == fingerprint:
                return path
    return None


@contextmanager
def unpacked(contents: bytes) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.safetensors")
        path.write_bytes(contents)
        yield path
