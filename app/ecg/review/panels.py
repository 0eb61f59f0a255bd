"""The plots of a review, laid out."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from .disclosure import Disclosure
from .focus import Focus
from .gallery import CARD_HEIGHT, Gallery
from .overview import Overview
from .strip_view import StripView

MIDDLE_WIDTH = 981  # pixels, in a window of 1366
SIDE_WIDTH = 385


class Panels(QSplitter):
    """They all follow the focus. `side` lies to the right of the strip."""

    def __init__(self, focus: Focus, side: QWidget) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.overview = Overview(focus)
        self.strip = StripView(focus)
        self.gallery = Gallery(focus)
        self.page = Disclosure(focus)

        beats = QSplitter(Qt.Orientation.Vertical)
        _fill(beats, (self.strip, self.strip.wanted_height, 3), (self.gallery, CARD_HEIGHT, 1))
        self.middle = QTabWidget()
        self.middle.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.middle.addTab(beats, "Strip and families")
        self.middle.addTab(self.page, "Full disclosure")
        below = QSplitter(Qt.Orientation.Horizontal)
        _fill(below, (self.middle, MIDDLE_WIDTH, 1), (side, SIDE_WIDTH, 0))
        _fill(self, (self.overview, self.overview.minimumHeight(), 0), (below, 500, 1))
        self.page.opened.connect(lambda: self.middle.setCurrentIndex(0))

    def turn(self, pages: int) -> None:
        """The strip or the full disclosure, whichever is on show."""
        shown = self.page if self.middle.currentWidget() is self.page else self.strip
        shown.turn(pages)


def _fill(splitter: QSplitter, *parts: tuple[QWidget, int, int]) -> None:
    """Each widget with its size and its share of any more room."""
    splitter.setChildrenCollapsible(False)
    for index, (widget, _, stretch) in enumerate(parts):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, stretch)
    splitter.setSizes([size for _, size, _ in parts])
