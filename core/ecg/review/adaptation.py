"""Learning one patient from the reviewer's labels, and choosing which labels to ask for.

The filter's error for this patient is a Gaussian process over what beats are like:

    log p(observation | state) += f_state(beat),    f_state ~ GP(0, AMPLITUDE^2 k)

Its most probable value, given the labels, corrects every beat that resembles a labelled one.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from beliefscope.core.inference.tables import Estimates, Flag

AMPLITUDE = 5.0  # in nats
TIMING_WEIGHT = 0.5  # beside the outline's weight of one
FEATURES_WEIGHT = 0.05
LOWEST_LOG_BELIEF = -12  # so that a label can overturn any certainty
SHAPE_SHARE = 0.3  # of the kernel, which goes by shape alone, whatever the timing
MOST_EXAMPLES = 240
FROM_ONE_LABELLING = 12
CANDIDATES = 600
POPULATION = 2500
QUEUE = 25
NOISE = 0.3  # of a label, beside the kernel's own variance of one
LEAST_DOUBT = 0.002
ROWS_AT_ONCE = 2**13


class Adaptation:
    def __init__(self, estimates: Estimates) -> None:
        """From the unedited, smoothed estimates."""
        self._log_belief = estimates.log_belief
        columns = estimates.details
        outline = columns["outline"]
        sampled = np.flatnonzero(estimates.flag == Flag.NONE)[:: max(len(columns) // 5000, 1)]
        usable = outline[sampled] if len(sampled) else np.ones((1, outline.shape[1]), np.float32)
        size = np.median(np.linalg.norm(usable, axis=1))
        # Large beats of one kind differ by more millivolts than small ones, so size is compressed.
        norms = np.linalg.norm(outline, axis=1, keepdims=True)
        outline = outline / np.sqrt(size * (norms + size) / 2 + 1e-12)
        parts = outline, TIMING_WEIGHT * columns["timing"], FEATURES_WEIGHT * columns["features"]
        self._features = np.nan_to_num(np.hstack(parts), copy=False)
        self._shape = outline.shape[1]

    def correction(self, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
        """(T, K) what to add to the log likelihoods, given the states of these rows."""
        result = np.zeros(self._log_belief.shape, np.float32)
        if not len(rows):
            return result
        kernel = AMPLITUDE**2 * self._kernel(rows, rows).astype(float)
        root = np.linalg.cholesky(kernel + 1e-2 * np.eye(len(rows)))
        base = self._log_belief[rows].clip(LOWEST_LOG_BELIEF)
        truth = np.eye(self._log_belief.shape[1])[states]

        def loss(white: np.ndarray) -> tuple[float, np.ndarray]:
            log_belief = log_softmax(base + root @ white.reshape(truth.shape), axis=1)
            slope = root.T @ (np.exp(log_belief) - truth)
            return white @ white / 2 - (log_belief * truth).sum(), white + slope.ravel()

        white = minimize(loss, np.zeros(truth.size), jac=True, method="L-BFGS-B", tol=1e-6).x
        solved = np.linalg.solve(root.T, white.reshape(truth.shape))
        weights = AMPLITUDE**2 * solved.astype(np.float32)
        for start in range(0, len(result), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            result[part] = self._kernel(part, rows) @ weights
        return result

    def queue(self, estimates: Estimates, open_rows: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """The rows whose labels would correct the most, best first.

        A beat's score is its own doubt, times that of the similar beats that no label covers yet.
        """
        if not len(open_rows):
            return open_rows
        doubt = 1 + LEAST_DOUBT - np.exp(estimates.log_belief[open_rows].max(axis=1))
        rng = np.random.default_rng(0)
        chances = np.minimum(POPULATION * doubt / doubt.sum(), 1)
        drawn = np.flatnonzero(rng.random(len(doubt)) < chances)
        asked = np.sort(np.argsort(-doubt * rng.random(len(doubt)) ** 0.5)[:CANDIDATES])
        population = open_rows[drawn]
        candidates = open_rows[asked]
        others = np.concatenate([population, candidates])
        covariance = self._kernel(candidates, others)
        if len(seen):
            known = self._kernel(seen, seen) + NOISE * np.eye(len(seen), dtype=np.float32)
            covariance -= self._kernel(candidates, seen) @ np.linalg.solve(
                known, self._kernel(seen, others)
            )
        stake = (doubt / chances)[drawn].astype(np.float32)
        own = doubt[asked].copy()
        order = []
        for _ in range(min(QUEUE, len(candidates))):
            variance = covariance[:, len(population) :].diagonal().clip(0) + NOISE
            reach = np.square(covariance[:, : len(population)]) @ stake / variance
            best = int(np.argmax(np.where(own > 0, own * (1 + reach), -1)))
            order.append(best)
            own[best] = 0
            covariance -= np.outer(
                covariance[:, len(population) + best], covariance[best] / variance[best]
            )
        return candidates[order]

    def _kernel(self, first: np.ndarray | slice, second: np.ndarray) -> np.ndarray:
        a = self._features[first]
        b = self._features[second]
        shape = _squared_distances(a[:, : self._shape], b[:, : self._shape])
        rest = _squared_distances(a[:, self._shape :], b[:, self._shape :])
        return np.exp(-shape * 2) * (SHAPE_SHARE + (1 - SHAPE_SHARE) / (1 + rest))


def training_rows(labelled: list[np.ndarray]) -> np.ndarray:
    """The rows to learn from: a few of each labelling, the latest first."""
    spread = [rows[:: -(-len(rows) // FROM_ONE_LABELLING)] for rows in labelled if len(rows)]
    rows = np.concatenate([np.empty(0, int), *reversed(spread)])
    return rows[np.sort(np.unique(rows, return_index=True)[1])][:MOST_EXAMPLES]


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    distances = a @ (-2 * b.T)
    distances += np.square(a).sum(axis=1)[:, None]
    distances += np.square(b).sum(axis=1)
    return np.maximum(distances, 0, out=distances)
