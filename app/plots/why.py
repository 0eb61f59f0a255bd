"""Why one observation got its belief: each state's reconstruction, and the evidence by term."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from beliefscope.app.formats import moment
from beliefscope.core.inference.records import terms_of
from beliefscope.core.inference.tables import Flag
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

from .canvas import GUTTER, HEADING, INDENT, MARGIN, Plot
from .panel import Panel
from .pictures import SIGNED, Colours, Image, mosaic, shades
from .shares import Shares
from .text import Caption, Texts
from .view import View

LINE = 14  # pixels
LEAST_ACCOUNT = 28


class WhyPanel(Panel):
    """Follows the selected observation while it is on screen, then keeps its last account.

    `accounts` has a plot for each state, and they zoom together. A domain adds its items to them.
    """

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self.profile = profile
        self.selected_s: float | None = None
        self.row = -1
        self.ci.setContentsMargins(0, 0, MARGIN, 2)
        side_by_side = self.ci.addLayout(0, 0)
        side_by_side.setContentsMargins(GUTTER, 0, 0, 2)
        side_by_side.setSpacing(6)
        self.accounts = [Plot("", gutter=0, moves="xy") for _ in profile.states]
        for state, plot in enumerate(self.accounts):
            side_by_side.addItem(plot, 0, state)
            side_by_side.layout.setColumnPreferredWidth(state, 0)
            plot.title.place(0, HEADING / 2)
            plot.view.moved.connect(partial(self._move_all, plot.view))
            plot.view.reset.connect(partial(self._move_all, plot.view))
        self._table = self.add_plot(Plot(ground=None, moves=""), row=1)
        self.terms: list[str] = []
        self.shares = Shares(self._table, len(profile.states))

        self.time = Caption(self.ci, "text", bold=True)
        self.label = Caption(self.ci)
        self.caveat = Caption(self.ci, "warning")
        for line, caption in enumerate((self.time, self.label, self.caveat)):
            caption.place(INDENT, 2 + line * LINE)
        self._name_rows([])
        self.setToolTip("Each term of the evidence is a likelihood, scaled to sum to 100%")
        self.setAccessibleName("Why")

    def select(self, snapshot: Snapshot, time_s: float) -> bool:
        """Explain the observation nearest to `time_s`, if one is near."""
        return self._find(snapshot, time_s, 0.7 * self.profile.cell_s)

    def display(self, snapshot: Snapshot) -> None:
        if self.selected_s is not None:
            self._find(snapshot, self.selected_s, self.profile.match_s)

    def summary(self, snapshot: Snapshot) -> object:
        drawn = snapshot.reconstructions
        observed = drawn.observed[self.row].tobytes() if drawn else b""
        belief = snapshot.estimates.log_belief[self.row].tobytes()
        return self.selected_s, belief, observed, snapshot.truth[self.row]

    def draw(self, snapshot: Snapshot) -> None:
        estimates = snapshot.estimates
        row = self.row
        flag = Flag(estimates.flag[row])
        truth = snapshot.truth[row]
        self.time.set(f"At {moment(estimates.time_s[row], self.profile.match_s / 2)}")
        self.label.set(f"Label: {self.profile.states[truth]}" if truth >= 0 else "No label")

        own = estimates[row : row + 1]
        evidence = {name: _shares(term[0]) for name, term in terms_of(own.evidence).items()}
        if own.smoothed:  # what the chain brings back from the observations that follow
            evidence["what follows"] = _shares(
                (own.log_belief - own.log_prior - own.log_likelihood)[0]
            )
        self._name_rows(list(evidence))
        terms = np.array([own.prior[0], *evidence.values(), own.belief[0]])
        self.shares.set(np.where(flag, np.nan, terms), np.arange(len(self.accounts)))

        drawn = snapshot.reconstructions
        ready = drawn is not None and bool(np.isfinite(drawn.by_state[row]).all())
        if drawn and ready:
            self.draw_accounts(drawn.observed[row], drawn.by_state[row])
        waiting = "" if ready else "Nothing to draw yet"
        self.caveat.set(f"Flagged {flag.word}" if flag else waiting)
        for state, plot in enumerate(self.accounts):
            title = f"{self.profile.letters[state]}  {self.profile.titles[state]}"
            plot.title.set(title, "text" if state == estimates.state[row] else "muted")
            plot.view.setOpacity(1 if ready else 0)

    def draw_accounts(self, observed: np.ndarray, accounts: np.ndarray) -> None:
        """The (D,) observation, and each state's account of it."""
        raise NotImplementedError

    def _name_rows(self, terms: list[str]) -> None:
        names = ["Prior", *(f"× {term}" for term in terms), "= Posterior"]
        if names != self.terms:
            self.terms = names
            self._table.name_rows(names)
            self._table.fix_height(len(names) * LINE)
            self.setMinimumHeight(len(names) * LINE + HEADING + LEAST_ACCOUNT)

    def _find(self, snapshot: Snapshot, time_s: float, within_s: float) -> bool:
        distance = np.abs(snapshot.estimates.time_s - time_s)
        if not (distance <= within_s).any():
            return False
        self.row = int(distance.argmin())
        self.selected_s = float(snapshot.estimates.time_s[self.row])
        super().display(snapshot)
        return True

    def _move_all(self, moved: View) -> None:
        for plot in self.accounts:
            plot.view.at_home = moved.at_home
            if plot.view is not moved:
                plot.view.set_range(*moved.viewRange())


def _shares(log_likelihood: np.ndarray) -> np.ndarray:
    return np.exp(log_likelihood - np.logaddexp.reduce(log_likelihood))


class PictureWhy(WhyPanel):
    """Each state's account of each of an observation's pictures, and what that leaves over."""

    def __init__(
        self, profile: Profile, colours: Colours, shape: tuple[int, int], names: Sequence[str] = ()
    ) -> None:
        """`shape` is that of one picture. An observation may lack the last of those named."""
        super().__init__(profile)
        self._shape = shape
        self._titles = [title for name in names for title in (name, "residual")]
        self._items = []
        for plot in self.accounts:
            plot.keep_shape()
            account = plot.add(Image(colours))
            residual = plot.add(Image(SIGNED))
            self._items.append((account, residual, plot.add(Texts(anchor=(0.5, 0)))))

    def draw_accounts(self, observed: np.ndarray, accounts: np.ndarray) -> None:
        seen = observed.reshape(1, -1, *self._shape)
        brightest = np.maximum(seen.max(axis=(2, 3), keepdims=True), 0.05)
        height, width = self._shape
        titles = self._titles[: 2 * seen.shape[1]]
        pitch = width + 2
        box = (0, 2 * seen.shape[1] * pitch), (0, (1.45 if titles else 1.1) * height)
        for plot, items, values in zip(self.accounts, self._items, accounts, strict=True):
            account, residual, captions = items
            values = values.reshape(seen.shape)
            # Each is spread out, to leave room for the other's pictures between its own.
            spread = partial(mosaic, across=pitch - width // 2)
            account.set(shades(spread(values / brightest), 0, 1))
            residual.set(shades(spread((seen - values) / brightest), -0.5, 0.5))
            account.setX(-pitch / 2)
            residual.setX(pitch / 2)
            captions.set((np.arange(len(titles)) + 0.5) * pitch, height + 1, titles, room=pitch)
            plot.view.set_home(*box)
