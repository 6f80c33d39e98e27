"""Wall time and peak memory at scale, each in a new process. Memory is summed over workers (PSS).

    python benchmarks/scale.py [--only ROW ...] [--quick]

Needs the `dev` extra and 6 GB in the temporary folder. The `wide` rows run everything on a small input and on
one ten times as large: growth past 10x is a fault. Exits with 1 if a row fails or passes its memory limit.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import soundfile
from common import Table, duration, machine, options
from loads.calls import TEST
from loads.inputs import SEGMENT_SECONDS, Inputs
from loads.process import FailedError, Usage, call, command
from loads.wide import GROUPS

from voxprint import read_corpus

BACKGROUND = 1579  # recordings


class Row(NamedTuple):
    work: str
    usage: Usage
    most_megabytes: int | None = None
    note: str = ""


def _train(inputs: Inputs, corpus: Path, *more: object) -> Usage:
    return command(
        "train", corpus, "-o", inputs.folder / "trained.model", "--json", *inputs.settings(), *more
    )


def _score(inputs: Inputs, models: int, tests: int, *more: object) -> Usage:
    trials, enrolments = inputs.protocol(models, tests)
    return command("score", trials, "--enroll", enrolments, "-o", inputs.folder / "out.txt", *more)


def _on_each(work: str, job: Callable[..., Usage], most_megabytes: int | None = None) -> Iterator[Row]:
    yield Row(f"{work}, 1 core", one := job("--jobs", 1), most_megabytes)
    two = job("--jobs", 2)
    yield Row(
        "The same, 2 cores",
        two,
        most_megabytes,
        f"{one.seconds / two.seconds:.2f}x faster; the floor is 1.7x",
    )


def cores(inputs: Inputs) -> Iterator[Row]:
    recordings, side = inputs.size(BACKGROUND, 50), inputs.size(1000, 20)
    for recipe in ("default", "minivectors"):
        train = partial(_train, inputs, inputs.corpus(recordings), "--recipe", recipe)
        yield from _on_each(f"`train` {recipe}, {recordings:,} recordings", train)
        score = partial(_score, inputs, side, side, "--model", inputs.folder / "trained.model")
        yield from _on_each(f"`score` {recipe}, {side * side:,} trials", score, 2000)


def _corpus_note(usage: Usage) -> str:
    corpus = json.loads(usage.output)["corpus"]
    return f"{corpus['speakers']:,} speakers, {corpus['skipped']:,} recordings skipped"


def hours(inputs: Inputs) -> Iterator[Row]:
    """The 5.3 hours of calls, and nine augmented copies. They have been through a codec already."""
    corpus, copies = inputs.corpus(inputs.size(BACKGROUND, 50)), inputs.size(9, 1)
    settings = inputs.settings(
        f"augment.calls={copies}", "augment.codec=0", f"augment.noises={inputs.speech / 'noise'}"
    )
    seconds = sum(soundfile.info(recording.path).duration for recording in read_corpus(corpus))
    train = partial(_train, inputs, corpus, "--recipe", "up-avr", *settings)
    yield from _on_each(f"`train` up-avr, {seconds * (1 + copies) / 3600:.1f} hours", train, 2000)


def recordings(inputs: Inputs) -> Iterator[Row]:
    count = inputs.size(100_000, 200)
    usage = _train(inputs, inputs.segments(count, inputs.size(250, 20)), "--recipe", "supervectors")
    yield Row(
        f"`train` supervectors, {count:,} recordings of {SEGMENT_SECONDS} s", usage, 2000, _corpus_note(usage)
    )


def evaluate(inputs: Inputs) -> Iterator[Row]:
    count = inputs.size(10_000_000, 20_000)
    for distinct in (False, True):
        scores, key = inputs.scores(count, distinct=distinct)
        work = f"`evaluate` {count:,} trials{', as many test ids' if distinct else ''}"
        yield Row(work, command("evaluate", scores, "--trials", key), 2000)


def identify(inputs: Inputs) -> Iterator[Row]:
    count = inputs.size(100_000, 500)
    usage = call("identify", count)
    reading = float(usage.output.split()[1])
    note = f"{usage.seconds / reading:.0f}x the {duration(reading)} of reading the voiceprints once"
    yield Row(f"Model.identify, {count:,} speakers in memory", usage, 1000, note)
    yield Row(
        f"`identify`, {count:,} speakers in a store",
        command("identify", TEST, "--store", inputs.store(count, "compact")),
        1000,
    )


def long(inputs: Inputs) -> Iterator[Row]:
    minutes = inputs.size(120, 1)
    path = inputs.recording(60 * minutes, rate=48000, channels=2)
    usage = command("verify", "speaker0", path, "--store", inputs.store(1))
    yield Row(
        f"`verify` {minutes} minutes of 48 kHz stereo",
        usage,
        1000,
        note=f"a file of {path.stat().st_size / 1e6:,.0f} MB",
    )
    path.unlink()


ROWS = {row.__name__: row for row in (cores, hours, recordings, evaluate, identify, long)}


def print_limits(names: list[str], inputs: Inputs) -> bool:
    table, passed = Table({"Work": 56, "Time": 8, "Memory": 9, "Limit": 15, "Note": 52}), True
    for name in names:
        try:
            for work, usage, most, note in ROWS[name](inputs):
                passed &= (fits := most is None or usage.megabytes < most)
                limit = f"{most:,} MB {'met' if fits else 'missed'}" if most else ""
                table.add(work, duration(usage.seconds), f"{usage.megabytes:,.0f} MB", limit, note)
        except FailedError as error:
            passed = False
            table.add(name, "failed", "", "", str(error))
    return passed


def print_growth(names: list[str], inputs: Inputs) -> bool:
    table = Table({"Work": 48, "Small input": 17, "Small": 8, "10x larger": 10, "Growth": 6, "Memory": 18})
    passed = True
    for work, size, unit, run in (case for name in names for case in GROUPS[name](inputs)):
        try:
            small, large = run(size), run(10 * size)
            growth = f"{large.seconds / small.seconds:.1f}x"
            memory = f"{small.megabytes:,.0f} to {large.megabytes:,.0f} MB"
            cells = [duration(small.seconds), duration(large.seconds), growth, memory]
        except FailedError as error:
            passed, cells = False, ["failed", "", "", str(error)]
        table.add(work, f"{size:,} {unit}", *cells)
    return passed


def main() -> int:
    given = options(__doc__, [*ROWS, "wide", *GROUPS]).parse_args()
    asked = given.only or [*ROWS, "wide"]
    print(machine(given.quick))
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        for name in ("VOXPRINT_MODEL", "VOXPRINT_STORE", "VOXPRINT_TENANT", "VOXPRINT_SECRET"):
            os.environ.pop(name, None)
        os.environ["XDG_CACHE_HOME"] = folder  # so that no run resumes an interrupted one
        inputs = Inputs(given.speech, Path(folder), given.quick)
        # The first run compiles what it imports, which would flatter whatever is compared with it.
        tiny = Inputs(given.speech, Path(folder), quick=True)
        _train(tiny, tiny.corpus(40), "--recipe", "minivectors", "--set", "calibration.max_speakers=9")
        if names := [name for name in ROWS if name in asked]:
            passed &= print_limits(names, inputs)
            print()
        if names := [name for name in GROUPS if name in asked or "wide" in asked]:
            passed &= print_growth(names, inputs)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
