import numpy as np
import pytest

from beliefscope.core.inference.settings import STRUCTURE_METHODS
from beliefscope.core.structures.methods import METHODS
from beliefscope.core.structures.scores import coverage, nrmse

TRUTH = np.array([[3.0, 1], [-4, 1], [np.nan, 1]])
MEAN = np.array([[3.0, 1.5], [-3, 0.5], [9, 1.5]])


def test_scores_leave_out_what_is_unknown():
    assert nrmse(MEAN, TRUTH) == pytest.approx((1 / 5 + 1 / 2) / 2)
    assert coverage(MEAN, np.full((3, 2), 0.4), TRUTH) == pytest.approx(4 / 5)


def test_without_a_truth_there_is_no_score():
    assert np.isnan(nrmse(MEAN, np.nan * TRUTH))
    assert np.isnan(nrmse(MEAN, 0 * TRUTH))
    assert np.isnan(coverage(MEAN, MEAN, np.nan * TRUTH))


def test_every_method_on_offer_can_be_trained():
    assert list(METHODS) == list(STRUCTURE_METHODS)
