"""The fast vectors against the papers' definitions, taken one frame at a time in double precision."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from systems import adapted_means, draw, random_mixture, settings_of

from voxprint.arrays import prefixed, section
from voxprint.extractors.partition import partition
from voxprint.systems import VectorSystem, make_system
from voxprint.systems.speaker_dependent import FramePool
from voxprint.training import background

UBM = random_mixture()
ENROLMENT, TEST = draw(UBM, 400, seed=1, shift=0.15), draw(UBM, 200, seed=2, shift=0.1)
ALL = "vectors.top=16"


def system(recipe, text=ALL):
    ubm = {"weights": UBM.weights, "means": UBM.means, "variances": UBM.variances}
    return make_system(settings_of(recipe, text), prefixed("ubm", ubm))


def adapt(made, utterances):
    return made.extractor.adapt(made.speech(utterances).statistics)


def claim(made, *enrolments):
    if isinstance(made, VectorSystem):
        return None
    return made.extractor.claim(np.stack([adapt(made, [frames]) for frames in enrolments]))


def vector(made, frames, speakers):
    if speakers is None:
        return made.vector(frames)[None]
    return made.probe(frames).prepared.vectors(speakers)[0][:, 0]


def parts_of(made, frames, speaker, groups):
    return made.extractor.parts(frames, groups) if speaker is None else made.vectors(frames, speaker, groups)


def log_densities(frame, means):
    return np.log(UBM.weights) + norm.logpdf(
        frame.astype(float), means, np.sqrt(UBM.variances, dtype=float)
    ).sum(axis=1)


def literal_cells(frames, speaker_means, *, count):
    cells = np.zeros(32)
    for frame in frames:
        speaker, ubm = log_densities(frame, speaker_means), log_densities(frame, UBM.means)
        cell = speaker.argmax() if speaker.max() > ubm.max() else 16 + ubm.argmax()
        cells[cell] += 1 if count else max(speaker.max(), ubm.max())
    return cells / len(frames)


MINIVECTOR = literal_cells(TEST, adapted_means(UBM, ENROLMENT, 1), count=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", MINIVECTOR),
        ("vectors.root=true", np.sqrt(MINIVECTOR)),
        ("vectors.ubm_half=false", MINIVECTOR[:16]),
    ],
    ids=["published", "root", "without the UBM half"],
)
def test_minivector(text, expected):
    made = system("minivectors", f"vectors.relevance=1 vectors.root=false vectors.soft=false {ALL} {text}")
    assert 0.1 < MINIVECTOR[:16].sum() < 0.9
    np.testing.assert_allclose(vector(made, TEST, claim(made, ENROLMENT))[0], expected, atol=1e-6)


def test_a_shortlist_moves_few_frames():
    made = system("minivectors", "vectors.relevance=1 vectors.root=false vectors.soft=false vectors.top=8")
    found = vector(made, TEST, claim(made, ENROLMENT))[0]
    assert found.sum() == pytest.approx(1)
    assert np.abs(found - MINIVECTOR).sum() / 2 <= 0.02


def test_soft_counts_are_posteriors_among_both_mixtures():
    made, means = (
        system("minivectors", f"{ALL} vectors.relevance=1 vectors.root=false vectors.soft=true"),
        adapted_means(UBM, ENROLMENT, 1),
    )
    shares = [softmax(np.r_[log_densities(frame, means), log_densities(frame, UBM.means)]) for frame in TEST]
    np.testing.assert_allclose(
        vector(made, TEST, claim(made, ENROLMENT))[0], np.mean(shares, axis=0), atol=1e-5
    )


def test_kharroubi_vector():
    made = system("kharroubi", f"{ALL} vectors.relevance=4")
    expected = literal_cells(TEST, adapted_means(UBM, ENROLMENT, 4), count=False)
    np.testing.assert_allclose(vector(made, TEST, claim(made, ENROLMENT))[0], expected, atol=1e-4)


@pytest.mark.parametrize("recipe", ["minivectors", "kharroubi"])
def test_ties_go_to_the_ubm(recipe):
    made = system(recipe)
    offsets = adapt(made, [ENROLMENT])
    offsets[::2] = 0
    found = vector(made, TEST, made.extractor.claim(offsets[None]))[0]
    assert not found[:16:2].any()
    assert found[16::2].all()
    expected = literal_cells(TEST, UBM.means + offsets * UBM.deviations, count=True)
    assert np.array_equal(found != 0, expected != 0)


def test_likelihood_ratio():
    made, means = system("gmm-ubm", f"{ALL} vectors.relevance=4"), adapted_means(UBM, ENROLMENT, 4)
    ratios = [
        logsumexp(log_densities(frame, means)) - logsumexp(log_densities(frame, UBM.means)) for frame in TEST
    ]
    assert vector(made, TEST, claim(made, ENROLMENT)).item() == pytest.approx(np.mean(ratios), abs=1e-4)


@pytest.mark.parametrize("scaling", ["deviation", "campbell"])
@pytest.mark.parametrize("unit", ["false", "true"])
def test_supervector(scaling, unit):
    made = system("supervectors", f"vectors.relevance=4 vectors.scaling={scaling} vectors.unit={unit}")
    expected = (adapted_means(UBM, TEST, 4) - UBM.means) / np.sqrt(UBM.variances)
    expected *= np.sqrt(UBM.weights)[:, None] if scaling == "campbell" else 1
    expected /= np.linalg.norm(expected) if unit == "true" else 1
    np.testing.assert_allclose(vector(made, TEST, None)[0], expected.ravel(), atol=1e-4)


@pytest.mark.parametrize("recipe", ["minivectors", "kharroubi", "gmm-ubm"])
def test_speakers_claimed_together_get_the_vectors_they_get_alone(recipe):
    made, enrolments = system(recipe), np.split(ENROLMENT, 4)
    alone = [vector(made, TEST, claim(made, frames))[0] for frames in enrolments]
    np.testing.assert_allclose(vector(made, TEST, claim(made, *enrolments)), alone, atol=1e-5)
    np.testing.assert_allclose(adapt(made, enrolments), adapt(made, [ENROLMENT]), atol=1e-5)


def test_up_cuts_in_order_and_up_avr_shuffles_each_round():
    assert partition(10, parts=4).tolist() == [[0, 0, 0, 1, 1, 2, 2, 2, 3, 3]]
    assert partition(2, parts=4).tolist() == [[0, 1]]
    groups = partition(103, parts=4, rounds=8)
    assert len(np.unique(groups, axis=0)) == 8
    assert all(sorted(np.bincount(row)) == [25, 26, 26, 26] for row in groups)
    assert np.array_equal(groups, partition(103, parts=4, rounds=8))


@pytest.mark.parametrize("recipe", ["supervectors", "minivectors", "kharroubi"])
@pytest.mark.parametrize("rounds", [0, 3])
def test_a_part_is_the_vector_of_its_frames(recipe, rounds):
    made, groups = system(recipe), partition(len(TEST), parts=4, rounds=rounds)
    speaker = claim(made, ENROLMENT)
    expected = [vector(made, TEST[row == part], speaker)[0] for row in groups for part in range(4)]
    assert len(expected) == 4 * max(rounds, 1)
    # The parts of a supervector skip posteriors under NEGLIGIBLE_POSTERIOR, and the whole does not.
    most = 3e-4 if recipe == "supervectors" else 1e-4
    np.testing.assert_allclose(parts_of(made, TEST, speaker, groups), expected, atol=most)


def test_the_minivectors_of_equal_parts_average_to_the_whole():
    made = system("minivectors", "vectors.root=false")
    speaker = claim(made, ENROLMENT)
    rounds = parts_of(made, TEST, speaker, partition(len(TEST), parts=4, rounds=5)).reshape(5, 4, -1)
    np.testing.assert_allclose(rounds.mean(axis=1), vector(made, TEST, speaker).repeat(5, axis=0), atol=1e-6)


@pytest.mark.parametrize(
    ("recipe", "parts"), [("gmm-ubm", 1), ("minivectors", 1), ("minivectors", 3), ("supervectors", 3)]
)
def test_a_pool_gives_each_utterance_and_then_its_parts(recipe, parts, monkeypatch):
    made = system(recipe)
    stored = TEST[:180].astype(np.float16).astype(np.float32)  # as a model keeps them
    utterances, voices = np.split(stored, [30, 120]), [7, 8, 7]
    segments = [
        SimpleNamespace(entry=SimpleNamespace(voice=voice), frames=lambda *_, frames=frames: frames)
        for voice, frames in zip(voices, utterances, strict=True)
    ]
    monkeypatch.setattr(background, "spread", lambda *_: segments)
    builder = background._Builder(made.settings, 0, made.arrays, 0, None)
    builder.add_pool("impostors", [], len(segments), parts)
    speaker, arrays = claim(made, ENROLMENT), section(builder.arrays, "impostors")
    found = arrays["vectors"] if speaker is None else FramePool(made.extractor, arrays).vectors(speaker)
    cuts = [[frames, *(np.split(frames, 3) if parts > 1 else [])] for frames in utterances]
    expected = [vector(made, frames, speaker)[0] for own in cuts for frames in own]
    assert arrays["speakers"].tolist() == np.repeat(voices, len(cuts[0])).tolist()
    np.testing.assert_allclose(found, expected, atol=2e-3)
