"""A capture, with the controls of a replay: it follows the present, or scrolls back."""

from collections.abc import Mapping
from dataclasses import replace

from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.io.source import Hints
from beliefscope.core.session.live.capture import Capture

from .replay import Replay
from .screen import Marks, Screen
from .snapshot import Snapshot

FIRST_REACH = 8  # screens along the timeline, until there are more


class LiveView:
    """While it shows the present as it is, it shows the capture's own estimates. For the past,
    or with added noise or other settings, a replay filters the samples again."""

    def __init__(self, capture: Capture) -> None:
        self.capture, self.model, self.profile = capture, capture.model, capture.profile
        self._own = self._settings = capture.pipeline.filter.settings
        self._noise: Mapping[str, float] = {}
        self._compared: tuple[str, ...] = ()
        self._span_s, self.following = self.profile.span_s, True
        self._marks, self._marked_s = Marks(FIRST_REACH * self._span_s), 0.0
        self._replay: Replay | None = None
        self.finished = False
        self.relabel()

    def relabel(self) -> None:
        """Read the user's labels again."""
        capture, replay = self.capture, self._replay
        self.source = capture.pipeline.domain.adopt(capture.source, Hints())
        device = capture.pipeline.filter.device
        self._screen, self._replay = Screen(self.source, self.model, self.profile, device), None
        if replay:
            self._past().seek(replay.position_s)

    @property
    def position_s(self) -> float:
        return self._replay.position_s if self._replay else self.capture.shown[0]

    @property
    def busy(self) -> bool:
        return bool(self._replay and self._replay.busy)

    def configure(
        self,
        settings: FilterSettings,
        noise: Mapping[str, float],
        span_s: float,
        compared: tuple[str, ...] = (),
    ) -> None:
        self._settings, self._noise, self._span_s = settings, noise, span_s
        self._compared = compared
        self.capture.kept_s = max(self.capture.kept_s, 2 * span_s + self.profile.latency_s)
        if self._replay:
            self._replay.configure(settings, noise, span_s, compared)

    def seek(self, position_s: float) -> None:
        """To the present, or beyond, follows it."""
        self.following = position_s >= self.capture.shown[0]
        self._past().seek(position_s)

    def pause(self) -> None:
        if self.following:
            self.following = False
            self._past()

    def step(self, forward: bool) -> None:
        self.pause()
        self._past().step(forward)

    def advance(self, seconds: float) -> None:
        now_s = self.capture.shown[0]
        if self.following and not (self._noise or self._compared) and self._settings == self._own:
            self._replay = None
            return
        replay = self._past()
        if not self.following:
            replay.advance(seconds)
            self.following = seconds > 0 and replay.position_s >= now_s
        elif now_s - replay.position_s > max(self._span_s, 0.1) and not replay.busy:
            replay.seek(now_s)
        else:
            replay.advance(max(now_s - replay.position_s, 0))

    def snapshot(self) -> Snapshot:
        now_s, recent = self.capture.shown
        new = recent.estimates.between(self._marked_s, now_s)
        self._marks.grow(now_s)
        self._marks.add(1, new.time_s, new.state)
        self._marked_s = new.time_s[-1] if len(new) else self._marked_s
        if self._replay:
            marks = self._marks
            shown = replace(self._replay.snapshot(), marks=marks.bins.copy(), marks_s=marks.reach_s)
        else:
            noise = self.capture.pipeline.noise
            shown = self._screen.snapshot(recent, now_s, self._span_s, noise, self._marks)
        return replace(shown, present=self.following)

    def _past(self) -> Replay:
        if not self._replay:
            self._replay = Replay(self.source, self.model, self._settings)
            self._replay.configure(self._settings, self._noise, self._span_s, self._compared)
            self._replay.seek(self.capture.shown[0])
        return self._replay
