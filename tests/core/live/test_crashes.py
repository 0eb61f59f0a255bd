import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from beliefscope.core import open_source, read_run
from beliefscope.core.ecg.classes import V
from beliefscope.core.ecg.review.edits import labelling
from tests.core.live.kills import source_for
from tests.support import mark, reviewed, whole


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_after_a_hundred_random_kills_each_file_has_all_but_its_last_second(tmp_path):
    command = [sys.executable, "-m", "tests.core.live.kills", tmp_path, "100"]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}  # CUDA does not survive a fork
    printed = subprocess.check_output(
        command, cwd=Path(__file__).parents[3], env=environment, timeout=300
    )

    ran = json.loads(printed)
    assert len(ran) == 100
    for number, seconds in ran.items():
        source, run = open_source(path := tmp_path / f"{number}.h5"), read_run(path)
        assert source.info.duration_s > seconds - 1
        np.testing.assert_array_equal(
            whole(source), source_for(int(number)).read(0, source.info.samples)
        )
        assert (
            np.isfinite(run.estimates.log_belief).all()
            and (np.diff(run.estimates.time_s) > 0).all()
        )
        if source.info.kind == "meltpool" and source.info.samples > 9:
            mark(path, 2, 9, "pore")
            assert len(open_source(path).labels.state) == 7
        elif source.info.duration_s > 2.8:
            review = reviewed(path)
            review.edit(labelling("V", review.findings.beats.time_s[:1]))
            assert reviewed(path).findings.totals.counts[V] >= 1
