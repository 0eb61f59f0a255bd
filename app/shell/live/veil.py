"""What covers a panel whose picture is no longer of the present."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from beliefscope.app.plots.theme import colour, theme


class Veil(QWidget):
    def __init__(self, panel: QWidget, worded: bool) -> None:
        super().__init__(panel)
        self._panel, self._worded, self.text = panel, worded, ""
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    def say(self, text: str) -> None:
        """No text lifts the veil."""
        self.setGeometry(self._panel.rect())
        if text != self.text:
            self.text = text
            self.setVisible(bool(text))
            self.raise_()
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour(theme().panel, 0.78 if self._worded else 0.6))
            if self._worded:
                font = painter.font()
                font.setPointSizeF(2.2 * font.pointSizeF())
                font.setBold(True)
                painter.setFont(font)
                painter.setPen(colour(theme().warning))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.text)
