"""A network in `train` and `adapt`. Its weights are random, so these test the plumbing and the safeguards."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from msgspec.structs import replace
from networks import tiny_network
from systems import few_trials
from voices import RATE, clip, make_corpus

import voxprint
from voxprint import Audio, Model
from voxprint.audio import resample
from voxprint.cli import main
from voxprint.errors import ModelError, RecipeError, TrainingError
from voxprint.extractors.base import NETWORK
from voxprint.extras import EXTRAS
from voxprint.model.file import Parameters
from voxprint.network import Network
from voxprint.training import network, tuning

SMALL = {
    "ubm.components": 8,
    "nap.rank": 10,
    "augment.degraded": 0,
    "ubm.iterations": 2,
    "calibration.enrolments": 30,
    "network.int8": False,
}


def audio(name, gain=1.0):
    return Audio(clip(name) * gain, RATE)


def call(name):
    return Audio(resample(clip(name), RATE, 8000), 8000)


def network_score(model, voiceprint, test):
    utterance = model.utterance(test)
    name, features = utterance.widest(list(voiceprint.bands))
    band, system = model.bands[name], network.NAMES[name]
    return band.compare(band.stack([voiceprint.bands[name]]), band.probe(features), [system]).scores[system][
        0
    ]


@pytest.fixture(scope="module")
def extractor(tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "tiny.onnx"
    onnx.save(tiny_network(), path)
    return path


@pytest.fixture(scope="module")
def joined(model, extractor):
    return Model.from_bytes(voxprint.adapt(model, extractor=extractor).to_bytes())


@pytest.fixture(scope="module")
def trained(extractor, tmp_path_factory):
    corpus = make_corpus(tmp_path_factory.mktemp("wide"), [0.94, 1, 1.07, 1.14, 1.22])
    with few_trials(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(network, "COHORT_SPEAKERS", 10)
        return voxprint.train(corpus, overrides=SMALL, extractor=extractor, jobs=1)


def test_a_population_lets_the_network_count_and_a_repeated_phrase_gets_its_own_share(
    model, extractor, shared
):
    own = voxprint.adapt(model, extractor=extractor).parameters
    recipe = replace(own.recipe, population=replace(own.recipe.population, phrase_network_share=0.0))
    joined = Model(Parameters.of(recipe, own.arrays), model.calibrations, {})
    speech = shared / "speech"
    calls = [min(folder.glob("*/enroll.*")) for folder in sorted((speech / "phone").iterdir())[:10]]
    pins = voxprint.read_protocol(speech / "pin.trials.txt", speech / "pin.enroll.tsv")
    others = joined.population(map(joined.enroll, calls[1:]))

    def change(enrolment):
        voiceprint, test = joined.enroll(enrolment), pins.tests[-1].path
        return joined.verify(voiceprint, test, others=others).llr - joined.verify(voiceprint, test).llr

    assert abs(change(calls[0])) > 0.1
    assert change([each.path for each in pins.enrolments[0]]) == pytest.approx(0, abs=1e-6)


def test_without_a_corpus_the_old_decision_stands(model, joined):
    assert joined.identity != model.identity
    old, new = (each.enroll(audio("john-enroll")) for each in (model, joined))
    assert len(new.to_bytes(compact=True)) <= 8000
    for test in (audio("john-test"), audio("cori-test"), call("john-test")):
        before, after = model.verify(old, test), joined.verify(new, test)
        assert (after.llr, after.threshold) == pytest.approx((before.llr, before.threshold))


def test_the_network_tells_voices_apart_in_both_bands_at_any_gain(joined):
    john = joined.enroll(audio("john-enroll"))
    for heard in (audio, call):
        same, other = (network_score(joined, john, heard(name)) for name in ("john-test", "cori-test"))
        assert same > other
    quiet = network_score(joined, john, audio("john-test", 0.01))
    assert quiet == pytest.approx(network_score(joined, john, audio("john-test")), abs=1e-3)


def test_the_model_holds_the_network_once_and_its_bands_share_it(joined):
    assert [name for name in joined.parameters.arrays if "network" in name] == [NETWORK]
    narrow, wide = (joined.bands[band].systems[name].extractor for band, name in network.NAMES.items())
    assert narrow._network is wide._network


def test_long_audio_is_embedded_in_bounded_windows_of_speech(joined, monkeypatch):
    lengths, embed = [], Network.embed
    monkeypatch.setattr(Network, "embed", lambda self, f, s: lengths.append(len(f)) or embed(self, f, s))
    speech, pause = clip("john-enroll"), np.random.default_rng(0).normal(0, 1e-4, 5 * RATE)
    joined.enroll(Audio(np.r_[speech[: 9 * RATE], pause, speech[9 * RATE :]], RATE))
    assert max(lengths) <= 1000 < sum(lengths) / 2 < len(speech) / 160


def test_a_model_files_network_reads_no_other_file(joined):
    outside = tiny_network()
    onnx.external_data_helper.set_external_data(outside.graph.initializer[0], "other.bin")
    arrays = joined.parameters.arrays | {NETWORK: np.frombuffer(outside.SerializeToString(), np.uint8)}
    model = Model(Parameters.of(joined.recipe, arrays), joined.calibrations, joined.report)
    with pytest.raises(ModelError, match="other files"):
        Model.from_bytes(model.to_bytes()).enroll(audio("john-enroll"))


def test_training_learns_a_back_end_and_fuses_it(trained):
    for band, name in network.NAMES.items():
        learned = {key.partition("/")[2] for key in trained.parameters.arrays if key.startswith(f"{name}/")}
        assert learned == {"cosine/centre", "nap/blocks", "cohort/weights"}
        assert trained.calibrations[band].fusion[name] > 0
    john = trained.enroll(audio("john-enroll"))
    assert trained.verify(john, audio("john-test")).llr > trained.verify(john, audio("cori-test")).llr + 3


def test_an_update_adds_the_networks_statistics(trained):
    both = trained.enroll([audio("john-enroll"), audio("john-test2")])
    updated = trained.update(trained.enroll(audio("john-enroll")), audio("john-test2"))
    scores = [network_score(trained, each, audio("john-test")) for each in (both, updated)]
    assert scores[0] == pytest.approx(scores[1], abs=0.05)


def test_a_small_corpus_weighs_the_network_and_lowers_no_threshold(
    other_model, extractor, tmp_path, monkeypatch
):
    monkeypatch.setattr(tuning, "GROUP_ENROLMENTS", 18)
    with few_trials():
        adapted = voxprint.adapt(
            other_model, make_corpus(tmp_path, [0.73, 0.9, 1.1, 1.32]), extractor=extractor, jobs=1
        )
    assert "network" in adapted.calibrations["narrow"].fusion
    assert adapted.threshold >= other_model.threshold
    assert adapted.recipe.systems["network"].normalisation.kind == "none"
    assert not adapted.verify(adapted.enroll(audio("john-enroll")), audio("cori-test"))


def test_recipe_keys_give_the_front_end(model, extractor):
    keys = {"network.fbank.high_hz": -400, "network.int8": False}
    adapted = voxprint.adapt(model, extractor=extractor, overrides=keys)
    assert adapted.recipe.systems["network"].features.fbank.top_hz == 7600
    assert adapted.parameters.arrays[NETWORK].tobytes() == extractor.read_bytes()


def test_senseless_requests_are_refused(model, joined, extractor, corpus):
    with pytest.raises(TrainingError, match="nothing to adapt"):
        voxprint.adapt(model)
    with pytest.raises(RecipeError, match="has a network already"):
        voxprint.adapt(joined, extractor=extractor)
    for keys in ({"ubm.components": 8}, {"network.fbank.window": "square"}, {"network.fbank.colour": 1}):
        with pytest.raises(RecipeError):
            voxprint.adapt(model, extractor=extractor, overrides=keys)
    with pytest.raises(RecipeError, match="--extractor"):
        voxprint.train(corpus, "supervectors", overrides={"vectors.kind": "onnx"})
    with pytest.raises(TrainingError, match="as extractor"):
        voxprint.train(corpus, joined.recipe)


@pytest.mark.parametrize("command", ["adapt", "train"])
def test_a_wrong_file_gets_one_line_and_no_output(command, corpus, examples, tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        main(
            [command, str(corpus), "--extractor", str(examples / "john-test.ogg"), "-o", str(tmp_path / "m")]
        )
    error = capsys.readouterr().err
    assert (stop.value.code, error.count("\n"), "not an ONNX file" in error) == (2, 1, True)
    assert not (tmp_path / "m").exists()


def test_adding_a_network_needs_only_the_neural_extra(extractor, tmp_path):
    program = f"""
import sys
sys.modules.update(dict.fromkeys({EXTRAS["train"]}))
from voxprint.cli import main
main(sys.argv[1:])
"""
    command = [sys.executable, "-c", program, "adapt", "--extractor", extractor, "-o", tmp_path / "m"]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["identity"] == voxprint.load(tmp_path / "m").identity
    done = subprocess.run([*command, tmp_path], capture_output=True, text=True, check=False)
    assert (done.returncode, "`train` extra" in done.stderr) == (4, True)
