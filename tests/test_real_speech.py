"""Accuracy and safety on the four protocols. The bounds are limits, not the current figures."""

import numpy as np
import pytest

import voxprint
from voxprint.calibration.roc import equal_error_rate


@pytest.fixture(scope="module")
def rates(shared, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")

    def measure(model, name):
        speech = shared / "speech"
        if isinstance(model, str):
            model = voxprint.train(speech / "background-pin.tsv", model, cache=cache)
        protocol = voxprint.read_protocol(speech / f"{name}.trials.txt", speech / f"{name}.enroll.tsv")
        llrs, labels = voxprint.score(model, protocol, cache=cache), protocol.trials.labels
        assert np.isinf(llrs).mean() < 0.005
        accepted = llrs >= model.calibrations["wide" if name == "read" else "narrow"].threshold
        return equal_error_rate(llrs, labels), accepted[~labels].mean(), 1 - accepted[labels].mean()

    return measure


# With no population, the threshold that keeps strangers out of a call rejects 90.7% of `phone`'s owners.
@pytest.mark.parametrize(
    ("name", "most_eer", "most_rejected"),
    [("read", 0.057, 0.4), ("phone", 0.123, 0.91), ("cross", 0.123, 0.9), ("pin", 0.02, 0.07)],
)
def test_bundled_model(rates, model, name, most_eer, most_rejected):
    eer, false_accepts, false_rejects = rates(model, name)
    assert eer <= most_eer
    assert false_accepts <= 0.01
    assert false_rejects <= most_rejected


@pytest.mark.parametrize(("recipe", "most_eer"), [("supervectors", 0.02), ("minivectors", 0.045)])
def test_trained_on_the_pin_list(rates, recipe, most_eer):
    eer, false_accepts, _ = rates(recipe, "pin")
    assert eer <= most_eer
    assert false_accepts <= 0.025


def test_a_default_voiceprint_is_small(model, examples):
    voiceprint = model.enroll(examples / "john-enroll.ogg")
    assert set(voiceprint.bands) == {"narrow", "wide"}
    assert len(voiceprint.to_bytes(compact=True)) <= 8000
