"""The frame as it sways, and the spectra of the latent coordinates."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from beliefscope.app.plots.backdrop import Backdrop
from beliefscope.app.plots.drawing import CENTRE, RIGHT, pen, stamp, stroke, write
from beliefscope.app.plots.theme import STATE_COLOURS, colour, state_colour, theme
from beliefscope.core.structures.scene import Scene
from beliefscope.core.structures.setup import JOINTS, MEMBERS, SENSOR_JOINTS

from .traces import polygon

MAGNIFIED = 120
VIEW = np.array(
    [[0.93, 0.12], [0.75, -0.42], [0, -1.15]]
)  # metres in x, y and z to across and down
ALONG = np.linspace(0, 1, 7)[:, None]


class Picture(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.scene: Scene | None = None
        self._backdrop = Backdrop()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(220, 130)


class FrameView(Picture):
    off, chosen = frozenset[int](), 0

    def display(self, scene: Scene, off: frozenset[int], chosen: int) -> None:
        self.scene, self.off, self.chosen = scene, off, chosen
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        sways = [] if not self.scene or self.scene.sway is None else list(self.scene.sway)
        known = [bool(np.isfinite(sway).all()) for sway in sways]
        with QPainter(self) as painter:
            self._backdrop.paint(self, painter, lambda onto: self._at_rest(onto, known), known)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for side in np.flatnonzero(known).tolist():
                moved = np.pad(MAGNIFIED * sways[side].clip(-0.05, 0.05), ((0, 0), (0, 1)))
                self._members(
                    painter,
                    side,
                    moved,
                    QPen(state_colour(0) if side else colour(theme().text), 1.6),
                )
                for index, (x, y) in enumerate(
                    self._place(side, (JOINTS + moved)[SENSOR_JOINTS]).tolist()
                ):
                    working = {2 * index, 2 * index + 1} - self.off
                    painter.setPen(QPen(state_colour(1), 1.2))
                    painter.setBrush(state_colour(1) if working else colour(theme().panel))
                    radius = 5 if index == self.chosen // 2 else 3
                    painter.drawEllipse(QPointF(x, y), radius, radius)

    def _at_rest(self, painter: QPainter, known: list[bool]) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        half = self.width() / 2
        for side, title in enumerate(("True", "Estimated")[: len(known)]):
            write(
                painter,
                QRectF(side * half, 0, half, 18),
                title if known[side] else "The DMM estimates no displacement",
                theme().text,
                CENTRE,
                bold=known[side],
            )
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour(theme().line, 0.5))
            painter.drawPolygon(polygon(*self._place(side, JOINTS[[0, 2, 3, 5]]).T))
            self._members(painter, side, 0 * JOINTS, QPen(colour(theme().line), 1))
            for joint in SENSOR_JOINTS:
                x, y = self._place(side, JOINTS[joint]).tolist()
                stamp(painter, x - 13, y - 10, str(joint + 1), theme().muted)
        caption = f"Sway is drawn {MAGNIFIED} times its size. Dots are sensors."
        write(
            painter, QRectF(0, self.height() - 18, self.width(), 16), caption, theme().muted, CENTRE
        )

    def _place(self, side: int, points: np.ndarray) -> np.ndarray:
        flat = JOINTS @ VIEW
        scale = min(
            self.width() / 2 / (np.ptp(flat[:, 0]) + 4),
            (self.height() - 40) / (np.ptp(flat[:, 1]) + 1.5),
        )
        middle = (side + 0.5) * self.width() / 2, self.height() / 2
        return (points @ VIEW - (flat.max(axis=0) + flat.min(axis=0)) / 2) * scale + middle

    def _members(self, painter: QPainter, side: int, moved: np.ndarray, line: QPen) -> None:
        """A column is drawn bent as if its ends could not turn."""
        lines = []
        for start, stop in MEMBERS:
            along = ALONG if stop == start + 6 else ALONG[[0, -1]]
            rest = JOINTS[start] + along * (JOINTS[stop] - JOINTS[start])
            bent = moved[start] + along**2 * (3 - 2 * along) * (moved[stop] - moved[start])
            lines.append((rest + bent)[np.arange(len(along)).repeat(2)[1:-1]])
        painter.setPen(line)
        painter.drawLines(
            [QLineF(*ends) for ends in self._place(side, np.vstack(lines)).reshape(-1, 4).tolist()]
        )


class Spectra(Picture):
    def display(self, scene: Scene) -> None:
        old, self.scene = self.scene, scene
        if not old or old.spectra is not scene.spectra or old.modes_hz != scene.modes_hz:
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour(theme().panel))
            if self.scene:
                self._draw(painter, self.scene)

    def _draw(self, painter: QPainter, scene: Scene) -> None:
        (hz, amplitudes), box = scene.spectra, QRectF(44, 18, self.width() - 56, self.height() - 38)
        top_hz = min(1.35 * max(scene.modes_hz, default=np.inf), hz[-1])
        painter.fillRect(box, colour(theme().window, 0.6))
        for text, top in (("peak", box.top() + 7), ("0", box.bottom() - 14)):
            write(painter, QRectF(0, top, box.left() - 5, 14), text, theme().muted, RIGHT)
        whose = "the frame's modes at rest" if scene.sway is not None else "the model's modes"
        write(
            painter,
            QRectF(box.left(), box.bottom() + 2, box.width(), 16),
            f"Power from 0 to {top_hz:.3g} Hz. Dashes are {whose}",
            theme().muted,
            CENTRE,
        )
        free = 0.0
        for mode_hz in scene.modes_hz:
            x = box.left() + mode_hz / top_hz * box.width()
            painter.setPen(QPen(colour(theme().muted), 1, Qt.PenStyle.DashLine))
            painter.drawLine(QLineF(x, box.top(), x, box.bottom()))
            stamp(painter, centre := max(x - 3, free + 15), 9, f"{mode_hz:.1f}", theme().muted)
            free = centre + 16
        painter.setClipRect(box)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        peaks = amplitudes.max(axis=1, initial=1e-30)
        shown = np.argsort(-peaks) if scene.method == "dmm" else np.arange(len(peaks))
        for place, index in enumerate(
            shown[: min(len(scene.modes_hz), len(STATE_COLOURS))].tolist()
        ):
            down = 1 - (amplitudes[index] / peaks[index]) ** 2
            x, y = (
                box.left() + hz / top_hz * box.width(),
                box.top() + 14 + down * (box.height() - 14),
            )
            stroke(painter, x, y, pen(state_colour(place)))
            stamp(
                painter,
                x[down.argmin()],
                box.top() + 7,
                str(index + 1),
                STATE_COLOURS[place],
                bold=True,
            )
