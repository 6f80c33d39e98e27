"""Large inputs, made from the speech set in a scratch folder."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import av
import numpy as np
import polars as pl
import soundfile
import soxr

import voxprint
from loads.process import call

CODECS = {"flac": "flac", "mp3": "libmp3lame", "m4a": "aac", "webm": "libopus"}
SEGMENT_SECONDS = 4  # shorter ones too often lack a second of speech
SPEAKER = "read/ls2412"  # has over 200 s, whose sessions are alike enough to enrol as one recording


@dataclass(frozen=True)
class Inputs:
    speech: Path
    folder: Path
    quick: bool

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def settings(self, *assignments: str) -> list[str]:
        """Options of `train`."""
        small = ["ubm.components=16", "ubm.iterations=2", "impostors.count=50"] if self.quick else []
        return [word for assignment in [*assignments, *small] for word in ("--set", assignment)]

    def _table(self, name: str, rows: Iterable[Iterable[object]]) -> Path:
        path = self.folder / name
        path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        return path

    def _listed(self, name: str) -> list[voxprint.Recording]:
        return voxprint.read_corpus(self.speech / name)

    def corpus(self, count: int, source: str = "background-phone.tsv") -> Path:
        """Whole speakers, in an order that mixes the sources."""
        recordings = self._listed(source)
        speakers = np.random.default_rng(0).permutation(sorted({r.speaker for r in recordings}))
        order = {speaker: place for place, speaker in enumerate(speakers)}
        chosen = sorted(recordings, key=lambda r: order[r.speaker])[:count]
        rows = [(r.path, r.speaker, r.session) for r in chosen]
        return self._table(f"{count}-{source}", [("path", "speaker", "session"), *rows])

    def deployment(self, count: int) -> Path:
        """Calls of the `phone` protocol, dealt four a speaker at a time."""
        speakers = [sorted(folder.glob("*/*.wav")) for folder in sorted((self.speech / "phone").iterdir())]
        rng = np.random.default_rng(0)
        turns = {
            path: turn // 4
            for own in speakers
            for path, turn in zip(own, rng.permutation(len(own)), strict=True)
        }
        paths = sorted(turns, key=turns.__getitem__)[:count]
        rows = [(path, path.parent.parent.name, path.parent.name) for path in paths]
        return self._table(f"deployment-{count}.tsv", [("path", "speaker", "session"), *rows])

    def segments(self, count: int, speakers: int) -> Path:
        """Short overlapping stretches of one long file a speaker. PCM, as GSM cannot be entered midway."""
        longest = {
            r.speaker: r
            for r in sorted(self._listed("background-phone.tsv"), key=lambda r: r.path.stat().st_size)
        }
        chosen = sorted(longest.values(), key=lambda r: -r.path.stat().st_size)[:speakers]
        rows = []
        for recording in chosen:
            sound, path = recording.read(8000), self.folder / f"{recording.speaker}.wav"
            soundfile.write(path, sound.samples, sound.rate)
            starts = np.linspace(0, sound.seconds - SEGMENT_SECONDS - 0.01, count // speakers)
            rows += [(path, recording.speaker, f"{s:.4f}", f"{s + SEGMENT_SECONDS:.4f}") for s in starts]
        return self._table("segments.tsv", [("path", "speaker", "start", "end"), *rows])

    def protocol(self, models: int, tests: int) -> tuple[Path, Path]:
        """Every model against every test, each a different recording; the trial and enrolment lists."""
        enrolments = self._listed("background-phone.tsv")[:models]
        paths = [*sorted(self.speech.glob("phone/*/*/0*.wav")), *sorted(self.speech.glob("pin/*/*/*.wav"))]
        labels = cycle(["target", *["nontarget"] * 10])  # arbitrary: only the time matters
        trials = ((f"m{model}", path, next(labels)) for model in range(models) for path in paths[:tests])
        return (
            self._table(f"trials-{models}-{tests}.txt", trials),
            self._table(
                f"enroll-{models}.tsv",
                [("model", "path"), *((f"m{n}", r.path) for n, r in enumerate(enrolments))],
            ),
        )

    def scores(
        self, count: int, *, distinct: bool = False, system: int = 0, groups: int = 0
    ) -> tuple[Path, Path]:
        """One `system`'s simulated scores of 1,000 models, and their key.

        With `distinct`, no test is used twice. With `groups`, a fourth column of the key has so many values.
        """
        rng = np.random.default_rng(system)
        test, model = np.divmod(np.arange(count), 1000)
        speaker = test % 100
        labels = model // 10 == speaker
        rows = pl.DataFrame(
            {
                "model": model,
                "speaker": speaker,
                "test": np.arange(count) if distinct else test,
                "target": labels,
            }
        )
        rows = rows.with_columns(score=rng.normal(np.where(labels, 3, -3), 2).round(4)).lazy()
        ids = (
            pl.format("s{}-{}", pl.col("model") // 10, "model"),
            pl.format("s{}/{}.wav", "speaker", "test").alias("id"),
        )
        label = pl.when("target").then(pl.lit("target")).otherwise(pl.lit("nontarget"))
        scores, key = self.folder / f"scores{system}.txt", self.folder / "key.txt"
        group = [pl.format("g{}", pl.col("speaker") % groups).alias("group")] if groups else []
        rows.select(*ids, "score").sink_csv(scores, separator=" ", include_header=False)
        rows.select(*ids, label.alias("label"), *group).sink_csv(key, separator=" ", include_header=False)
        return scores, key

    @property
    def enrolment(self) -> Path:
        """30 s of SPEAKER that no other input has."""
        return max((self.speech / SPEAKER).glob("*/enroll.ogg"))

    @property
    def utterances(self) -> list[Path]:
        """SPEAKER's other recordings."""
        return sorted(set((self.speech / SPEAKER).glob("*/*.ogg")) - {self.enrolment})

    def recording(self, seconds: int, suffix: str = "wav", *, rate: int = 16000, channels: int = 1) -> Path:
        """The utterances, end to end. Past 220 s they repeat, which an enrolment would leave out."""
        path = self.folder / f"{seconds}s-{rate}-{channels}.{suffix}"
        if path.exists():
            return path
        if suffix in CODECS:
            _encode(self.recording(seconds, rate=rate, channels=channels), path)
            return path
        speech = np.concatenate([soundfile.read(one, dtype="float32")[0] for one in self.utterances])
        loop = (soxr.resample(speech, 16000, rate) * 25_000).astype(np.int16)[:, None].repeat(channels, 1)
        with soundfile.SoundFile(path, "w", rate, channels) as file:
            for start in range(0, seconds * rate, len(loop)):
                file.write(loop[: seconds * rate - start])
        return path

    def store(self, speakers: int, form: str = "whole") -> Path:
        """Copies of one voiceprint, in its `whole` or `compact` form."""
        path = self.folder / f"{speakers}-{form}.db"
        if not path.exists():
            call("fill_store", path, speakers, form)
        return path


def _encode(source: Path, path: Path) -> None:
    with av.open(source) as decoded, av.open(path, "w") as encoded:
        stream = encoded.add_stream(CODECS[path.suffix[1:]], decoded.streams.audio[0].rate, layout="mono")
        for frame in [*decoded.decode(audio=0), None]:
            encoded.mux(stream.encode(frame))
