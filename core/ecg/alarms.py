"""The ECG's live alarms: one for each episode. They run on the samples' clock, and need no beat."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from beliefscope.core.session.alarms import EventLog
from beliefscope.core.tracks import Table

from .beats.detector import DELAY_S
from .classes import FLAT, GAP, IVR, VF, VT
from .rhythm.episodes import (
    BRADYCARDIA,
    KINDS,
    PAUSE,
    TACHYCARDIA,
    UNREAD_S,
    UNREADABLE,
    Episodes,
    Limits,
    find_episodes,
)
from .tracks import rhythms_in

ASYSTOLE_S = 4.0
LOST_S = 1.0  # of samples that come, and hold no value
MEMORY_S = 60.0
STEP_S = 0.1  # the episodes are found afresh this often, and at every new row
# The kinds that raise an alarm, the gravest first. One that comes back within so many seconds is
# still the same episode.
HOLD_S = {VF: 10, VT: 4, PAUSE: 0, IVR: 6, TACHYCARDIA: 10, BRADYCARDIA: 10, UNREADABLE: 5}
SHOWN_S = 2.0  # the least time for which an alarm stays up after its episode
# While one of these is up, the alarm of each kind would only say the same thing again.
PART_OF = {
    VT: [VF],
    IVR: [VF, VT],
    TACHYCARDIA: [VF, VT],
    BRADYCARDIA: [VF, PAUSE, IVR],
    UNREADABLE: [VF, VT],
}


class EcgAlarms:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._tracks: dict[str, Any] = {}
        self._judged_s = 0.0
        self._episode_s = dict.fromkeys(HOLD_S, (-np.inf, -np.inf))  # the latest of each kind

    def update(
        self,
        tracks: Mapping[str, Table],
        latest_s: float,
        now_s: float,
        limits: Mapping[str, float],
    ) -> Sequence[float]:
        if now_s - self._judged_s < STEP_S and not any(map(len, tracks.values())):
            return ()
        start_s = max(self._judged_s - MEMORY_S, 0)
        self._judged_s = now_s
        for name, rows in tracks.items():
            kept = Table.join([self._tracks.get(name, rows[:0]), rows])
            self._tracks[name] = kept[max(int(np.searchsorted(kept.time_s, start_s)) - 1, 0) :]

        estimates = self._tracks["estimates"]
        waiting = latest_s > estimates.time_s[-1:].sum() + 0.1  # a beat that is not yet judged
        end_s = max(latest_s if waiting else now_s - DELAY_S, start_s)
        own = Limits(limits["pause"], limits["slow"], limits["fast"], rate_s=0)
        rhythms = rhythms_in(self._tracks)
        episodes = find_episodes(
            estimates, rhythms, self._tracks["conditions"], end_s, own, start_s
        )
        for kind in HOLD_S:
            self._follow(kind, episodes.of(kind), end_s, own)
        return ()

    def _follow(self, kind: str, episodes: Episodes, end_s: float, limits: Limits) -> None:
        for row, (start_s, stop_s) in enumerate(episodes.spans.tolist()):
            first_s, last_s = self._episode_s[kind]
            if stop_s <= last_s:
                continue
            if self._is_part_of_another(kind, stop_s):
                if kind == VT:  # fibrillation that turns regular for a while has not ended
                    self._episode_s[VF] = (
                        self._episode_s[VF][0],
                        max(self._episode_s[VF][1], stop_s),
                    )
                continue
            if not (text := self._text(episodes[row : row + 1], stop_s >= end_s, limits)):
                continue
            if start_s >= last_s + HOLD_S[kind]:
                self._log.set(kind, start_s, "")
                first_s = start_s
            self._log.set(kind, first_s, text)
            self._episode_s[kind] = first_s, stop_s
        if end_s > self._episode_s[kind][1] + max(HOLD_S[kind], SHOWN_S):
            self._log.set(kind, end_s, "")

    def _is_part_of_another(self, kind: str, time_s: float) -> bool:
        spans = {graver: self._episode_s[graver] for graver in PART_OF.get(kind, ())}
        return any(
            first_s <= time_s <= last_s + max(HOLD_S[graver], SHOWN_S)
            for graver, (first_s, last_s) in spans.items()
        )

    def _text(self, episode: Episodes, going_on: bool, limits: Limits) -> str:
        """Empty if the episode is no cause for alarm yet."""
        kind = KINDS[episode.kind[0]]
        length_s = float(episode.stop_s[0] - episode.time_s[0])
        condition = self._tracks["conditions"].at(episode.stop_s[0] - STEP_S)
        rate = f"{episode.rate_bpm[0]:.0f} a minute"
        if kind in (PAUSE, UNREADABLE) and condition == FLAT:
            return "Flat line: a lead is off, or asystole"
        if kind == PAUSE and length_s >= max(ASYSTOLE_S, limits.pause_s):
            return f"Asystole: no beat for {length_s:.0f} s"
        if kind == PAUSE:  # it is named once it has ended, since it may yet be asystole
            return "" if going_on else f"Pause of {length_s:.1f} s"
        if kind == UNREADABLE and condition == GAP:
            return "Signal lost: no values, or a lead is off" * (length_s >= LOST_S)
        if kind == UNREADABLE:
            return "Unreadable signal" * (length_s >= UNREAD_S)
        if kind == VF:
            return "Ventricular fibrillation or flutter"
        if kind in (VT, IVR):
            title = "Ventricular tachycardia" if kind == VT else "Ventricular run"
            return f"{title}: {episode.beats[0]} beats at {rate}" if episode.beats[0] > 2 else title
        return f"{'Low' if kind == BRADYCARDIA else 'High'} rate: {rate}"
