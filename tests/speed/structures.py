"""The Neural EKF against dynamax's on one model, and the shipped filters' own times.

pip install dynamax
python -m tests.speed.structures
"""

import time

import numpy as np

from beliefscope.core import StructureModel, estimate_structure
from beliefscope.core.structures.filters.kalman import Belief, filtered, filtered_batch
from beliefscope.core.structures.filters.statespace import System
from beliefscope.core.structures.filters.transition import Network
from beliefscope.core.structures.simulate import shaking
from beliefscope.core.structures.simulate.rig import shake
from tests.speed import median_seconds as timed

STATES, CHANNELS, UNITS, STEPS = 20, 10, 64, 2000


def against_dynamax():
    import jax
    import jax.numpy as jnp
    from dynamax.nonlinear_gaussian_ssm import ParamsNLGSSM, extended_kalman_filter

    rng = np.random.default_rng(0)
    moves = rng.normal(size=(STATES + UNITS, STATES + 2)) / STATES**0.5
    moves[:STATES, :STATES] = 0.8 * np.linalg.qr(moves[:STATES, :STATES])[0]
    reads = rng.normal(size=(CHANNELS, STATES + 2)) / STATES**0.5
    hidden, out = (rng.normal(size=(rows, UNITS)) / UNITS**0.5 for rows in (UNITS, STATES))
    network = Network(hidden, rng.normal(size=UNITS), 0.1 * out, 0)
    noises = np.full(STATES, 0.01), np.full(CHANNELS, 0.01)
    system = System(moves[None], reads[None], np.zeros((1, 0), int), network, *noises)
    prior = Belief.of(system, np.zeros(STATES), np.eye(STATES))

    def move(z, u):
        y = moves @ jnp.concatenate([z, u[1:], jnp.ones(1)])
        first = jax.nn.squareplus(y[STATES:], 1)
        return y[:STATES] + network.out @ jax.nn.squareplus(hidden @ first + network.bias, 1)

    def read(z, u):
        return reads @ jnp.concatenate([z, u[:1], jnp.ones(1)])

    process, sensors = map(jnp.diag, noises)
    peer = ParamsNLGSSM(jnp.zeros(STATES), jnp.eye(STATES), move, process, read, sensors)

    def theirs(u, y):
        return extended_kalman_filter(peer, y, u, output_fields=["filtered_means"]).filtered_means

    one, many = jax.jit(theirs), jax.jit(jax.vmap(theirs))
    for count in (1, 8, 64):
        u, y = (rng.normal(size=(count, STEPS, width)) for width in (1, CHANNELS))
        unseen = filtered_batch(system, prior, u, np.nan * y)
        y = 0.1 * y + [track.means for track in unseen]  # the model's own response, with noise
        # dynamax moves the state with the next sample's input, so it also gets the one before.
        given = jnp.asarray(np.dstack([u, np.roll(u, 1, axis=1)])), jnp.asarray(y)
        ours = np.array([track.states for track in filtered_batch(system, prior, u, y)])
        apart = np.abs(ours - many(*given)).max()
        peer_s = min(
            timed(lambda given=given: many(*given).block_until_ready()),
            timed(lambda given=given: jax.block_until_ready([*map(one, *given)])),
        )
        own_s = timed(lambda u=u, y=y: filtered_batch(system, prior, u, y))
        print(
            f"{count:>3} sequences: dynamax {1e6 * peer_s / count / STEPS:.1f} us a step, "
            f"ours {1e6 * own_s / count / STEPS:.1f}: {peer_s / own_s:.1f} times as fast. "
            f"The means differ by {apart:.0e}."
        )
    live_s = timed(lambda: [filtered(system, prior, u[0, :1], y[0, :1]) for _ in range(1000)])
    print(f"One live step of that model: {live_s:.3f} ms")


def shipped():
    model, ground = StructureModel.load(), shaking.synthetic(77, 100)
    record = shake(ground, np.random.default_rng(0))
    _, u, y, _ = model.sensors.signals(record)
    own, times = model.filters["neural-ekf"], []
    state = own.step(None, u[:500], y[:500])[0]
    for t in range(500, 2500):
        start = time.perf_counter()
        state, moments = own.step(state, u[t : t + 1], y[t : t + 1])
        model.express("neural-ekf", "causal", moments)
        times.append(1e3 * (time.perf_counter() - start))
    print(
        "One live step of the shipped model: median {:.2f} ms, p99 {:.2f}".format(
            *np.percentile(times, [50, 99])
        )
    )
    for method in model.filters:
        for causal in (False, True)[: 1 if "dmm" in method else 2]:
            for part in (record.part(slice(1000)), record):
                took = timed(
                    lambda m=method, c=causal, p=part: estimate_structure(p, model, m, causal=c), 2
                )
                way = "causal" if causal else "smoothed"
                print(f"{method}, {way}, {part.info.duration_s:.0f} s: {took:.2f} s")


if __name__ == "__main__":
    against_dynamax()
    shipped()
