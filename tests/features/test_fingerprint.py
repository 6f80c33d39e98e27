import io

import numpy as np
import pytest
import soundfile
import soxr

from voxprint.features.fingerprint import Fingerprint, fingerprint, repeated_spans, shared_spans

RATE = 8000


@pytest.fixture(scope="module")
def speech(examples):
    sounds = {path.stem: soundfile.read(path, dtype="float32")[0] for path in examples.glob("*.ogg")}
    return {name: soxr.resample(samples, 16000, RATE) for name, samples in sounds.items()}


def of(*parts):
    return fingerprint(np.concatenate(parts), RATE)


def cut(samples, start, end):
    return samples[round(start * RATE) : round(end * RATE)]


def call(samples, seed):
    """Over another handset, noise at 20 dB and GSM."""
    rng = np.random.default_rng(seed)
    samples = np.convolve(samples, [1, *rng.normal(0, 0.3, 6)], "same")
    samples = samples + rng.normal(0, 0.1 * samples.std(), len(samples))
    wire = io.BytesIO()
    soundfile.write(wire, 0.5 * samples / np.abs(samples).max(), RATE, format="WAV", subtype="GSM610")
    wire.seek(0)
    with soundfile.SoundFile(wire) as decoded:
        return decoded.read(len(samples), dtype="float32")


def seconds(spans):
    return sum(end - start for start, end in spans)


@pytest.mark.parametrize("start", [3.0, 3.009, 3.021, 3.04, 3.055])
def test_a_trimmed_replay_over_a_call_is_covered_against_a_wide_enrolment(speech, examples, start):
    wide = fingerprint(*soundfile.read(examples / "john-enroll.ogg", dtype="float32"))
    replay = of(call(cut(speech["john-enroll"], start, start + 5), 1))
    assert (
        seconds(shared_spans(replay, [of(speech["cori-test"]), Fingerprint.from_bytes(wide.to_bytes())]))
        > 4.7
    )


def test_other_speech_of_the_same_voice_shares_nothing(speech):
    for name in ("cori", "john", "ljspeech"):
        assert shared_spans(of(speech[f"{name}-test"]), [of(speech[f"{name}-enroll"])]) == []
        assert repeated_spans([of(speech[f"{name}-enroll"]), of(speech[f"{name}-test2"])]) == [[], []]


@pytest.mark.parametrize("gain", [0.3, 1, 3])
def test_a_prompt_is_found_wherever_it_lies(speech, gain):
    prompt = gain * cut(speech["ljspeech-test"], 0.5, 2.5)
    enrolment = of(call(np.concatenate([speech["john-enroll"], prompt]), 1))
    test = of(call(np.concatenate([cut(speech["cori-test"], 0, 3), prompt, speech["cori-test2"]]), 2))
    assert shared_spans(test, [enrolment]) == [pytest.approx((3, 5), abs=0.5)]


def test_speech_between_two_prompts_at_fixed_times_is_kept(speech):
    first, last = cut(speech["ljspeech-enroll"], 1, 4), cut(speech["ljspeech-enroll"], 6, 9)
    enrolment, test = (of(first, cut(speech[name], 1, 4), last) for name in ("john-test", "cori-test"))
    assert shared_spans(test, [enrolment]) == [pytest.approx(span, abs=0.5) for span in [(0, 3), (6, 9)]]


def test_repeats_are_found_among_takes_and_within_one(speech):
    prompt, john = cut(speech["ljspeech-test"], 0.5, 3), speech["john-enroll"]
    takes = [of(prompt, cut(john, 0, 4)), of(cut(john, 4, 8)), of(cut(john, 8, 12), prompt)]
    first, second, third = repeated_spans(takes)
    assert (first, second, third) == (
        [pytest.approx((0, 2.5), abs=0.4)],
        [],
        [pytest.approx((4, 6.5), abs=0.4)],
    )
    (within,) = repeated_spans([of(prompt, cut(john, 0, 4), prompt)])
    assert within == [pytest.approx(span, abs=0.4) for span in [(0, 2.5), (6.5, 9)]]


@pytest.mark.parametrize("length", [0, 1, 135, 136, 600, 20000])
def test_silence_and_scraps_match_nothing(speech, length):
    silent, real = of(np.zeros(length, np.float32)), of(speech["john-test"])
    assert (
        shared_spans(silent, [silent, real]) == shared_spans(real, [silent]) == shared_spans(real, []) == []
    )
    assert repeated_spans([silent, silent]) == [[], []]
    assert Fingerprint.from_bytes(silent.to_bytes()) == silent


@pytest.mark.parametrize(("low", "high"), [(100, 3500), (300, 1000), (1500, 300)])
def test_a_sweep_which_sounds_one_band_at_a_time_matches_no_speech(speech, low, high):
    sweep = np.sin(2 * np.pi * np.cumsum(np.linspace(low, high, 5 * RATE)) / RATE)
    assert shared_spans(of(sweep), [of(samples) for samples in speech.values()]) == []


def test_digital_silence_at_the_ends_takes_no_room_and_keeps_the_times(speech):
    plain, padded = of(speech["john-test"]), of(np.zeros(9 * RATE), speech["john-test"], np.zeros(RATE))
    assert padded == plain
    assert shared_spans(padded, [plain]) == [pytest.approx((9, 9 + plain.seconds), abs=0.4)]


def test_a_stored_fingerprint_cannot_be_the_test(speech):
    stored = Fingerprint.from_bytes(of(speech["john-test"]).to_bytes())
    with pytest.raises(ValueError, match="only a reference"):
        shared_spans(stored, [stored])


@pytest.mark.parametrize("rate", [11025, 12000, 44100])
def test_a_copy_at_any_rate_matches(speech, rate):
    samples = speech["john-test"]
    copy = fingerprint(soxr.resample(samples, RATE, rate), rate)
    spans = shared_spans(copy, [fingerprint(samples, RATE)])
    assert seconds(spans) > 0.8 * len(samples) / RATE


def test_thirty_seconds_fit_a_compact_voiceprint(speech):
    takes = Fingerprint.join(of(cut(speech["john-enroll"], start, start + 7.5)) for start in range(4))
    assert Fingerprint.from_bytes(takes.to_bytes(3600)) == takes


def test_a_longer_enrolment_keeps_each_takes_opening_and_ending(speech):
    takes = [speech["john-enroll"], speech["cori-enroll"], speech["ljspeech-test"]]
    data = Fingerprint.join(map(of, takes)).to_bytes(3600)
    assert 3550 < len(data) <= 3600
    for take in takes:
        for end in (take[: 4 * RATE], take[-4 * RATE :]):
            assert seconds(shared_spans(of(end), [Fingerprint.from_bytes(data)])) > 3.5


@pytest.mark.parametrize("most", [8, 9, 30, 100, 3600])
def test_any_number_of_takes_fits(speech, most):
    data = Fingerprint.join([of(speech["john-test"])] * 500).to_bytes(most)
    assert len(data) <= most
    assert Fingerprint.from_bytes(data).to_bytes() == data


def test_damaged_bytes_are_refused(speech):
    data = of(speech["john-test"]).to_bytes()
    for damaged in (
        b"",
        data[:6],
        data[:-1],
        data[:-8],
        data + b"\0",
        b"\2" + data[1:],
        data[:4] + b"\xff" * 8,
    ):
        with pytest.raises(ValueError, match="audio fingerprint"):
            Fingerprint.from_bytes(damaged)


def background(kind):
    time = np.arange(6 * RATE) / RATE
    if kind == "hum":
        return sum(np.sin(2 * np.pi * 50 * k * time + k * k) / k**0.5 for k in range(1, 25))
    if kind == "clock":
        return np.sin(2 * np.pi * 900 * (time % 0.5)) * np.exp(-150 * (time % 0.5))
    notes = 330 * 2 ** (np.random.default_rng(0).integers(0, 13, 24) / 12)
    phase = 2 * np.pi * np.cumsum(notes.repeat(RATE // 4)) / RATE
    return (np.sin(phase) + 0.5 * np.sin(2 * phase)) * np.exp(-4 * (time % 0.25))


@pytest.mark.parametrize("kind", ["hum", "clock", "tune"])
def test_speech_is_kept_when_the_same_sound_lies_behind_both(speech, kind):
    sound = background(kind)
    sides = [cut(speech["john-enroll"], start, start + 6) for start in (0, 8)]
    enrolment, test = (of(side + sound * side.std() / sound.std() / 10**0.5) for side in sides)
    dropped = sum(np.sum(cut(sides[1], *span) ** 2) for span in shared_spans(test, [enrolment]))
    assert dropped < 0.05 * np.sum(sides[1] ** 2)


def test_a_long_match_is_followed_though_the_clocks_drift_and_few_pages_are_searched(monkeypatch):
    monkeypatch.setattr("voxprint.features.fingerprint.seeds.MOST_PAIRS", 1)
    monkeypatch.setattr("voxprint.features.fingerprint.seeds.FEWEST_PAGES", 2)
    rng = np.random.default_rng(0)
    sound = (rng.standard_normal((2000, RATE // 5)) * rng.uniform(0, 1, (2000, 1)) ** 2).ravel()
    copy = soxr.resample(cut(sound, 100, 300), RATE, RATE + 2)
    test = of(cut(sound, 0, 20)[::-1], copy, cut(sound, 20, 40)[::-1])
    assert shared_spans(test, [of(sound)]) == [pytest.approx((20, 220), abs=0.5)]
