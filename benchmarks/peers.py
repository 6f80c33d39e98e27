"""voxprint beside Kaldi, a scikit-learn chain and Resemblyzer: one thread, the same audio and settings.

    python benchmarks/peers.py [--only ROW ...] [--keep FOLDER] [--peers FOLDER] [--quick]

Needs the `dev` extra. Kaldi and Resemblyzer are installed when first needed. Times are medians of CPU time
over several recordings, except for new processes, which get wall time. Exits with 1 if a floor is missed.
"""

import os

# Libraries read these when they load, here and in the peers' processes.
os.environ |= {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from common import VOXPRINT, Table, duration, machine, options
from rivals import install, kaldi
from rivals.bench import Bench
from rivals.by_hand import CHAINS
from rivals.timing import Contender, each, in_process_of_its_own, race, run

import voxprint
from voxprint.arrays import Floats
from voxprint.audio import read_audio
from voxprint.corpus import Recording
from voxprint.features.frontend import filter_weights
from voxprint.features.mfcc import cepstra
from voxprint.features.pipeline import FeaturePipeline
from voxprint.features.spectrum import FilterBank
from voxprint.features.voice import bundled_weights
from voxprint.gmm.mixture import expand
from voxprint.gmm.statistics import accumulate
from voxprint.recipe import NARROW
from voxprint.recipe.reading import read_recipe

NEURAL = Path(__file__).parent / "rivals" / "neural.py"
RECIPE = read_recipe("supervectors")
FEATURES = RECIPE.systems["main"].features
PIPELINE = FeaturePipeline(RECIPE, bundled_weights())


class Row(NamedTuple):
    work: str
    against: str
    ours: float
    theirs: float
    floor: float | None = None
    aim: float | None = None
    cost: bool = False  # the ratio is ours over theirs, and lower is better


def front_end(samples: Floats) -> Floats:
    sound = read_audio(voxprint.Audio(samples, FEATURES.rate), rate=FEATURES.rate)
    return PIPELINE.extract(sound, NARROW, check_voice=False).frames[0]


def verifying(model: voxprint.Model, enrolment: Floats, clips: list[Floats], rate: int) -> Contender:
    voiceprint = model.enroll(voxprint.Audio(enrolment, rate))
    return each(lambda samples: model.verify(voiceprint, voxprint.Audio(samples, rate)), clips)


def enrolling(model: voxprint.Model, clips: list[Floats]) -> Contender:
    return each(lambda samples: model.enroll(voxprint.Audio(samples, FEATURES.rate)), clips)


def features(bench: Bench) -> Iterator[Row]:
    clips = bench.clips("phone", 6, 20)
    bank = FilterBank(
        FEATURES.window, FEATURES.hop, filter_weights(FEATURES), pre_emphasis=FEATURES.pre_emphasis
    )

    def mfcc(samples: Floats) -> Floats:
        return cepstra(bank.powers(samples), FEATURES.cepstra, floor=1e-12)

    peer = kaldi.mfcc(install.kaldi(bench.peers), bench.scratch, clips, FEATURES, repeats=25)
    alone, whole, theirs = race(each(mfcc, clips), each(front_end, clips), peer, rounds=bench.size(7))
    yield Row("Features of 6 s: MFCC", "Kaldi", alone, theirs, 3, 5)
    yield Row("The same with deltas, detection and mean", "Kaldi, MFCC alone", whole, theirs)


def em(bench: Bench) -> Iterator[Row]:
    ubm = bench.model("gmm-ubm").bands[NARROW].systems["main"].extractor.ubm
    speech = np.concatenate([front_end(samples) for samples in bench.clips("phone", 30, 40)])
    frames = np.resize(speech, (bench.size(400_000, 40_000), speech.shape[1]))
    terms = expand(frames[: ubm.block])
    densities = ubm.coefficients @ terms
    moments = densities @ terms.T

    def products(frames: Floats) -> None:
        """At their best: on one block that never leaves the cache."""
        for _ in range(round(len(frames) / ubm.block)):
            np.matmul(np.matmul(ubm.coefficients, terms, out=densities), terms.T, out=moments)

    likelihood = accumulate(ubm, frames).log_likelihood / len(frames)
    ours, bare, theirs = race(
        each(partial(accumulate, ubm, order=2), [frames] * 3),
        each(products, [frames] * 3),
        kaldi.em_pass(install.kaldi(bench.peers), bench.scratch, ubm, frames, likelihood),
        rounds=bench.size(3),
        warm=False,
    )
    yield Row(f"One EM pass over {len(frames):,} frames", "Kaldi", ours, theirs, 12)
    yield Row("The same", "its two matrix products", ours, bare, aim=1.5, cost=True)


def verify(bench: Bench) -> Iterator[Row]:
    clips, [enrolment] = bench.clips("phone", 6, 20), bench.clips("phone", 30, 1)[:1]
    for name, kind in CHAINS.items():
        model = bench.model(name)
        chain = kind(model)
        scorer = chain.enroll(enrolment)
        theirs = each(lambda samples, chain=chain, scorer=scorer: scorer(chain.features(samples)), clips)
        models = model, bench.model(name, {"enrolment.fingerprint": False})
        contenders = [verifying(own, enrolment, clips, FEATURES.rate) for own in models]
        ours, unguarded, theirs = race(*contenders, theirs, rounds=bench.size(9))
        yield Row(f"Verify 6 s from samples, {name}", "scikit-learn chain", ours, theirs, 5.5, 10)
        yield Row("The same without the search for a replay", "scikit-learn chain", unguarded, theirs)


def enrol(bench: Bench) -> Iterator[Row]:
    clips = bench.clips("phone", 30, 5)
    models = [bench.model("supervectors"), bench.model("minivectors")]
    chains = [each(CHAINS[model.recipe.name](model).enroll, clips) for model in models]
    ours = [enrolling(model, clips) for model in models]
    supervector, minivector, *theirs = race(*ours, *chains, rounds=bench.size(2))
    yield Row("Enrol on 30 s, supervectors", "scikit-learn chain", supervector, theirs[0], 10, 20)
    yield Row("Enrol on 30 s, minivectors", "scikit-learn chain", minivector, theirs[1], 4, 10)
    yield Row("The same", "its supervector chain", minivector, theirs[0])


def up_avr(bench: Bench) -> Iterator[Row]:
    clips, without = bench.clips("phone", 30, 10), {"normalisation.kind": "none"}  # enrolment has no T-norm
    models = [
        bench.model("up-avr", without | {"partition.parts": parts, "partition.rounds": rounds})
        for parts, rounds in ((4, 50), (1, 0))
    ]
    times = race(*(enrolling(model, clips) for model in models), rounds=bench.size(3))
    yield Row("Enrol on 30 s, UP-AVR(201) with NAP", "a plain enrolment with NAP", *times, 5, cost=True)


def trial_list(bench: Bench) -> Iterator[Row]:
    protocol, models = bench.protocol(), [bench.model("gmm-ubm"), bench.model("minivectors")]

    def as_pcm(recording: Recording) -> Recording:
        """Both sides read plain WAV, so that neither is timed on its GSM decoder."""
        path = bench.scratch / "-".join(recording.path.parts[-3:])
        soundfile.write(path, recording.read(FEATURES.rate).samples, FEATURES.rate)
        return replace(recording, path=path)

    enrolments = [list(map(as_pcm, own)) for own in protocol.enrolments]
    protocol = replace(protocol, enrolments=enrolments, tests=list(map(as_pcm, protocol.tests)))

    def timed(score: Callable[..., object]) -> tuple[float, float]:
        """The seconds in all, and those after the speakers are enrolled."""
        starts = {"all": time.process_time()}
        score(protocol, progress=lambda stage, *_: starts.setdefault(stage, time.process_time()))
        return time.process_time() - starts["all"], time.process_time() - starts["Trials"]

    def ours() -> list[list[tuple[float, float]]]:
        return [
            [timed(partial(voxprint.score, model, jobs=1)) for model in models] for _ in range(bench.size(3))
        ]

    # The peer's one run is long enough to need no warming up, and the median drops our first.
    before, theirs, after = ours(), timed(CHAINS["gmm-ubm"](models[0]).score), ours()
    for model, (whole, trials) in zip(models, np.median(before + after, axis=0), strict=True):
        work = f"Enrol, score {len(protocol.trials):,} trials, {model.recipe.name}"
        yield Row(work, "scikit-learn GMM-UBM", whole, theirs[0], 20, 50)
        yield Row("The same, after enrolment", "scikit-learn GMM-UBM", trials, theirs[1])


def _neural(bench: Bench) -> tuple[Callable[[str, Path], list[str]], Path]:
    """Enrol a speaker in Resemblyzer. Returns a maker of its commands, and the enrolment's file."""
    python, voiceprint = install.resemblyzer(bench.peers), bench.scratch / "print.npy"
    enrolment = bench.scratch / "enrolment.wav"

    def command(job: str, audio: Path) -> list[str]:
        return list(map(str, [python, "-Wignore", NEURAL, job, voiceprint, audio]))

    if not voiceprint.exists():
        soundfile.write(enrolment, bench.clips("read", 30, 1)[0], 16000)
        run(command("enroll", enrolment))
    return command, enrolment


def bundled(bench: Bench) -> Iterator[Row]:
    (command, enrolment), clips = _neural(bench), bench.clips("read", 6, 20)
    np.save(path := bench.scratch / "clips.npy", clips)
    ours = verifying(voxprint.load(), soundfile.read(enrolment, dtype="float32")[0], clips, 16000)
    with in_process_of_its_own(command("time", path)) as theirs:
        times = race(ours, theirs, rounds=bench.size(7))
    yield Row("Verify 6 s at 16 kHz, bundled model", "Resemblyzer", *times, 10, 20)


def start(bench: Bench) -> Iterator[Row]:
    (command, enrolment), store = _neural(bench), ["--store", bench.scratch / "store.db"]
    soundfile.write(test := bench.scratch / "test.wav", bench.clips("read", 6, 1)[0], 16000)
    run([*VOXPRINT, "enroll", "alice", enrolment, *store])
    ours = [[*VOXPRINT, "verify", "alice", test, *store]] * bench.size(3)
    times = race(
        each(partial(run, allowed=(0, 1)), ours, time.perf_counter),
        each(run, [command("verify", test)], time.perf_counter),
        rounds=bench.size(3),
        warm=False,  # enrolling has warmed both
    )
    yield Row("`voxprint verify` as a new process", "Resemblyzer", *times, 11, 15)


ROWS = {
    row.__name__.replace("_", "-"): row
    for row in (features, em, verify, bundled, enrol, up_avr, trial_list, start)
}


def main() -> int:
    parser = options(__doc__, ROWS)
    parser.add_argument(
        "--peers",
        type=Path,
        default=Path(__file__).parent / ".peers",
        metavar="FOLDER",
        help="where the peers are installed",
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep trained models here for later runs")
    given = parser.parse_args()
    print(machine(given.quick))
    table = Table({"Work": 44, "Against": 26, "Ours": 9, "Theirs": 9, "Ratio": 14, "Floor": 12, "Aim": 12})
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        bench = Bench(given.speech, given.peers.absolute(), scratch, given.keep or scratch, given.quick)
        for row in (row for name in given.only or ROWS for row in ROWS[name](bench)):
            ratio = row.ours / row.theirs if row.cost else row.theirs / row.ours
            goals = [
                f"{goal:g}x {'met' if (ratio <= goal if row.cost else ratio >= goal) else 'missed'}"
                if goal
                else ""
                for goal in (row.floor, row.aim)
            ]
            missed |= goals[0].endswith("missed")
            verdict = f"{ratio:.1f}x {'the time' if row.cost else 'faster'}"
            table.add(row.work, row.against, duration(row.ours), duration(row.theirs), verdict, *goals)
    return int(missed and not given.quick)


if __name__ == "__main__":
    sys.exit(main())
