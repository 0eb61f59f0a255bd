from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch

from beliefscope.core import BeliefscopeError, Pipeline, load_model
from beliefscope.core.paths import ASSETS
from tests.support import causal, simulated

SHIPPED = (ASSETS / "ecg.safetensors").read_bytes()


def test_a_saved_model_gives_the_same_estimates(model, tmp_path):
    model.save(tmp_path / "copy")
    copy, samples = load_model(tmp_path / "copy"), simulated(20)[0]
    assert copy.fingerprint == model.fingerprint
    assert np.array_equal(causal(copy, samples).log_belief, causal(model, samples).log_belief)
    assert len(SHIPPED) < 5e6


@pytest.mark.parametrize(
    "contents",
    [
        b"",
        b"not a model",
        SHIPPED[:-1000],
        SHIPPED[:-50] + bytes([SHIPPED[-50] ^ 1]) + SHIPPED[-49:],
        SHIPPED.replace(b"least_familiarity", b"least_familiaritx"),
        safetensors.torch.save({"weight": torch.zeros(3)}),
    ],
    ids=["empty", "text", "truncated", "one bit of a weight", "description", "someone else's"],
)
def test_a_damaged_model_is_refused(tmp_path, contents):
    (tmp_path / "model").write_bytes(contents)
    with pytest.raises(BeliefscopeError, match="damaged or is not a Beliefscope model"):
        load_model(tmp_path / "model")


def test_a_model_of_a_later_format_or_front_end_asks_for_an_upgrade(model, monkeypatch):
    with pytest.raises(BeliefscopeError, match="Upgrade"):
        Pipeline(replace(model, front_end={"version": 99}), 360)
    monkeypatch.setattr("beliefscope.core.inference.models.file.FORMAT", 0)
    with pytest.raises(BeliefscopeError, match="Upgrade"):
        load_model()
