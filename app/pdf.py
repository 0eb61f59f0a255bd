"""What the PDF reports share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path

from PySide6.QtCore import QMarginsF
from PySide6.QtGui import QPageLayout, QPageSize, QPdfWriter

from beliefscope.core.files import check_replaceable, replacing

PDF = b"%PDF"


@contextmanager
def pdf(path: Path, title: str) -> Iterator[QPdfWriter]:
    """A4 pages, with no margins of their own."""
    check_replaceable(path, PDF)
    with replacing(path) as draft:
        draft.touch()  # QPdfWriter would only warn that it cannot write
        writer = QPdfWriter(str(draft))
        writer.setTitle(title)
        writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
        writer.setPageMargins(QMarginsF(), QPageLayout.Unit.Millimeter)
        yield writer


def table(rows: Sequence[Sequence[str]], headings: Sequence[str] = (), first: int = 0) -> str:
    """HTML, in which the cells stay text. `first` is the first column's width."""
    head = "".join(f"<th>{escape(title)}</th>" for title in headings)
    body = "".join(f"<tr>{''.join(f'<td>{escape(c)}</td>' for c in row)}</tr>" for row in rows)
    body = body.replace("<tr><td>", f'<tr><td width="{first}">') if first else body
    if not headings:
        return f'<table cellspacing="0">{body}</table>'
    return f'<table cellspacing="0" width="100%"><thead><tr>{head}</tr></thead>{body}</table>'
