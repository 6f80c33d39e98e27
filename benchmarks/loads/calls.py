"""Calls of the library, each run as `calls.py NAME ARGUMENT...` in a process of its own.

A function prepares, and returns the work to time. The seconds are printed first, then any other figure.
"""

import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
import soundfile

import voxprint

Work: TypeAlias = Callable[[], object]
EXAMPLES = Path(__file__).resolve().parent.parent.parent / "examples"
ENROLMENT, TEST = EXAMPLES / "john-enroll.ogg", EXAMPLES / "john-test.ogg"


def _warm(
    path: str | None = None, enrolment: str | Path = ENROLMENT
) -> tuple[voxprint.Model, voxprint.Voiceprint]:
    model = voxprint.load(path)
    voiceprint = model.enroll(enrolment)
    model.verify(voiceprint, TEST)
    return model, voiceprint


def _samples(path: str) -> voxprint.Audio:
    return voxprint.Audio(*soundfile.read(path, dtype="float32"))


def enroll(audio: str, path: str | None = None) -> Work:
    (model, _), samples = _warm(path), _samples(audio)
    return lambda: model.enroll(samples)


def update(audio: str, enrolment: str) -> Work:
    (model, voiceprint), samples = _warm(None, enrolment), _samples(audio)
    return lambda: model.update(voiceprint, samples)


def session(audio: str, enrolment: str) -> Work:
    """A call in 20 ms packets. Silence as long as `audio` comes first, or any length would end as soon."""
    model, voiceprint = _warm(None, enrolment)
    speech = soundfile.read(audio, dtype="int16")[0]
    data = np.concatenate([np.zeros_like(speech), speech]).tobytes()

    def call() -> None:
        live = model.session(voiceprint, format="slin16")
        for start in range(0, len(data), 640):
            live.feed(data[start : start + 640])
        live.finish()

    return call


def verify(audio: str, path: str | None = None) -> Work:
    (model, voiceprint), samples = _warm(path), _samples(audio)
    return lambda: model.verify(voiceprint, samples)


def verify_file(audio: str) -> Work:
    model, voiceprint = _warm()
    model.verify(voiceprint, audio)  # its decoder is imported on first use
    return lambda: model.verify(voiceprint, audio)


def identify(count: str) -> Work:
    """Every voiceprint has memory of its own. Also gives the time to read as many bytes once."""
    model, voiceprint = _warm()
    data = voiceprint.to_bytes(compact=True)
    block = np.ones(int(count) * len(data) // 8, np.int64)
    reading = min(timeit.repeat(block.sum, number=1, repeat=3))
    del block
    voiceprints = {f"speaker{number}": bytes(bytearray(data)) for number in range(int(count))}
    return lambda: (model.identify(voiceprints, TEST), reading)[1]


def voiceprint_bytes(count: str) -> Work:
    _, voiceprint = _warm()

    def convert() -> None:
        for _ in range(int(count)):
            voxprint.Voiceprint.from_bytes(voiceprint.to_bytes())

    return convert


def load_and_save(path: str) -> Work:
    load = voxprint.load
    return lambda: load(path).save(f"{path}.copy")


def read_corpus(path: str) -> Work:
    voxprint.read_corpus(path)
    return lambda: voxprint.read_corpus(path)


def read_protocol(trials: str, enrolments: str) -> Work:
    voxprint.read_protocol(trials, enrolments)
    return lambda: voxprint.read_protocol(trials, enrolments)


def fill_store(path: str, count: str, form: str = "whole") -> Work:
    _, whole = _warm()
    voiceprint = voxprint.Voiceprint.from_bytes(whole.to_bytes(compact=form == "compact"))
    store = voxprint.Store(path)

    def fill() -> None:
        with store:
            store.speakers.add_many((f"speaker{number}", voiceprint) for number in range(int(count)))

    return fill


if __name__ == "__main__":
    work = globals()[sys.argv[1]](*sys.argv[2:])
    start = time.perf_counter()
    result = work()
    print(time.perf_counter() - start, result if isinstance(result, float) else "")
