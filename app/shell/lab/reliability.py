"""How often each method is right, against how sure it was."""

from collections.abc import Mapping

import numpy as np

from beliefscope.core.inference.metrics import Tally

from .charts import Figure


class Reliability(Figure):
    def __init__(self) -> None:
        super().__init__(1, 1)
        self._shown: object = None
        self.setToolTip(
            "Below the diagonal is overconfident. Larger marks hold more observations.\n"
            "Counting starts again after a seek or a change of settings."
        )

    def display(self, tallies: Mapping[str, Tally]) -> None:
        """There are no tallies for a recording without labels."""
        content = [(method, tally.reliability.tobytes()) for method, tally in tallies.items()]
        if content == self._shown:
            return
        self._shown, (chart,) = content, self.charts
        self.legend.name(list(tallies), "" if tallies else "No labels to score against")
        chart.start("Confidence", "Share right")
        chart.guide([0, 1], [0, 1])
        for method, tally in reversed(list(tallies.items())):
            count, confidence, right = tally.reliability[:, tally.reliability[0] > 0]
            sizes = 5 + 10 * np.sqrt(count / max(tally.answered, 1))
            chart.curve(method, confidence / count, right / count, sizes)
        chart.frame([0.2, 1], [0, 1])
