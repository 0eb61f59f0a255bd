"""A film strip of the pictures, over the model's reconstruction of each."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from beliefscope.app.plots.canvas import Plot
from beliefscope.app.plots.items import Bars
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.pictures import GREY, Image, mosaic, shades
from beliefscope.app.plots.why import PictureWhy
from beliefscope.app.shell.layout import Place
from beliefscope.app.shell.monitor import Monitor
from beliefscope.app.shell.views import Views
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

UNDERLINE = 3  # pixels


class FilmStrip(Panel):
    """y is in pixels, down from the line between the two rows."""

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self._cell_s = profile.cell_s
        self._names: object = None
        self.plot = self.add_plot(Plot(ground=None))
        self.plot.view.invertY()
        self.image = self.plot.add(Image(GREY))
        self._underlines = [self.plot.add(Bars(state)) for state in range(len(profile.states))]
        self.setMinimumHeight(110)
        self.setAccessibleName("Pictures and their reconstructions")

    def draw(self, snapshot: Snapshot) -> None:
        view = self.plot.view
        samples = snapshot.samples
        half = view.height() / 2
        view.set_range(y=(-half, half))
        self._name_rows(snapshot, half)
        if not len(samples):
            self.image.hide()
            return
        estimates = snapshot.estimates
        states = estimates.state
        places = (estimates.time_s // self._cell_s).astype(int) - snapshot.first_sample
        placed = (places >= 0) & (places < len(samples)) & (states >= 0)
        tiles = np.stack([samples, np.full(samples.shape, np.nan, np.float32)])
        if drawn := snapshot.reconstructions:
            accounts = drawn.by_state[placed, states[placed]]
            tiles[1, places[placed]] = accounts.reshape(-1, *samples.shape[1:])

        # The gaps between the pictures widen as far as it takes for the two rows to fit.
        height, width = samples.shape[1:]
        pitch = self._cell_s / view.x_per_pixel
        tallest = max(half - UNDERLINE, 1)
        gap = max(math.ceil((pitch * (height + 2) / tallest - width) / 2), 1)
        scale = pitch / (width + 2 * gap)
        row = (height + 2) * scale
        box = snapshot.first_sample * self._cell_s, -row, len(samples) * self._cell_s, 2 * row
        self.image.set(shades(mosaic(tiles, across=gap), 0, 1), box)
        reach_s = width * scale * view.x_per_pixel / 2
        for state, bars in enumerate(self._underlines):
            time_s = estimates.time_s[placed & (states == state)]
            bars.set(time_s - reach_s, time_s + reach_s, row - scale, row - scale + UNDERLINE)

    def _name_rows(self, snapshot: Snapshot, half: float) -> None:
        flips = snapshot.estimates.details["flip_rate"][-1:]
        name = f"Input, flips ≈ {flips[0]:.2f}" if np.isfinite(flips).any() else "Input"
        names = [(-half / 2, name), (half / 2, "Reconstruction")]
        if names != self._names:
            self._names = names
            self.plot.left.setTicks([names])


class ImageViews(Views):
    compared = ("gbf", "nn", "hmmnn")  # here `nn` is itself trained clean

    def build(self) -> None:
        rows, columns = self.info.frame_shape
        self.strip = FilmStrip(self.profile)
        self.why = PictureWhy(self.profile, GREY, (rows, columns))
        self.time_plots = [self.strip]
        title = "Pictures, and the model's reconstruction under the estimated state"
        self.places = [Place("signal", title, self.strip, height=150)]

    def sketcher(self, plot: Plot) -> Callable[[np.ndarray], None]:
        image = plot.add(Image(GREY))
        shape = self.info.frame_shape
        return lambda values: image.tile(values.reshape(*values.shape[:2], *shape), 0, 1)


VIEWS = {"monitor": partial(Monitor, ImageViews)}
