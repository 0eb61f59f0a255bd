"""The ECG's live alarms. Those for missing beats run on the samples' clock, and need no beat."""

from collections import deque
from collections.abc import Mapping, Sequence

from beliefscope.core.inference.tables import Conditions, Estimates
from beliefscope.core.session.alarms import EventLog

from .beats.detector import DELAY_S
from .classes import CLEAR, FIBRILLATION, FLAT, GAP, NOISE, TACHYCARDIA_BPM, V

ASYSTOLE_S = 4.0
UNREADABLE_S = 5.0  # without a beat that could be classified
LOST_S = 1.0  # of samples that come, and hold no value
RATE_BEATS, RATE_HYSTERESIS = 8, 5.0
RUN_BEATS = 3


class EcgAlarms:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._condition, self._changed_s = CLEAR, 0.0
        self._quiet_from_s = 0.0  # the last detection, or when the signal last became clear
        self._read_s = 0.0  # the last beat that was classified, or the end of the last gap
        self._beats: deque[float] = deque(maxlen=RATE_BEATS + 1)
        self._run, self._run_from_s, self._rate_alarm = 0, 0.0, False

    def update(
        self,
        estimates: Estimates,
        conditions: Conditions,
        latest_s: float,
        now_s: float,
        limits: Mapping[str, float],
    ) -> Sequence[float]:
        beats = zip(estimates.time_s.tolist(), estimates.state.tolist(), strict=True)
        changes = zip(conditions.time_s.tolist(), conditions.code.tolist(), strict=True)
        happenings = [(*beat, "beat") for beat in beats] + [(*each, "change") for each in changes]
        happenings.append((latest_s, 0, "detection"))
        for time_s, value, kind in sorted(happenings, key=lambda each: each[0]):
            self._wait_until(time_s, limits)
            if kind == "change":
                if self._condition in (GAP, FLAT):
                    self._read_s = time_s
                self._condition, self._changed_s = value, time_s
                self._forget(time_s)
            elif kind == "beat":
                self._beat(time_s, value, limits)
            self._quiet_from_s = max(self._quiet_from_s, time_s)
        self._wait_until(now_s - DELAY_S, limits)
        return ()

    def _wait_until(self, time_s: float, limits: Mapping[str, float]) -> None:
        """Nothing has happened up to this time."""
        if time_s < self._quiet_from_s - 0.1:  # a beat's estimate comes well after its detection
            return
        log, condition, quiet_s = self._log, self._condition, time_s - self._quiet_from_s
        silent = quiet_s * (condition == CLEAR)
        asystole = silent >= max(ASYSTOLE_S, limits["pause"])
        paused = silent >= limits["pause"] and not asystole
        unread = condition in (CLEAR, NOISE) and time_s - self._read_s >= UNREADABLE_S
        unread &= self._quiet_from_s > self._read_s + 0.1 and not asystole
        lost = condition == GAP and time_s - self._changed_s >= LOST_S
        log.set("pause", self._quiet_from_s, f"Pause of {silent:.1f} s" * paused)
        log.set("asystole", self._quiet_from_s, f"Asystole: no beat for {silent:.0f} s" * asystole)
        log.set("unreadable", self._read_s, "Unreadable signal" * unread)
        log.set("lost", self._changed_s, "Signal lost: no values, or a lead is off" * lost)
        log.set(
            "flat", self._changed_s, "Flat line: a lead is off, or asystole" * (condition == FLAT)
        )
        text = "Ventricular fibrillation or flutter" * (condition == FIBRILLATION)
        log.set("fibrillation", self._changed_s, text)
        if asystole:
            self._forget(time_s)

    def _beat(self, time_s: float, state: int, limits: Mapping[str, float]) -> None:
        if state < 0:
            self._beats.clear()  # the rate is unknown, but a run that was going on may still be
            return
        self._read_s = max(self._read_s, time_s)
        self._run, self._run_from_s = (
            (self._run + 1) * (state == V),
            self._run_from_s if self._run else time_s,
        )
        text = ""
        if self._run >= RUN_BEATS:
            bpm = 60 * (self._run - 1) / (time_s - self._run_from_s)
            kind = "tachycardia" if bpm > TACHYCARDIA_BPM else "run"
            text = f"Ventricular {kind}: {self._run} beats at {bpm:.0f} a minute"
        self._log.set("run", self._run_from_s, text)
        self._beats.append(time_s)
        if len(self._beats) > RATE_BEATS:
            bpm, margin = (
                60 * RATE_BEATS / (time_s - self._beats[0]),
                RATE_HYSTERESIS * self._rate_alarm,
            )
            slow, fast = bpm < limits["slow"] + margin, bpm > limits["fast"] - margin
            self._rate_alarm = slow or fast
            self._log.set("slow", time_s, f"Low rate: {bpm:.0f} a minute" * slow)
            self._log.set("fast", time_s, f"High rate: {bpm:.0f} a minute" * fast)

    def _forget(self, time_s: float) -> None:
        self._beats.clear()
        self._run, self._rate_alarm = 0, False
        for alarm in ("run", "slow", "fast"):
            self._log.set(alarm, time_s, "")
