"""Every command, public function and route, on a small input and on one ten times as large.

Those of the `train` extra are timed as commands, which only wrap the functions.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import voxprint
from loads.calls import TEST
from loads.http import route, stream
from loads.inputs import CODECS, Inputs
from loads.process import Usage, call, command
from voxprint.store import new_secret


class Case(NamedTuple):
    work: str
    size: int
    unit: str
    run: Callable[[int], Usage]


def audio(inputs: Inputs) -> Iterator[Case]:
    seconds, store = inputs.size(20, 5), ["--store", inputs.folder / "audio.db"]
    recording, enrolment = inputs.recording, inputs.enrolment

    def on_alice(*words: object) -> Usage:
        """In a new store, because speech that one has heard is refused as a replay."""
        (inputs.folder / "audio.db").unlink(missing_ok=True)
        command("enroll", "alice", enrolment, *store)
        return command(*words, *store)

    yield Case("`compare`", seconds, "s", lambda n: command("compare", enrolment, recording(n)))
    yield Case("`inspect`", seconds, "s", lambda n: command("inspect", recording(n)))
    yield Case("`enroll`", 2, "recordings", lambda n: on_alice("enroll", "bob", *inputs.utterances[:n]))
    yield Case("`enroll --add`", seconds, "s", lambda n: on_alice("enroll", "alice", recording(n), "--add"))
    yield Case("`verify`", seconds, "s", lambda n: on_alice("verify", "alice", recording(n)))
    yield Case("Model.update", seconds, "s", lambda n: call("update", recording(n), enrolment))
    yield Case("Model.session", 3, "s", lambda n: call("session", recording(n), enrolment))
    for name in ("enroll", "verify"):
        yield Case(f"Model.{name}, samples", seconds, "s", lambda n, name=name: call(name, recording(n)))
    for suffix in ("wav", *CODECS):
        yield Case(
            f"Model.verify, {suffix}",
            seconds,
            "s",
            lambda n, suffix=suffix: call("verify_file", recording(n, suffix)),
        )


def library(inputs: Inputs) -> Iterator[Case]:
    count = inputs.size(2000, 20)
    yield Case("Voiceprint to and from bytes", count, "voiceprints", partial(call, "voiceprint_bytes"))
    yield Case("Model.identify", count, "speakers", partial(call, "identify"))


def store(inputs: Inputs) -> Iterator[Case]:
    count, file = inputs.size(2000, 20), inputs.folder / "exported"
    scratch = inputs.folder / "scratch.db"

    def fill(count: int) -> Usage:
        scratch.unlink(missing_ok=True)
        return call("fill_store", scratch, count)

    def on_all(*words: object, count: int) -> Usage:
        fill(count)
        return command(*words, "--store", scratch)

    yield Case("Store.speakers.add_many", count, "speakers", fill)
    expire = partial(on_all, "speakers", "expire", "--unused-days", 0, "--forget")
    yield Case("`speakers expire`, of all", count, "speakers", lambda n: expire(count=n))
    for name, *arguments in (
        ("verify", "speaker0", TEST),
        ("identify", TEST),
        ("enroll", "bob", inputs.enrolment),
        ("enroll --add", "bob", inputs.utterances[-1]),
        ("speakers list",),
        ("speakers export", "speaker1", file),
        ("speakers delete", "speaker1"),
        ("speakers import", "speaker1", file),
        ("groups add", "family", "bob"),
        ("groups watch", "family"),
        ("groups list",),
        ("groups unwatch", "family"),
        ("groups remove", "family", "bob"),
        ("speakers forget", "bob"),
        ("keys create", "kiosk"),
        ("audit export",),
    ):
        words = [*name.split(), *arguments, "--store"]
        yield Case(f"`{name}`", count, "speakers", lambda n, words=words: command(*words, inputs.store(n)))


def encrypted(inputs: Inputs) -> Iterator[Case]:
    """The store's rows with VOXPRINT_SECRET set, and then a change of that secret."""
    with tempfile.TemporaryDirectory(dir=inputs.folder) as folder:
        inputs = replace(inputs, folder=Path(folder))
        secret, count = new_secret(), inputs.size(2000, 20)
        with patch.dict(os.environ, VOXPRINT_SECRET=secret):
            verify = ("POST", "/v1/speakers/speaker{}/verify", TEST)
            request = Case("POST verify", count, "speakers", lambda n: route(inputs.store(n), *verify))
            for case in (*store(inputs), request):
                yield case._replace(work=f"{case.work}, encrypted")
        with patch.dict(os.environ, VOXPRINT_SECRET=new_secret(), VOXPRINT_OLD_SECRET=secret):
            apply = partial(command, "secret", "apply", "--store")
            yield Case("`secret apply`", count, "speakers", lambda n: apply(inputs.store(n)))


def routes(inputs: Inputs) -> Iterator[Case]:
    seconds, count = inputs.size(6, 4), inputs.size(2000, 30)
    for method, path in (
        ("PUT", "/v1/speakers/new{}?replace=true"),
        ("POST", "/v1/assess"),
        ("POST", "/v1/speakers/speaker{}/verify"),
    ):
        yield Case(
            f"{method} {path.partition('?')[0]}",
            seconds,
            "s",
            lambda n, asked=(method, path): route(inputs.store(10), *asked, inputs.recording(n)),
        )

    def add_speech(seconds: int) -> Usage:
        with voxprint.Store(inputs.store(10)) as store:
            voiceprint = store.model.enroll(inputs.enrolment)
            store.speakers.add_many(((f"growing{number}", voiceprint) for number in range(10)), replace=True)
        return route(inputs.store(10), "POST", "/v1/speakers/growing{}/recordings", inputs.recording(seconds))

    yield Case("POST /v1/speakers/{}/recordings", seconds, "s", add_speech)
    yield Case(
        "WS /v1/speakers/{}/stream",
        seconds,
        "s",
        lambda n: stream(inputs.store(10), "speaker{}", inputs.recording(n)),
    )
    yield Case(
        "WS /v1/speakers/{}/stream", count, "speakers", lambda n: stream(inputs.store(n), "speaker{}", TEST)
    )
    for method, path, *audio in (
        ("POST", "/v1/identify", inputs.recording(seconds)),
        ("PUT", "/v1/groups/home/speakers/speaker{}"),
        ("POST", "/v1/identify?group=home", inputs.recording(seconds)),
        ("PUT", "/v1/groups/list{}/watch"),
        *(
            ("GET", f"/v1/{path}")
            for path in ("speakers", "speakers?search=zz", "speakers/speaker{}", "groups")
        ),
        *(("GET", path) for path in ("/healthz", "/metrics", "/docs", "/")),
        ("DELETE", "/v1/groups/list{}/watch"),
        ("DELETE", "/v1/groups/home/speakers/speaker{}"),
        ("POST", "/v1/expire?unused_days=1"),
        ("POST", "/v1/speakers/speaker1{}/forget?opt_out=true"),
        ("POST", "/v1/speakers/speaker1{}/opt-in"),
        ("DELETE", "/v1/speakers/speaker2{}"),
    ):
        yield Case(
            f"{method} {path}",
            count,
            "speakers",
            lambda n, asked=(method, path, *audio): route(inputs.store(n), *asked),
        )


def lists(inputs: Inputs) -> Iterator[Case]:
    folder, trials = inputs.folder, inputs.size(100_000, 10_000)

    def evaluate(*options: object, count: int, groups: int = 0) -> Usage:
        scores, key = inputs.scores(count, groups=groups)
        return command("evaluate", scores, "--trials", key, *options)

    def fuse(count: int) -> Usage:
        (first, _), (second, key) = (inputs.scores(count, system=system) for system in (0, 1))
        return command("fuse", first, second, "--trials", key, "-o", folder / "fused.txt")

    def embed(count: int) -> Usage:
        return command("embed", inputs.corpus(count), "-o", folder / "vectors.npz")

    yield Case("read_corpus", 150, "recordings", lambda n: call("read_corpus", inputs.corpus(n)))
    yield Case(
        "read_protocol", 10_000, "trials", lambda n: call("read_protocol", *inputs.protocol(100, n // 100))
    )
    yield Case(
        "`trials`",
        150,
        "recordings",
        lambda n: command("trials", inputs.corpus(n), "--same-session", "-o", folder / f"split{n}"),
    )
    yield Case("`evaluate`", trials, "trials", lambda n: evaluate(count=n))
    yield Case("`evaluate --by`", trials, "trials", lambda n: evaluate("--by", 4, count=n, groups=5))
    yield Case("`evaluate --by`", 5, "groups", lambda n: evaluate("--by", 4, count=trials, groups=n))
    yield Case("`fuse`, two systems", trials, "trials", fuse)
    yield Case("`embed`", inputs.size(150, 5), "recordings", embed)
    yield Case(
        "`evaluate --report`",
        trials,
        "trials",
        lambda n: evaluate("--report", folder / "report.html", count=n),
    )


def tuning(inputs: Inputs) -> Iterator[Case]:
    """On the speakers of the protocols, whom the bundled model has not heard."""
    for name, *options in (("adapt",), ("calibrate", "--false-accept-rate", 0.1)):
        words = [name, *options, "-o", inputs.folder / "tuned.model"]
        yield Case(
            f"`{name}`",
            inputs.size(80, 32),
            "recordings",
            lambda n, words=words: command(*words, inputs.deployment(n)),
        )


def experiment(inputs: Inputs) -> Iterator[Case]:
    def run(count: int) -> Usage:
        path, (trials, enrolments) = inputs.folder / "grid.toml", inputs.protocol(10, count)
        path.write_text(
            f"set.ubm.components = {inputs.size(64, 16)}\n"
            "systems.a.recipe = 'supervectors'\nsystems.b.recipe = 'minivectors'\n[protocols.calls]\n"
            f"train = '{inputs.corpus(count)}'\nenroll = '{enrolments}'\ntrials = '{trials}'\n"
        )
        return command("experiment", path, "-o", inputs.folder / f"experiment{count}")

    yield Case("`experiment`, two systems", inputs.size(60, 40), "recordings", run)


def _system(inputs: Inputs, name: str, recipe: str, *settings: str) -> Iterator[Case]:
    recordings, seconds = inputs.size(100, 60), inputs.size(6, 4)
    # Calibration trials cost the same for any corpus, and the usual number would hide the growth of the rest.
    options = ["--recipe", recipe, *inputs.settings("calibration.max_speakers=15", *settings)]

    def model(count: int = 10 * recordings) -> Path:
        return inputs.folder / f"{name} {count}.model"

    def score(count: int) -> Usage:
        trials, enrolments = inputs.protocol(20, count // 20)
        return command(
            "score", trials, "--enroll", enrolments, "--model", model(), "-o", inputs.folder / "out.txt"
        )

    yield Case(
        f"`train`, {name}",
        recordings,
        "recordings",
        lambda n: command("train", inputs.corpus(n), *options, "-o", model(n)),
    )
    yield Case(f"`score`, {name}", inputs.size(1000, 40), "trials", score)
    yield Case(
        f"load and Model.save, {name}", recordings, "recordings", lambda n: call("load_and_save", model(n))
    )
    for job in ("enroll", "verify"):
        yield Case(
            f"Model.{job}, {name}", seconds, "s", lambda n, job=job: call(job, inputs.recording(n), model())
        )


GROUPS: dict[str, Callable[[Inputs], Iterator[Case]]] = {
    "wide-audio": audio,
    "wide-library": library,
    "wide-store": store,
    "wide-encrypted": encrypted,
    "wide-http": routes,
    "wide-lists": lists,
    "wide-tuning": tuning,
    "wide-experiment": experiment,
    "wide-rbf": lambda inputs: _system(inputs, "RBF supervectors", "supervectors", "classifier.kind=rbf"),
    "wide-t-norm": lambda inputs: _system(
        inputs, "T-norm Minivectors", "minivectors", "normalisation.kind=t", "normalisation.cohort=50"
    ),
    "wide-1024": lambda inputs: _system(inputs, "1,024 Gaussians", "supervectors", "ubm.components=1024"),
}
