"""A labelled corpus -> training recordings and trials that have no speaker in common."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from voxprint.arrays import Ints
from voxprint.corpus.ids import folded
from voxprint.corpus.protocol import Protocol
from voxprint.corpus.recording import Recording
from voxprint.corpus.speakers import shared_speakers
from voxprint.corpus.tables.lines import MAX_TRIALS
from voxprint.corpus.trials import Trials
from voxprint.errors import LimitError, ListError

TEST_SHARE = 0.3
ENROLL_RECORDINGS = 3
TRIAL_CAP = 200_000

# One speaker's recordings, by the session's name. Without one, the key is the file or the recording.
Sessions = dict[Hashable, list[Recording]]


@dataclass(frozen=True, eq=False)
class Split:
    training: list[Recording]
    protocol: Protocol
    sexes: dict[str, str | None] | None = None  # of the test speakers, where trials are within a sex

    def summary(self) -> dict[str, Any]:
        trials = self.protocol.trials
        targets = 0 if trials.labels is None else int(trials.labels.sum())
        return {
            "train_speakers": len({recording.speaker for recording in self.training}),
            "train_recordings": len(self.training),
            "test_speakers": len({r.speaker for r in self.protocol.tests} | set(trials.models)),
            "enroll_recordings": sum(map(len, self.protocol.enrolments)),
            "test_recordings": len(trials.tests),
            "trials": len(trials),
            "targets": targets,
            "nontargets": len(trials) - targets,
            "same_sex": self.sexes is not None,
            "tests_without_session": sum(recording.session is None for recording in self.protocol.tests),
            "shared_speakers": shared_speakers(self.training, self.protocol),
        }


def split_corpus(
    recordings: Iterable[Recording],
    *,
    seed: int = 0,
    test_speakers: int | None = None,
    enroll_recordings: int = ENROLL_RECORDINGS,
    max_trials: int = TRIAL_CAP,
    same_session: bool = False,
    same_sex: bool | None = None,
) -> Split:
    """Hold some speakers out of training. Each gets a model, which is tried against all their tests.

    A speaker is enrolled on one session and tested on the others, unless `same_session` allows
    any. By default 30% of the speakers who can be tested are. The corpus's order does not matter.
    Impostors are of the model's sex if `same_sex`: by default, wherever the labels make that possible.
    """
    if max_trials > MAX_TRIALS:
        raise LimitError(f"{max_trials:,} trials are more than the limit. Ask for {MAX_TRIALS:,} at most.")
    too_few = enroll_recordings < 1 or max_trials < 2 or (test_speakers is not None and test_speakers < 2)
    if seed < 0 or too_few:
        raise ListError(
            "A split needs a seed from 0, and at least 2 test speakers, 1 recording to enrol and 2 trials."
        )
    ordered = sorted(recordings, key=lambda r: (r.speaker, r.path.parts, r.channel or 0, r.start or 0, r.id))
    sessions: dict[str, Sessions] = {}
    for recording in ordered:
        if not recording.speaker:
            raise ListError(f"{recording.id}: has no speaker. Trials need a corpus with speaker labels.")
        # Where sessions are unknown, stretches of one file are still one session.
        session = recording if same_session else (folded(recording.session or "") or recording.path)
        sessions.setdefault(recording.speaker, {}).setdefault(session, []).append(recording)

    random = np.random.default_rng(seed)
    speakers = _choose_speakers(sessions, test_speakers, random, same_session=same_session)
    divided = [_divide(sessions[speaker], enroll_recordings, random) for speaker in speakers]
    tests = [recording for _, own in divided for recording in own]
    owners = np.repeat(np.arange(len(speakers)), [len(own) for _, own in divided])
    sexes = {speaker: _sex(sessions[speaker].values()) for speaker in speakers}
    possible = any(sexes.values()) and len(set(sexes.values())) < len(sexes)
    if same_sex and not possible:
        raise ListError(
            "Same-sex trials need two test speakers of one sex. "
            "Give the corpus a `sex` column or a spk2gender file, or raise --test-speakers."
        )
    same_sex = possible and same_sex is not False
    groups = [sex if same_sex else None for sex in sexes.values()]
    model_index, test_index = _draw_trials(owners, groups, max_trials, random)
    labels = owners[test_index] == model_index
    trials = Trials(speakers, [r.id for r in tests], model_index, test_index, labels)
    # Selecting drops the models and tests that the cap left without a trial.
    protocol = Protocol(trials, [own for own, _ in divided], tests).select(np.ones_like(labels))
    return Split([r for r in ordered if r.speaker not in sexes], protocol, sexes if same_sex else None)


def _sex(sessions: Iterable[list[Recording]]) -> str | None:
    """None where a speaker's labels are missing or disagree."""
    labels = {recording.sex for session in sessions for recording in session} - {None}
    return labels.pop() if len(labels) == 1 else None


def _choose_speakers(
    sessions: dict[str, Sessions],
    count: int | None,
    random: np.random.Generator,
    *,
    same_session: bool,
) -> list[str]:
    testable = [speaker for speaker, own in sessions.items() if len(own) > 1]
    count = count or max(2, round(TEST_SHARE * len(testable)))
    if len(sessions) <= count:
        raise ListError(
            f"The corpus has {len(sessions)} speakers: testing {count} leaves none to train on. "
            f"Add speakers{', or lower --test-speakers' if count > 2 else ''}."
        )
    if len(testable) < count:
        unit = "recordings" if same_session else "sessions"
        other_way = "" if same_session else ", or allow --same-session trials, which flatter a system"
        raise ListError(
            f"{len(testable)} of the corpus's {len(sessions)} speakers have two or more {unit}, "
            f"and {count} are needed for testing. Add {unit}{other_way}."
        )
    return [testable[place] for place in np.sort(random.choice(len(testable), count, replace=False))]


def _divide(
    sessions: Sessions, most: int, random: np.random.Generator
) -> tuple[list[Recording], list[Recording]]:
    """One speaker's recordings to enrol on, and those to test."""
    keys = list(sessions)
    keys = [keys[place] for place in random.permutation(len(keys))]
    # A named session is enough to enrol on. Otherwise take several files, but leave half for the tests.
    taken = keys[:1]
    if not isinstance(keys[0], str):
        taken = [key for key in keys if not isinstance(key, str)][: min(most, len(keys) // 2)]
    pool = [recording for key in taken for recording in sessions[key]]
    enrolment = [pool[place] for place in np.sort(random.permutation(len(pool))[:most])]
    return enrolment, [recording for key, own in sessions.items() if key not in taken for recording in own]


def _draw_trials(owners: Ints, sexes: list[Any], cap: int, random: np.random.Generator) -> tuple[Ints, Ints]:
    """The model and test indices of all trials within a sex, or of a sample of `cap` that favours targets.

    `owners` (tests,) is each test's model, and `sexes` has one for each model. The non-target trials are
    numbered sex by sex, so that a sample can be drawn without listing them all.
    """
    groups = []
    for sex in dict.fromkeys(sexes):
        models = np.flatnonzero([each == sex for each in sexes])
        groups.append((models, np.flatnonzero(np.isin(owners, models))))
    bounds = np.cumsum([0, *((len(models) - 1) * len(tests) for models, tests in groups)])
    possible = bounds[-1]
    targets = random.permutation(len(owners))[: max(cap // 2, cap - possible)]
    drawn = random.choice(possible, min(possible, cap - len(targets)), replace=False)

    pairs = [owners[targets] * len(owners) + targets]
    for (models, tests), (start, end) in zip(groups, pairwise(bounds), strict=True):
        impostor, test = np.divmod(drawn[(start <= drawn) & (drawn < end)] - start, len(tests))
        impostor += models[impostor] >= owners[tests[test]]  # step over the test's own speaker
        pairs.append(models[impostor] * len(owners) + tests[test])
    return np.divmod(np.sort(np.concatenate(pairs)), len(owners))
