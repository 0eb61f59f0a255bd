import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.core import Flag
from beliefscope.core.meltpool.build.indications import AlarmRule, BuildLog, find_indications
from beliefscope.core.meltpool.build.maps import CELLS, UNSEEN, UNTRUSTED, Plate, layer_map


def log_of(risk, flag=0, xy=(0, 0), layer=1):
    count, position = len(risk), np.zeros((len(risk), 4))
    position[:, :2], position[:, 3] = xy, layer
    return BuildLog(
        np.arange(float(count)),
        np.array(risk, np.float32),
        np.ones(count, int),
        np.zeros(count, int) + flag,
        position,
    )


@given(st.lists(st.sampled_from([0.1, 0.6, 0.85, 0.95]), max_size=40), st.integers(0, 3))
def test_alarms_are_those_of_a_latch_stepped_by_hand(risk, merge):
    expected, on = [], False
    for row, value in enumerate(risk):
        on = value >= 0.8 or (on and value > 0.5)
        if on and expected and row - expected[-1][1] <= merge + 1:
            expected[-1][1] = row
        elif on:
            expected.append([row, row])

    found = find_indications(log_of(risk), AlarmRule(0.8, 0.3, merge), 1.0)

    assert np.column_stack([found.time_s, found.stop_s]).tolist() == expected
    np.testing.assert_allclose(
        found.worst.risk, [max(risk[a : b + 1]) for a, b in expected], rtol=1e-6
    )


def test_unfamiliar_raises_an_alarm_idle_does_not_and_layers_stay_apart():
    flags = np.array([0, 0, Flag.IDLE, Flag.UNFAMILIAR])
    log = log_of([0.9, 0.9, np.nan, np.nan], flags, layer=[1, 2, 3, 3])
    assert find_indications(log, AlarmRule(), 1.0).kinds(("sound", "pore")) == [
        "pore",
        "pore",
        "unfamiliar",
    ]


def test_the_map_has_y_upwards_and_never_hides_the_worst():
    xy = [(1, 9), (1, 9), (9, 1), (9, 1), (5, 5)]
    log = log_of(
        [0.9, 0.1, np.nan, 0.1, np.nan], np.array([0, 0, Flag.UNFAMILIAR, 0, Flag.IDLE]), xy
    )

    picture = layer_map(log, Plate(0, 0, 10))

    near, far = CELLS // 10, 9 * CELLS // 10
    assert [picture[near, near], picture[far, far], picture[80, 80]] == [
        np.float32(0.9),
        UNTRUSTED,
        UNSEEN,
    ]
