"""A live capture: a device, read into memory, recorded, filtered and watched, each in a thread.

device -> acquisition -> ring -> recorder -> run file
                           +---> filter -> alarms, and the latest estimates
"""

import json
import logging
import math
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.inference.tables import MISSING, Conditions, Estimates, Observations
from beliefscope.core.io.events import Event
from beliefscope.core.io.runfile import DAMAGE
from beliefscope.core.io.source import Hints
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.alarms import EventLog, limits_from
from beliefscope.core.session.analysis import describe_run
from beliefscope.core.session.domains import get_domain
from beliefscope.core.session.pipeline import Pipeline
from beliefscope.core.session.recent import Recent
from beliefscope.core.tracks import Table

from .acquisition import Acquisition
from .capture_file import check_free
from .connection import connect
from .device import Device
from .disk import spell
from .recorder import Recorder
from .source import LiveSource

STALE_S = 0.7  # without a sample, or 2.5 frames of a slower camera
LONGEST_LAG_S = 3.0  # a filter that has not caught up for this long skips to the present
STRIDE_SAMPLES, STRIDE_VALUES = 2**16, 2**23  # the most that is filtered at once
REST_S = 0.004  # the shortest step, so that samples that come one by one are taken a few at a time
WINDOWS_AROUND_ALARMS = 32
LIMITS_SETTLE_S = 2.0
WRONG_RATE = 0.02  # a device that is faster than it says by this share gives wrong heart rates


@dataclass(frozen=True)
class Status:
    duration_s: float
    stale: str  # why the estimates are not of the present, or ""
    behind_s: float  # of signal that has come and is not yet filtered
    recording: bool
    keeps_all: bool  # whether every sample is recorded
    left_s: float  # of recording in that way
    alarms: tuple[str, ...]  # those that are up now
    raised: int  # alarms so far
    events: tuple[Event, ...]  # the latest
    ended: bool

    @property
    def room(self) -> str:
        what = "" if self.keeps_all else " of estimates and alarm frames"
        return f"Room for {spell(self.left_s)}{what}" if self.recording else ""


class Capture:
    """It starts at once. Close it, or use it in a `with` block.

    `source` is an address, or a device that is connected already. With `out` it is recorded there.
    `on_estimates` is called, in the filter's thread, with each batch of causal estimates.
    """

    def __init__(
        self,
        source: str | Device,
        model: Model,
        settings: FilterSettings | None = None,
        *,
        hints: Hints | None = None,
        out: Path | None = None,
        limits: Mapping[str, float] | None = None,
        duration_s: float = math.inf,
        on_estimates: Callable[[Estimates], None] = lambda estimates: None,
        progress: Progress = silent,
    ) -> None:
        if out:
            check_free(out := Path(out))
        _rehearse(model, settings)
        address = source if isinstance(source, str) else source.info.address
        hints, self._on_estimates = hints or Hints(), on_estimates
        device = connect(source, hints, progress) if isinstance(source, str) else source
        try:
            if device.info.kind != model.domain:
                raise BeliefscopeError(
                    f"This is a model for {model.domain}, not {device.info.kind}."
                )
            self.model, self.path, self.log = model, out, EventLog()
            self.pipeline = pipeline = Pipeline(model, device.info, settings)
            self.profile = profile = pipeline.profile
            self._alarm_detector = pipeline.domain.alarm_detector(profile, self.log)
            self.limits = limits_from(profile.limits, limits or {})
            self._logged_limits = limits_from(profile.limits, {}), -math.inf
            self._input = Acquisition(device, lambda: connect(address, hints), self.log, duration_s)
            self._ring, self._waits = self._input.ring, device.waits
            self.source = LiveSource(device.info, secrets.token_hex(8), self._ring, self.log.diary)
            nothing = pipeline.front_end.feed(self._ring.read(0, 0))
            # How far the filter has come, in seconds, and what it has made of the latest samples.
            self.shown = 0.0, Recent(nothing, pipeline.filter.step(nothing))
            self.kept_s = 0.0  # how far back `shown` goes
            self._recorder = None
            if out:
                run = describe_run(self.source, pipeline, self.shown[1].estimates)
                around = round(WINDOWS_AROUND_ALARMS * profile.cell_s * device.info.rate_hz)
                run = replace(run, source=device.info)
                self._recorder = Recorder(
                    out, run, device, self._input, self.log, around, duration_s
                )
                self.source.file = self._recorder.file
        except BaseException:
            device.close()
            raise
        self.warning = self._recorder.warning if self._recorder else ""
        self._rate_hz, self._reported, self._skipped_at = device.info.rate_hz, 0, 0.0
        self._started = self._caught_up = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="filter", daemon=True)
        self._ring.hold("filter", 0 if device.waits else math.inf)
        for thread in (self._recorder, self._thread, self._input):
            if thread:
                thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def failure(self) -> str:
        """Why the recording stopped early, if it did."""
        return self._recorder.failure if self._recorder else ""

    @property
    def behind_s(self) -> float:
        return max(self._ring.head / self._rate_hz - self.shown[0], 0)

    def status(self) -> Status:
        """For any thread. It reads the wall clock itself, so a stuck filter cannot look alive."""
        recorder, ended = self._recorder, not self._thread.is_alive()
        behind_s, waited_s = self.behind_s, time.monotonic() - self._caught_up
        stale = self._silence() or f"The filter is {behind_s:.1f} s behind" * (waited_s > STALE_S)
        return Status(
            duration_s=self._ring.head / self._rate_hz,
            stale="Capture ended" if ended else stale,
            behind_s=behind_s,
            recording=bool(recorder and recorder.is_alive()),
            keeps_all=bool(recorder and recorder.keeps_all),
            left_s=recorder.left_s if recorder else 0,
            alarms=self.log.active,
            raised=self.log.raised,
            events=self.log.recent,
            ended=ended,
        )

    def mark(self, time_s: float, text: str) -> None:
        self.log.add("mark", time_s, time_s, text)

    def acknowledge(self) -> None:
        """Every alarm so far."""
        now_s = self._ring.head / self._rate_hz
        self.log.add("acknowledged", now_s, now_s, "Alarms acknowledged")

    def wait(self, timeout_s: float | None = None) -> bool:
        """Returns whether the capture has come to its end."""
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def close(self) -> None:
        """Stop, and finish the recording."""
        self._input.stop()
        self._thread.join()
        if file := self.source.file:
            self.source.file = None
            with suppress(*DAMAGE) if self.failure else nullcontext():  # it has been reported
                file.close()

    def _silence(self) -> str:
        silent_s = time.monotonic() - self._ring.arrived_at
        if silent_s < max(STALE_S, 2.5 / self._rate_hz):
            return ""
        return f"No {'new data' if self._waits else 'signal'} for {max(silent_s, 1):.0f} s"

    def _run(self) -> None:
        torch.set_flush_denormal(True)
        pipeline, ring = self.pipeline, self._ring
        stride = min(STRIDE_SAMPLES, self.source.info.samples_in(STRIDE_VALUES))
        stride = min(stride, 256 * pipeline.filter.rows_at_once, ring.capacity // 4)
        try:
            while not (ring.closed and pipeline.fed >= ring.head):
                ring.wait(pipeline.fed, 0.1)
                self._guarded(lambda: self._step(stride))
                self._watch_the_device()
                self._log_limits(LIMITS_SETTLE_S)
            self._guarded(lambda: self._publish(pipeline.front_end.finish()))
        finally:
            ring.hold("filter", math.inf)
            self._log_limits(0)
            if self._recorder:
                self._recorder.finish()

    def _guarded(self, work: Callable[[], None]) -> None:
        """Whatever befalls the filter, the recording goes on, and so does the attempt."""
        try:
            work()
        except Exception as error:
            start_s, head = self.shown[0], self._ring.head
            if not any(text.startswith("The filter failed") for text in self.log.active):
                logging.getLogger("beliefscope").error("The filter failed", exc_info=error)
            self.log.set("filter", start_s, f"The filter failed ({type(error).__name__})")
            self.log.add("skipped", start_s, head / self._rate_hz, "Not filtered")
            self.pipeline.restart(head, self.pipeline.filter.settings, {})
            span = np.array([start_s, now_s := head / self._rate_hz])
            self._report(
                self.shown[1].estimates[:0], Conditions(span, np.int8(MISSING) * (span < now_s)), {}
            )
            self._reported, self.shown = 0, (now_s, replace(self.shown[1], condition=0))
            self._release()
            time.sleep(0.5)

    def _step(self, stride: int) -> None:
        pipeline, ring, head, now = self.pipeline, self._ring, self._ring.head, time.monotonic()
        start, stop, held = next(ring.gaps.split(pipeline.fed, head), (head, head, 0))
        overrun = start < ring.tail + ring.capacity // 2
        if held is None:
            self._publish(pipeline.skip(stop - start))
        elif (
            not self._waits and stop > start and (overrun or now - self._caught_up > LONGEST_LAG_S)
        ):
            self.log.add("skipped", start / self._rate_hz, head / self._rate_hz, "Not filtered")
            self.log.set("overload", start / self._rate_hz, "The filter cannot keep up")
            self._publish(pipeline.skip(head - start))
            self._skipped_at = now
        elif stop > start:
            samples = pipeline.add_noise(ring.read(start, min(stop, start + stride)))
            self._publish(pipeline.front_end.feed(samples))
        if pipeline.fed >= head:
            self._caught_up = time.monotonic()
            if now - self._skipped_at > 2 * LONGEST_LAG_S:
                self.log.set("overload", 0, "")
            time.sleep(max(now + REST_S - time.monotonic(), 0))

    def _publish(self, observations: Observations) -> None:
        pipeline, front_end = self.pipeline, self.pipeline.front_end
        estimates, now_s = pipeline.filter.step(observations), pipeline.fed / self._rate_hz
        conditions: Conditions = front_end.conditions[self._reported :]
        self._reported += len(conditions)
        tracks = front_end.take_tracks()
        self._report(estimates, conditions, tracks)
        recent = self.shown[1].with_tracks(tracks, now_s - self.kept_s)
        if len(estimates):
            recent = recent.extended(observations, estimates, now_s - self.kept_s)
            self.log.set("filter", now_s, "")
        condition = int(conditions.code[-1]) if len(conditions) else recent.condition
        self.shown = now_s, replace(recent, latest_s=front_end.latest_s, condition=condition)
        self._release()
        if len(estimates):
            self._on_estimates(estimates)

    def _report(
        self, estimates: Estimates, conditions: Conditions, others: Mapping[str, Table]
    ) -> None:
        """To the alarms and the recording."""
        latest_s, now_s = self.pipeline.front_end.latest_s, self.pipeline.fed / self._rate_hz
        tracks = {"estimates": estimates, "conditions": conditions, **others}
        moments = self._alarm_detector.update(tracks, latest_s, now_s, self.limits)
        if (recorder := self._recorder) and recorder.is_alive():
            if any(map(len, tracks.values())):
                recorder.results.append(tracks)
            recorder.alarms.extend(round(time_s * self._rate_hz) for time_s in moments)

    def _release(self) -> None:
        """Let go of the samples that have been filtered."""
        if self._recorder:
            self._recorder.filtered = self.pipeline.fed - self.profile.latency_s * self._rate_hz
        if self._waits:
            self._ring.hold("filter", self.pipeline.fed)

    def _log_limits(self, interval_s: float) -> None:
        """When they have changed, but not at every step of a drag."""
        logged, logged_at = self._logged_limits
        if self.limits != logged and time.monotonic() - logged_at >= interval_s:
            self._logged_limits = self.limits, time.monotonic()
            self.log.add("limits", self.shown[0], self.shown[0], json.dumps(self.limits))

    def _watch_the_device(self) -> None:
        now_s, clock = self._ring.head / self._rate_hz, self._input.clock
        lost = bool(self._silence()) and not self._waits and not self._ring.closed
        why = (problem := self._input.problem)[:1].upper() + problem[1:]
        self.log.set("signal", now_s, f"Signal lost. {why}".strip() * lost)
        elapsed_s = time.monotonic() - self._started
        fast = clock.ahead_s > max(WRONG_RATE * elapsed_s, 2)
        true_hz = self._rate_hz * (1 + clock.ahead_s / elapsed_s)
        text = f"The device sends about {true_hz:.0f} samples a second, not {self._rate_hz:g}"
        self.log.set("rate", now_s, text if fast else "")


def _rehearse(model: Model, settings: FilterSettings | None) -> None:
    """Whatever must be compiled is compiled now, before samples are waiting."""
    domain = get_domain(model.domain)
    demo = domain.open(next(iter(domain.demos)), Hints())
    samples = demo.read(0, min(2048, demo.info.samples_in(2**20)))
    Pipeline(model, demo.info, settings).feed(samples)
