import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from beliefscope.core.inference.recursion import Chain, backward, forward, normalise
from beliefscope.core.inference.sets import uncertainty_set

seeds = st.integers(0, 2**32 - 1)


def enumerate_paths(chain, log_likelihood, restart):
    """Each row's marginal given all rows, by summing over every path."""
    rows, states = log_likelihood.shape
    paths = np.array(list(itertools.product(range(states), repeat=rows)))
    score = log_likelihood[np.arange(rows), paths].sum(axis=1)
    for row in range(rows):
        step = chain.log_transition[paths[:, row - 1], paths[:, row]]
        score += chain.log_initial[paths[:, row]] if restart[row] else step
    joint = [[logsumexp(score[column == s]) for s in range(states)] for column in paths.T]
    return np.array(joint) - logsumexp(score)


@given(seeds, st.integers(1, 6), st.integers(2, 4), st.sampled_from([1, 30, 3000]), st.floats(0, 3))
def test_filtering_and_smoothing_equal_the_enumeration_of_all_paths(
    seed, rows, states, scale, weight
):
    rng = np.random.default_rng(seed)
    chain = Chain(*(normalise(3 * rng.normal(size=s)) for s in [(states, states), states]))
    chain = chain.weighted(weight)
    log_likelihood = scale * rng.normal(size=(rows, states))
    restart = np.append(True, rng.random(rows - 1) < 0.2)

    log_prior, filtered = forward(chain, chain.log_initial, log_likelihood, restart)

    for stop in range(1, rows + 1):
        expected = enumerate_paths(chain, log_likelihood[:stop], restart[:stop])[-1]
        np.testing.assert_allclose(filtered[stop - 1], expected, atol=1e-8)
    smoothed = backward(chain, log_prior, filtered, restart)
    np.testing.assert_allclose(smoothed, enumerate_paths(chain, log_likelihood, restart), atol=1e-8)


def test_transitions_are_counted_with_one_extra_each_and_never_across_a_break():
    sequences = [np.array([0, 0, 1, -1, 1, 0]), np.array([0, 0])]

    chain = Chain.estimate(sequences, 2)

    np.testing.assert_allclose(np.exp(chain.log_transition), [[3 / 5, 2 / 5], [2 / 3, 1 / 3]])
    np.testing.assert_allclose(np.exp(chain.log_initial), [5 / 8, 3 / 8])
    memoryless = Chain.estimate(sequences, 2, shrinkage=1)
    np.testing.assert_allclose(np.exp(memoryless.log_transition), [[5 / 8, 3 / 8]] * 2)


def test_a_prior_weight_of_zero_leaves_the_likelihood_alone():
    chain = Chain.estimate([np.array([0, 0, 0, 0, 1])], 2).weighted(0)
    likelihood = np.array([[0.2, 0.8], [0.9, 0.1]])

    _, belief = forward(chain, chain.log_initial, np.log(likelihood), np.array([True, False]))

    np.testing.assert_allclose(np.exp(belief), likelihood)


@given(seeds, st.floats(0.01, 0.999))
def test_the_set_is_the_most_probable_of_the_smallest_that_reach_the_threshold(seed, threshold):
    belief = np.random.default_rng(seed).dirichlet(np.full(5, 0.5))
    subsets = (list(s) for size in range(1, 6) for s in itertools.combinations(range(5), size))
    reaching = [subset for subset in subsets if belief[subset].sum() >= threshold]
    expected = min(reaching, key=lambda subset: (len(subset), -belief[subset].sum()))

    assert np.flatnonzero(uncertainty_set(belief[None], threshold)[0]).tolist() == expected


def test_reaching_the_threshold_exactly_is_enough():
    assert uncertainty_set(np.array([[0.25, 0.5, 0.25]]), 0.75).tolist() == [[True, True, False]]
