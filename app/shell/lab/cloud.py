"""The particles of the Langevin update, and the paths that they took."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSlider, QWidget

from beliefscope.app.formats import moment, probability
from beliefscope.app.plots.drawing import CENTRE, RIGHT, write
from beliefscope.app.plots.theme import colour, state_colour, theme
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Cloud

LINE, SIDE = 17, 210


class CloudPanel(QWidget):
    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self._profile = profile
        self.cloud: Cloud | None = None
        self.setMinimumHeight(LINE * (len(profile.states) + 3) + 14)
        self.setToolTip(f"Algorithm 1 on the latest {profile.noun}, or on the one that you click")
        self.step = QSlider(Qt.Orientation.Horizontal, self)
        self.step.setAccessibleName("Langevin step")
        self.step.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.step.setGeometry(10, 2 * LINE + 4, SIDE - 30, 20)
        self.step.setValue(self.step.maximum())
        self.step.valueChanged.connect(lambda: self.update())

    def display(self, cloud: Cloud | None) -> None:
        if cloud is not self.cloud:
            self.cloud = cloud
            if cloud:
                self.step.setMaximum(len(cloud.paths) - 1)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour(theme().panel))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.cloud:
                self._paint(painter, self.cloud)
            else:
                waiting = f"Waiting for a {self._profile.noun} that is not flagged"
                write(painter, QRectF(self.rect()), waiting, theme().muted, CENTRE)

    def _paint(self, painter: QPainter, cloud: Cloud) -> None:
        titles, step = self._profile.titles, self.step.value()
        weights, embedding = np.split(cloud.paths, [len(titles)], axis=2)
        at = f"At {moment(cloud.time_s, self._profile.match_s / 2)}"
        write(painter, QRectF(10, 2, SIDE, LINE), at, theme().text, bold=True)
        about = f"{weights.shape[1]} particles after step {step}"
        write(painter, QRectF(10, LINE + 2, SIDE, LINE), about, theme().muted)
        for state, mean in enumerate(weights[step].mean(axis=0)):
            box = QRectF(26, (state + 3) * LINE + 12, SIDE - 46, LINE)
            painter.fillRect(QRectF(10, box.top() + 4, 10, 10), state_colour(state))
            write(painter, box, titles[state], theme().text)
            write(painter, box, probability(mean), theme().text, RIGHT)

        width = (self.width() - SIDE - 8) / 2
        left = QRectF(SIDE, LINE + 2, width - 6, self.height() - LINE - 8)
        right = left.translated(width, 0)
        headings = "State weights: a corner is one state", "Embedding: its two widest directions"
        for box, heading in zip((left, right), headings, strict=True):
            painter.fillRect(box, colour(theme().window))
            write(painter, QRectF(box.left(), 2, box.width(), LINE), heading, theme().muted)
        corners = np.exp(2j * np.pi * np.arange(len(titles)) / len(titles)) * -1j
        corners = corners * 1j if len(titles) == 2 else corners
        reach = (left.width() - 70) / 2, (left.height() - 36) / 2
        radius = reach[0] if len(titles) == 2 else min(reach)
        corners = complex(*left.center().toTuple()) + radius * corners
        outline = np.append(corners, corners[0])
        painter.strokePath(pg.arrayToQPath(outline.real, outline.imag), pg.mkPen(theme().muted))
        for letter, corner in zip(self._profile.letters, corners, strict=True):
            spot = corner + (corner - corners.mean()) / max(radius, 1) * 12
            box = QRectF(spot.real - 20, spot.imag - 8, 40, 16)
            write(painter, box, letter, theme().text, CENTRE, bold=True)

        flat = embedding - embedding.mean(axis=(0, 1))
        axes = np.linalg.svd(flat[-1], full_matrices=False)[2]
        plane = flat @ (axes[0] + 1j * axes[min(1, len(axes) - 1)])
        x, y = (part / (np.abs(part).max() + 1e-9) for part in (plane.real, plane.imag))
        plane = x * (right.width() / 2 - 8) + 1j * y * (right.height() / 2 - 8)
        nearest = weights[step].argmax(axis=1).tolist()
        for paths in (weights @ corners, plane + complex(*right.center().toTuple())):
            for path, state in zip(paths[: step + 1].T, nearest, strict=True):
                trail = pg.arrayToQPath(path.real.copy(), path.imag.copy())
                painter.strokePath(trail, pg.mkPen(state_colour(state, 0.16)))
            painter.setPen(colour(theme().window))
            for spot, state in zip(paths[step], nearest, strict=True):
                painter.setBrush(state_colour(state))
                painter.drawEllipse(QPointF(spot.real, spot.imag), 4, 4)
