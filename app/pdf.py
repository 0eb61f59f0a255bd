"""What the PDF reports share.

A report ends in a comment with its recording's fingerprint, whether it is signed, and a checksum of
all before it. Only an unsigned report of the same recording, just as it was written, is replaced.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF
from PySide6.QtGui import QPageLayout, QPageSize, QPdfWriter

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.files import replacing

MARK = b"%Beliefscope "
LARGEST_BYTES = 2**28  # no report is larger


@contextmanager
def pdf(path: Path, title: str, recording: str, signed: bool = False) -> Iterator[QPdfWriter]:
    """A4 pages, with no margins of their own.

    They are made in memory, because Qt does not report a file that it has failed to write.
    """
    check_report_path(path, recording)
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(), QPageLayout.Unit.Millimeter)
    yield writer
    with replacing(path) as draft:
        draft.write_bytes(_marked(bytes(buffer.data().data()), recording, signed))
        check_report_path(path, recording)


def check_report_path(path: Path, recording: str) -> None:
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    small = path.is_file() and path.stat().st_size < LARGEST_BYTES
    contents = path.read_bytes() if small else b""
    before, _, rest = contents.rpartition(MARK)
    unmarked = before + rest.partition(b"\n")[2]
    if contents == _marked(unmarked, recording, signed=False):
        return
    what = "is not an earlier report on this recording"
    if contents == _marked(unmarked, recording, signed=True):
        what = "is a signed report, which is never replaced"
    raise BeliefscopeError(f"{path} exists and {what}. Choose another name.")


def _marked(contents: bytes, recording: str, signed: bool) -> bytes:
    """The comment goes after the last object, where it moves none."""
    body, pointer, end = contents.rpartition(b"startxref")
    words = recording, "signed" if signed else "unsigned", hashlib.sha256(contents).hexdigest()
    return body + MARK + " ".join(words).encode() + b"\n" + pointer + end


def table(rows: Sequence[Sequence[str]], headings: Sequence[str] = (), first: int = 0) -> str:
    """HTML, in which the cells stay text. `first` is the first column's width."""
    head = "".join(f"<th>{escape(title)}</th>" for title in headings)
    body = "".join(f"<tr>{''.join(f'<td>{escape(c)}</td>' for c in row)}</tr>" for row in rows)
    body = body.replace("<tr><td>", f'<tr><td width="{first}">') if first else body
    if not headings:
        return f'<table cellspacing="0">{body}</table>'
    return f'<table cellspacing="0" width="100%"><thead><tr>{head}</tr></thead>{body}</table>'
