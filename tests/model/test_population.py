"""Thresholds from the other enrolled speakers, on real speech."""

from functools import cache

import numpy as np
import pytest

import voxprint
from voxprint import ModelMismatchError, VoxprintError
from voxprint.audio import read_audio


@pytest.fixture(scope="module")
def protocol(shared, model):
    """For a protocol's name: a voiceprint for each speaker, and each one's tests by that speaker."""

    @cache
    def read(name):
        speech = shared / "speech"
        listed = voxprint.read_protocol(speech / f"{name}.trials.txt", speech / f"{name}.enroll.tsv")
        prints, tests = {}, {}
        for number, recordings in enumerate(listed.enrolments):
            speaker, own = recordings[0].path.parts[-3], listed.trials.model_index == number
            targets = listed.trials.test_index[own & listed.trials.labels]
            if speaker not in prints and len(targets):
                prints[speaker] = model.enroll([each.path for each in recordings])
                tests[speaker] = [listed.tests[test].path for test in targets[:4]]
        return prints, tests

    return read


def rates(model, prints, tests, others):
    """The shares of owners and of strangers let in. The first half of the speakers is enrolled."""
    names = list(prints)
    members, strangers = names[: len(names) // 2], names[len(names) // 2 :]
    owners = [model.verify(prints[n], test, others=others) for n in members for test in tests[n]]
    claims = [model.verify(prints[n], tests[s][0], others=others) for n in members for s in strangers]
    return np.mean([d.accepted for d in owners]), np.mean([d.accepted for d in claims])


def test_a_population_lets_more_callers_in_and_keeps_strangers_out(model, protocol):
    prints, tests = protocol("phone")
    others = model.population(list(prints.values())[: len(prints) // 2])
    (alone, _), (owners, strangers) = (rates(model, prints, tests, each) for each in (None, others))
    assert owners > max(0.4, 2 * alone)
    assert strangers <= 0.015


def test_free_speech_in_the_store_does_not_open_a_pin_to_strangers(model, protocol):
    owners, strangers = rates(model, *protocol("pin"), model.population(protocol("phone")[0]))
    assert owners > 0.9
    assert strangers <= 0.02


@pytest.mark.parametrize(("enrolled", "most"), [(0, 0.05), (20, 0.15)])
def test_a_desks_reflection_on_both_sides_counts_against_strangers(model, shared, protocol, enrolled, most):
    """Neither the augmentation nor the population has one. Unguarded, it lets in 9% and 49%."""

    def reflected(path):
        samples = read_audio(path, rate=8000).samples
        return voxprint.Audio(samples + 0.6 * np.roll(samples, 12), 8000)

    prints, tests = protocol("phone")
    others = model.population(list(prints.values())[:enrolled])
    folder = shared / "speech" / "phone"
    prints = {name: model.enroll(reflected(min((folder / name).glob("*/enroll.*")))) for name in prints}
    tests = {name: [model.test(reflected(own[0]))] for name, own in tests.items()}
    _, strangers = rates(model, prints, tests, others)
    assert strangers <= most


def test_the_threshold_follows_the_rate_and_says_where_it_came_from(model, protocol):
    prints, tests = protocol("phone")
    (name, claimed), *rest = prints.items()
    others = [voiceprint for _, voiceprint in rest]

    def verify(others, **options):
        return model.verify(claimed, tests[name][0], others=others, **options)

    few, usual, strict = verify(others[:6]), verify(others), verify(others, false_accept_rate=0.001)
    assert few == verify(None)
    assert [(d.threshold_source, d.false_accept_rate) for d in (few, usual, strict)] == [
        ("model", 0.01),
        ("population", 0.01),
        ("population", 0.001),
    ]
    assert usual.llr == few.llr
    assert strict.threshold > usual.threshold + 0.5
    assert verify([each.to_bytes(compact=True) for each in others]) == usual
    for rate in (0, 0.0001, 0.5, float("nan"), "1%"):
        with pytest.raises(VoxprintError, match="false-accept rate"):
            verify(others, false_accept_rate=rate)


def test_one_person_under_several_names_counts_once(model, protocol):
    prints, tests = protocol("read")
    (name, claimed), *rest = prints.items()
    others = [voiceprint for _, voiceprint in rest[:12]]
    plain = model.verify(claimed, tests[name][0], others=others)
    crowded = model.verify(claimed, tests[name][0], others=[*others, claimed, model.enroll(tests[name][1:])])
    assert crowded.threshold == pytest.approx(plain.threshold, abs=0.5)
    for copies in ([claimed] * 12, others[:1] * 12):
        assert model.verify(claimed, tests[name][0], others=copies).threshold_source == "model"


def test_another_models_population_is_refused(model, other_model, examples):
    john, stray = (each.enroll(examples / "john-enroll.ogg") for each in (model, other_model))
    for others in ([stray], other_model.population([stray])):
        with pytest.raises(ModelMismatchError):
            model.verify(john, examples / "john-test.ogg", others=others)
