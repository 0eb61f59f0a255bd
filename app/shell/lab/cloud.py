"""The particles of the Langevin update, and the paths that they took."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider

from beliefscope.app.formats import moment
from beliefscope.app.plots.canvas import HEADING, INDENT, MARGIN, Plot
from beliefscope.app.plots.items import Curve, Dots, joined
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.shares import Shares
from beliefscope.app.plots.text import Texts
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Cloud

SIDE = 230  # pixels
SLIDER = 20
ROWS = 12, 22  # the least and the most for a state


class Swarm:
    """Particles and their trails in one plot, each in the colour of its nearest state."""

    def __init__(self, plot: Plot, states: int) -> None:
        self._trails = [plot.add(Curve(state, 0.16)) for state in range(states)]
        self._dots = [plot.add(Dots(state, size=7)) for state in range(states)]

    def set(self, paths: np.ndarray, nearest: np.ndarray) -> None:
        """(steps, particles) points of the complex plane."""
        for state, (trail, dots) in enumerate(zip(self._trails, self._dots, strict=True)):
            own = paths.T[nearest == state]
            trail.set(joined(own.real), joined(own.imag))
            dots.set(own[:, -1].real, own[:, -1].imag)


class CloudPanel(Panel):
    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self._profile = profile
        states = len(profile.states)
        self.ci.setContentsMargins(0, 0, MARGIN, 4)
        self.ci.setSpacing(6)
        self._means = self.add_plot(Plot("", ground=None, moves=""))
        self._means.name_rows(profile.titles)
        self._means.layout.setContentsMargins(0, HEADING + SLIDER, 0, 0)
        self._means.setFixedWidth(SIDE)
        self._means.setMaximumHeight(HEADING + SLIDER + ROWS[1] * states)
        self._shares = Shares(self._means, states)
        self.step = QSlider(Qt.Orientation.Horizontal, self)
        self.step.setAccessibleName("Langevin step")
        self.step.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.step.setGeometry(INDENT, HEADING, SIDE - 2 * INDENT, SLIDER)
        self.step.setValue(self.step.maximum())
        self.step.valueChanged.connect(self._show_step)

        simplex, plane = (
            self.add_plot(Plot("", gutter=0, moves="xy"), 0, column) for column in (1, 2)
        )
        simplex.note.set("State weights: a corner is one state")
        plane.note.set("Embedding: its two widest directions")
        turn = -1 if states == 2 else -1j
        self._corners = turn * np.exp(2j * np.pi * np.arange(states) / states)
        outline = np.append(self._corners, self._corners[0])
        simplex.keep_shape()
        simplex.view.set_home((-1.3, 1.3), (-0.1, 0.1) if states == 2 else (-1.4, 1.3))
        simplex.add(Curve("muted")).set(outline.real, outline.imag)
        names = 1.2 * self._corners
        simplex.add(Texts("text", bold=True)).set(names.real, names.imag, profile.letters)
        plane.view.set_home((-1.1, 1.1), (-1.1, 1.1))
        self._swarms = Swarm(simplex, states), Swarm(plane, states)
        self.setMinimumHeight(HEADING + SLIDER + ROWS[0] * states + 4)
        self.setToolTip(f"Algorithm 1 on the latest {profile.noun}, or on the one that you click")
        self.setAccessibleName("Langevin particles")
        self.draw(None)

    @property
    def cloud(self) -> Cloud | None:
        return self.shown

    def display(self, cloud: Cloud | None) -> None:
        if cloud is self.shown:
            return
        for plot in self.plots:
            plot.view.setOpacity(1 if cloud else 0)
        if cloud:
            self.step.setMaximum(len(cloud.paths) - 1)
        super().display(cloud)

    def draw(self, cloud: Cloud | None) -> None:
        if not cloud:
            self._means.title.set(f"Waiting for an unflagged {self._profile.noun}")
            self._means.note.set("")
            return
        step = self.step.value()
        weights, embedding = np.split(cloud.paths, [len(self._corners)], axis=2)
        self._means.title.set(f"At {moment(cloud.time_s, self._profile.match_s / 2)}")
        self._means.note.set(f"{weights.shape[1]} particles, step {step}")
        states = np.arange(len(self._corners))
        self._shares.set(weights[step].mean(axis=0)[:, None], states[:, None])

        centred = embedding - embedding.mean(axis=(0, 1))
        directions = np.linalg.svd(centred[-1], full_matrices=False)[2]
        plane = centred @ directions.take([0, 1], axis=0, mode="clip").T
        plane /= np.abs(plane).max(axis=(0, 1)) + 1e-9
        nearest = weights[step].argmax(axis=1)
        self._swarms[0].set(weights[: step + 1] @ self._corners, nearest)
        self._swarms[1].set(plane[: step + 1] @ [1, 1j], nearest)

    def _show_step(self) -> None:
        if self.shown:
            super().display(self.shown)
