"""The connect dialog's picture of what a device is sending."""

import numpy as np

from beliefscope.app.plots.canvas import Canvas, Plot
from beliefscope.app.plots.items import Curve, joined
from beliefscope.app.plots.pictures import Image, shades
from beliefscope.app.plots.text import Texts

MOST_LEADS = 3


class PreviewPicture(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.ci.setContentsMargins(0, 0, 0, 0)
        self.plot = self.add_plot(Plot(gutter=0, ground="paper", moves="xy"))
        self.plot.view.invertY()
        self.frame = self.plot.add(Image("inferno"))
        self.leads = self.plot.add(Curve())
        self.notes = self.plot.add(Texts(anchor=(0, 0), offset=(6, 2)))
        self.setMinimumSize(380, 200)
        self.setAccessibleName("Preview")
        self.display(None)

    def display(self, samples: np.ndarray | None) -> None:
        self.samples = samples
        filmed = samples is not None and samples.ndim == 3
        self.plot.view.setAspectLocked(filmed)
        for item in (self.frame, self.leads, self.notes):
            item.hide()
        if samples is None or not len(samples):
            self.plot.view.set_home((0, 1), (0, 1))
            self.notes.set(0, 0, ["No preview"])
        elif filmed:
            frame = np.nan_to_num(samples[-1])
            self.frame.set(shades(frame, frame.min(), frame.max()))
            self.plot.view.set_home((0, frame.shape[1]), (0, frame.shape[0]))
        else:
            self._show_leads(samples.T[:MOST_LEADS])

    def _show_leads(self, leads: np.ndarray) -> None:
        """With their sizes, which show at once whether the unit is right."""
        rows = np.arange(len(leads))
        low = np.fmin.reduce(leads, axis=1)
        swing = np.fmax.reduce(leads, axis=1) - low
        up = (leads - low[:, None]) / np.maximum(swing, 1e-6)[:, None]
        x = np.broadcast_to(np.linspace(0, 1, leads.shape[1]), leads.shape)
        self.leads.set(joined(x), joined(rows[:, None] + 0.95 - 0.65 * up))
        sizes = [f"{mv:.3g} mV from lowest to highest" if mv >= 0 else "No signal" for mv in swing]
        self.notes.set(0, rows, sizes)
        self.plot.view.set_home((0, 1), (0, len(leads)))
