"""Saving a picture, without replacing anything but one that Beliefscope has made."""

from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QImage, QImageReader, QImageWriter

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.files import replacing

MAKER = "Software", "Beliefscope"


def check_picture_path(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise BeliefscopeError(f"{path} must end in .png or .jpg")
    if path.exists() and path.stat().st_size and QImageReader(str(path)).text(MAKER[0]) != MAKER[1]:
        raise BeliefscopeError(f"{path} exists and is not an earlier picture. Choose another name.")


def save_picture(image: QImage, path: Path) -> None:
    """It is encoded in memory, because Qt can miss a failure to write a file."""
    check_picture_path(path)
    buffer = QBuffer()
    writer = QImageWriter(buffer, path.suffix.lower().removeprefix(".").encode())
    writer.setText(*MAKER)
    if not writer.write(image):
        raise BeliefscopeError(f"Cannot write {path} ({writer.errorString()}).")
    with replacing(path) as draft:
        draft.write_bytes(buffer.data().data())
