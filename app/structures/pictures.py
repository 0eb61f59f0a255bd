"""The frame as it sways, and the spectra of the latent coordinates."""

import numpy as np

from beliefscope.app.plots.canvas import Axis, Plot
from beliefscope.app.plots.items import Curve, joined
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.text import Texts
from beliefscope.app.plots.theme import STATE_COLOURS
from beliefscope.core.structures.methods import METHODS
from beliefscope.core.structures.scene import Scene
from beliefscope.core.structures.setup import JOINTS, MEMBERS, SENSOR_JOINTS

MAGNIFIED = 120
MOST_SWAY_M = 0.05
LISTED_MODES = 6
VIEW = np.array([[0.93, 0.12], [0.75, -0.42], [0, -1.15]])  # x, y and z to across and down
AT_REST = JOINTS @ VIEW
PITCH = np.ptp(AT_REST[:, 0]) + 4  # from the true frame to the estimated
FLOOR = [0, 2, 3, 5, 0]  # its corners among the joints
ALONG = np.linspace(0, 1, 7)[:, None]
STARTS, STOPS = np.transpose(MEMBERS)


def _members(moved: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of a curve through every member, each bent as if its ends could not turn."""
    straight = JOINTS[STARTS, None] + ALONG * (JOINTS[STOPS] - JOINTS[STARTS])[:, None]
    upright = (JOINTS[STOPS, 2] != JOINTS[STARTS, 2])[:, None, None]
    bend = np.where(upright, ALONG**2 * (3 - 2 * ALONG), ALONG)
    points = (
        straight + moved[STARTS, None] + bend * (moved[STOPS] - moved[STARTS])[:, None]
    ) @ VIEW
    return joined(points[..., 0] + side * PITCH), joined(points[..., 1])


class FrameView(Panel):
    """The true frame, and beside it the estimated."""

    def __init__(self) -> None:
        super().__init__()
        plot = self.add_plot(Plot("", gutter=0, ground=None, moves="xy"))
        plot.keep_shape()
        plot.note.set(f"Sway is drawn {MAGNIFIED} times its size. Dots are sensors.")
        left, top = AT_REST.min(axis=0).tolist()
        right, bottom = AT_REST.max(axis=0).tolist()
        plot.view.set_home((left - 2, right + PITCH + 2), (top - 2, bottom + 0.5))
        self._title_places = (left + right) / 2 + np.array([0, PITCH]), top - 1.3
        numbers = [str(joint + 1) for joint in SENSOR_JOINTS]
        still = [_members(np.zeros_like(JOINTS), side) for side in range(2)]
        plot.add(Curve("line")).set(*np.hstack(still))
        x = np.add.outer([0, PITCH], AT_REST[:, 0])
        y = np.add.outer([0, 0], AT_REST[:, 1])
        plot.add(Curve("line")).set(joined(x[:, FLOOR]), joined(y[:, FLOOR]))
        places = x[:, SENSOR_JOINTS].ravel(), y[:, SENSOR_JOINTS].ravel()
        plot.add(Texts(offset=(-13, -10))).set(*places, 2 * numbers)
        self.titles = plot.add(Texts("text", bold=True))
        self.frames = [plot.add(Curve(ink, width=1.6)) for ink in ("text", 0)]
        for frame in self.frames:
            frame.setSegmentedLineMode("on")  # much the quickest for a wide pen
        self.sensors = plot.add(Texts(1))
        self.setMinimumSize(220, 130)
        self.setAccessibleName("The frame")

    def show_sway(self, scene: Scene, off: frozenset[int], chosen: int) -> None:
        """`off` and `chosen` are among the responses, of which each sensor has two."""
        if scene.sway is not None:
            self.display((scene.sway, off, chosen))

    def draw(self, shown: tuple[np.ndarray, frozenset[int], int]) -> None:
        sway, off, chosen = shown
        estimated = "Estimated" if np.isfinite(sway[1]).all() else "Not estimated"
        self.titles.set(*self._title_places, ["True", estimated])
        moved = np.zeros((2, *JOINTS.shape))
        moved[..., :2] = MAGNIFIED * sway.clip(-MOST_SWAY_M, MOST_SWAY_M)
        for side, frame in enumerate(self.frames):
            frame.set(*_members(moved[side], side))
        places = (JOINTS + moved)[:, SENSOR_JOINTS] @ VIEW
        places[1, :, 0] += PITCH
        marks = ["●"] * len(SENSOR_JOINTS)
        marks[chosen // 2] = "◉"
        for sensor in range(len(marks)):
            if {2 * sensor, 2 * sensor + 1} <= off:
                marks[sensor] = "✕"
        self.sensors.set(places[..., 0].ravel(), places[..., 1].ravel(), 2 * marks)


class Spectra(Panel):
    def __init__(self) -> None:
        super().__init__()
        plot = self.add_plot(Plot("", Axis("bottom", "Hz"), gutter=44))
        plot.left.setTicks([[(0.04, "0"), (1, "peak")]])
        self.modes = plot.add(Curve("muted", dashed=True))
        self.curves = [plot.add(Curve(place)) for place in range(len(STATE_COLOURS))]
        self._numbers = plot.add(Texts(bold=True, anchor=(0.5, 1)))
        self.setMinimumSize(220, 130)
        self.setAccessibleName("Spectra of the latent coordinates")

    def summary(self, scene: Scene) -> object:
        return scene.spectra[1].tobytes(), scene.modes_hz

    def draw(self, scene: Scene) -> None:
        plot = self.plots[0]
        hz, amplitudes = scene.spectra
        top_hz = min(1.35 * max(scene.modes_hz, default=np.inf), hz[-1])
        plot.view.set_home((0, float(top_hz)), (0, 1.2))
        whose = "modes at rest" if scene.sway is not None else "the model's modes"
        listed = ", ".join(f"{mode_hz:.1f}" for mode_hz in scene.modes_hz[:LISTED_MODES])
        more = "…" if len(scene.modes_hz) > LISTED_MODES else ""
        plot.note.set(f"Power. Dashes are {whose}: {listed}{more} Hz")
        self.modes.set(np.repeat(scene.modes_hz, 3), np.tile([0, 1, np.nan], len(scene.modes_hz)))

        peaks = amplitudes.max(axis=1, initial=1e-30)
        order = np.arange(len(peaks)) if METHODS[scene.method].modal else np.argsort(-peaks)
        order = order[: min(len(scene.modes_hz), len(self.curves))]
        for curve, index in zip(self.curves, order, strict=False):
            curve.set(hz, (amplitudes[index] / peaks[index]) ** 2)
        for curve in self.curves[len(order) :]:
            curve.hide()
        # Peaks often coincide, so the numbers are a key in the corner.
        self._numbers.set(
            top_hz * (1 - 0.06 * np.arange(len(order), 0, -1)),
            1,
            [str(index + 1) for index in order],
            range(len(order)),
        )
