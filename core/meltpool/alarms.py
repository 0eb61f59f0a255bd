"""The melt pool's live alarm, by the same rule as its indications."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from beliefscope.core.inference.tables import Estimates, Flag
from beliefscope.core.session.alarms import EventLog
from beliefscope.core.session.domains import Profile
from beliefscope.core.tracks import Table

from .build.indications import AlarmRule, BuildLog, find_indications


class PoolAlarms:
    def __init__(self, profile: Profile, log: EventLog) -> None:
        self._profile = profile
        self._log = log
        self._open: BuildLog | None = None  # the rows that carry an alarm on into the next batch

    def update(
        self,
        tracks: Mapping[str, Table],
        latest_s: float,
        now_s: float,
        limits: Mapping[str, float],
    ) -> Sequence[float]:
        estimates = cast(Estimates, tracks["estimates"])
        if not len(estimates):
            return ()
        rule = AlarmRule.of(limits)
        window_s = self._profile.cell_s
        new = BuildLog.of(estimates, np.zeros((len(estimates), 4), np.float32))
        rows = BuildLog.join([self._open, new]) if self._open else new
        found = find_indications(rows, rule, window_s)
        onsets = []
        kinds = found.kinds(self._profile.states)
        risks = found.worst.risk.tolist()
        for time_s, kind, risk in zip(found.time_s.tolist(), kinds, risks, strict=True):
            if time_s >= new.time_s[0]:
                self._log.set("risk", time_s, "")
                onsets.append(time_s)
            text = f"{kind.capitalize()} risk {min(risk, 0.99):.0%}"
            self._log.set("risk", time_s, "Unfamiliar video" if np.isnan(risk) else text)
        self._open = None
        if len(found) and found.stop_s[-1] > rows.time_s[-1] - (rule.merge + 0.5) * window_s:
            # Its last row is raised to the threshold, so that the alarm is known to be on there.
            self._open = rows.between(found.stop_s[-1], np.inf)
            self._open.risk[0] = max(rule.threshold + 1e-6, np.nan_to_num(found.worst.risk[-1]))
            if found.worst.flag[-1] == Flag.UNFAMILIAR:
                self._open.risk[0] = np.nan
                self._open.flag[0] = Flag.UNFAMILIAR
        else:
            self._log.set("risk", now_s, "")
        return np.union1d(onsets, estimates.time_s[new.risk >= rule.threshold]).tolist()
