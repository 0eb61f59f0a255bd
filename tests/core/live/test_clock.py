import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.core.io.gaps import Gaps
from beliefscope.core.session.live.clock import Clock
from beliefscope.core.session.live.device import Packet

RATE_HZ = 250


def axis(clock, packets):
    """Each sample's own number at its place on the axis, and -1 in the gaps."""
    placed = [clock.place(Packet(n, stamps), now) for n, stamps, now in packets]
    pieces = [piece for each in (*placed, clock.place(None, np.inf)) for piece in each]
    return np.concatenate([np.append(np.full(missing, -1), numbers) for missing, numbers in pieces])


def packets_of(count, size=10):
    return np.arange(count * size).reshape(count, size)


@given(st.sets(st.integers(1, 398), max_size=60), st.integers(1, 9))
def test_a_sample_clock_shows_every_lost_sample(lost, size):
    kept = np.setdiff1d(np.arange(400), list(lost))
    chunks = np.split(kept, range(size, len(kept), size))

    found = axis(Clock(RATE_HZ, 0, True), [(n, 7 + n / RATE_HZ, n[-1] / RATE_HZ) for n in chunks])

    assert found.tolist() == [-1 if n in lost else n for n in range(400)]


@given(st.integers(0, 1000))
def test_delays_that_are_made_good_leave_no_gap_and_a_loss_does(seed):
    rng, numbers = np.random.default_rng(seed), np.delete(packets_of(1000), range(700, 720), 0)
    due = numbers[:, -1] / RATE_HZ
    sent = (
        due
        + rng.exponential(0.002, len(due))
        + 0.6 * (np.arange(len(due)) % 90 == 1 + seed % 89) * (due < 20)
    )
    sent = np.maximum.accumulate(sent) + 1e-5 * np.arange(len(due))
    back = np.arange(10)[::-1] / RATE_HZ

    found = axis(
        Clock(RATE_HZ, 0.1, True), [(n, t - back, t) for n, t in zip(numbers, sent, strict=True)]
    )

    assert (found[:7000] == np.arange(7000)).all()
    assert np.sum(found < 0) == pytest.approx(200, abs=5)


@pytest.mark.parametrize("stamped", [True, False])
@pytest.mark.parametrize("error", [-2e-3, 2e-3])
def test_a_slow_clock_is_righted_by_gaps_and_a_fast_one_loses_nothing(stamped, error):
    numbers, clock = packets_of(3600, 250), Clock(RATE_HZ, 0.3 * (not stamped), True)
    packets = [
        (n, n / RATE_HZ if stamped else None, n[-1] / RATE_HZ * (1 + error)) for n in numbers
    ]

    found = axis(clock, packets)

    assert (found[found >= 0] == numbers.ravel()).all()
    assert len(found) / RATE_HZ - clock.ahead_s == pytest.approx(3600 * (1 + error), abs=0.6)
    assert (found < 0).any() == (error > 0)


def test_a_clock_that_is_set_or_restarted_leaves_only_the_time_that_passed():
    first, second, third = packets_of(3)
    clock = Clock(RATE_HZ, 0, True)
    clock.place(Packet(first, first / RATE_HZ), 0)

    assert clock.place(Packet(second, 1e9 + second / RATE_HZ), 0.04)[0][0] == 1
    clock.interrupt()
    assert clock.place(Packet(third, first / RATE_HZ), 3.081)[0][0] == 3 * RATE_HZ


@given(st.lists(st.booleans(), min_size=1, max_size=40), st.data())
def test_gaps_split_any_range_as_a_mask_would(mask, data):
    gaps = Gaps((index, index + 1) for index, missing in enumerate(mask) if missing)
    start = data.draw(st.integers(0, len(mask)))
    stop = data.draw(st.integers(start, len(mask)))

    found = [
        None if held is None else held + offset
        for first, last, held in gaps.split(start, stop)
        for offset in range(last - first)
    ]

    assert found == [None if mask[i] else mask[:i].count(False) for i in range(start, stop)]
