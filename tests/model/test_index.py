import numpy as np
import pytest
from voices import RATE, clip

from voxprint import Audio
from voxprint.features.pipeline import FeaturePipeline
from voxprint.model.signs import SignTable, count_ones

CELLS = 1280


@pytest.mark.parametrize("blocks", [1, 2, 3, 7, 64, 301])
def test_the_adder_counts_what_a_plain_sum_does(blocks):
    rows = np.random.default_rng(blocks).integers(256, size=(blocks, 3, 5), dtype=np.uint8)
    assert count_ones(rows).tolist() == np.unpackbits(rows, axis=2).sum(axis=(0, 1)).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_a_table_finds_the_nearest_signs_after_any_additions_and_removals(seed):
    rng, table, held = np.random.default_rng(seed), SignTable(CELLS), {}
    for step in range(30):
        new = {(step, number): rng.random(CELLS) < 0.5 for number in range(rng.integers(1, 20))}
        table.add(list(new), np.array(list(new.values())))
        held |= new
        for place in sorted(rng.permutation(len(held))[: rng.integers(8)], reverse=True):
            key = list(held)[place]
            table.remove(key)
            del held[key]
        vector = rng.standard_normal(CELLS)
        largest = np.abs(vector).argsort()[-256:]
        distances = {key: np.sum(signs[largest] != (vector[largest] > 0)) for key, signs in held.items()}
        assert set(table.keys) == set(held)
        assert sorted(distances[key] for key in table.nearest(vector, 5)) == sorted(distances.values())[:5]


@pytest.fixture(scope="module")
def voiceprints(model):
    return {name: model.enroll(Audio(clip(f"{name}-enroll"), RATE)) for name in ("john", "cori", "ljspeech")}


def test_the_last_voiceprint_under_a_key_is_the_one_that_is_found(model, voiceprints):
    index, john = model.index(), Audio(clip("john-test"), RATE)
    index.add_many([("a", voiceprints["john"]), ("b", voiceprints["john"]), ("a", voiceprints["cori"])])
    assert (len(index), index.shortlist(john, 1)) == (2, ["b"])
    index.add_many({"a": voiceprints["john"], "b": voiceprints["ljspeech"]}.items())
    assert (len(index), index.shortlist(john, 1)) == (2, ["a"])


def test_a_test_is_analysed_once_and_decides_as_its_audio_does(model, other_model, voiceprints, monkeypatch):
    audio, index, stray = (
        Audio(clip("john-test"), RATE),
        model.index(),
        other_model.test(Audio(clip("cori-test"), RATE)),
    )
    index.add_many(voiceprints.items())

    def results(given):
        return (
            index.shortlist(given, 1),
            model.identify(voiceprints, given),
            model.verify(voiceprints["john"], given),
            model.watch(voiceprints, given),
        )

    assert results(stray) == results(stray.utterance.sound)
    expected, extract, bands = results(audio), FeaturePipeline.extract, []
    monkeypatch.setattr(FeaturePipeline, "extract", lambda *given: bands.append(given[2]) or extract(*given))
    assert results(model.test(audio)) == expected
    assert bands == ["wide"]
