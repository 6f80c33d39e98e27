"""One test against named voiceprints: identification, and watch lists."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, TypeAlias

from voxprint.errors import ModelMismatchError, NoSpeechError, ReplayError, VoiceprintError
from voxprint.model.decisions import Candidate, Decision, Identification
from voxprint.model.judge import Judge
from voxprint.model.scoring import Gallery, Scorer, Test, alike
from voxprint.model.voiceprint import Voiceprint

Entry: TypeAlias = tuple[str, Voiceprint | bytes]
Named: TypeAlias = Mapping[str, Voiceprint | bytes] | Iterable[Entry]

BLOCK = 64  # voiceprints unpacked at once, few enough to stay in cache
FEWEST_RANKED = 5  # however few candidates are asked for, since a verdict may unseat the first
MOST_WATCHED = 3  # candidates from a watch list that get a verdict


class Found(NamedTuple):
    llr: float
    name: str
    voiceprint: Voiceprint


class Ranking(NamedTuple):
    best: list[Found]
    searched: int
    skipped: tuple[str, ...]  # the names of damaged voiceprints


def entries_of(voiceprints: Named) -> Iterator[Entry]:
    return iter(voiceprints.items() if isinstance(voiceprints, Mapping) else voiceprints)


def _best(found: Iterable[Found], count: int) -> list[Found]:
    return heapq.nlargest(count, found, key=lambda each: (each.llr, each.name))


def _open(scorer: Scorer, name: str, voiceprint: Voiceprint | bytes) -> Voiceprint | None:
    """None if it is damaged. One of another model is the caller's mistake, and stops the search."""
    if not isinstance(voiceprint, Voiceprint | bytes | bytearray | memoryview):
        raise VoiceprintError(
            f"{name!r}: a Voiceprint or its bytes is needed, not {type(voiceprint).__name__}."
        )
    try:
        voiceprint = voiceprint if isinstance(voiceprint, Voiceprint) else Voiceprint.from_bytes(voiceprint)
        scorer.check(voiceprint)
        _ = voiceprint.references
    except ModelMismatchError as error:
        raise ModelMismatchError(f"{name!r}: {error}") from error
    except VoiceprintError:
        return None
    return voiceprint


def _rank(judge: Judge, voiceprints: Named, test: Test, top: int) -> Ranking:
    """The voiceprints are read once, and a few at a time."""
    entries = entries_of(voiceprints)
    best: list[Found] = []
    skipped: list[str] = []
    searched, refusal = 0, None
    while block := list(islice(entries, BLOCK)):
        if any(isinstance(entry, (Voiceprint, bytes, str)) for entry in block):
            raise VoiceprintError("Voiceprints to search need names. Give {name: voiceprint}, or such pairs.")
        names, opened = [], []
        for name, given in block:
            if (voiceprint := _open(judge.scorer, name, given)) is None:
                skipped.append(name)
            else:
                names.append(name)
                opened.append(voiceprint)
        searched += len(opened)
        for rows in alike(opened):
            try:
                llrs, _ = judge.assess(Gallery([opened[row] for row in rows], judge.scorer.bands), test)
            except NoSpeechError as error:  # in these voiceprints' band; others may have a wider one
                refusal = error
                continue
            best += [Found(llr, names[n], opened[n]) for llr, n in zip(llrs.tolist(), rows, strict=True)]
        best = _best(best, top)
    if refusal and not best:
        raise refusal
    return Ranking(best, searched, tuple(skipped))


def _confirm(judge: Judge, best: Sequence[Found], test: Test, chances: int) -> tuple[list[Found], Decision]:
    """Rank again until the first has had a verdict, since a shared sound may be all that put it there."""
    ranked = list(best)
    verdicts: dict[str, Decision] = {}
    while (first := ranked[0]).name not in verdicts:
        verdict = judge.decide(first.voiceprint, judge.unheard(first.voiceprint, test), chances)
        verdicts[first.name] = verdict
        ranked = _best([first._replace(llr=verdict.llr), *ranked[1:]], len(ranked))
    return ranked, verdicts[first.name]


def identify(
    judge: Judge, voiceprints: Named, test: Test, *, top: int, among: int, watch: Named | None
) -> Identification:
    ranking = _rank(judge, voiceprints, test, max(top, FEWEST_RANKED))
    enrolled = max(ranking.searched, among)
    best, verdict = (
        _confirm(judge, ranking.best, test, enrolled) if ranking.best else ([], judge.nobody(test))
    )
    verdict = conclude(judge, verdict, test, watch)
    return Identification(
        speaker=best[0].name if verdict else None,
        candidates=tuple(Candidate(each.name, each.llr) for each in best[:top]),
        threshold=verdict.threshold,
        speech_seconds=verdict.speech_seconds,
        enrolled=enrolled,
        threshold_source=verdict.threshold_source,
        false_accept_rate=verdict.false_accept_rate,
        watched=verdict.watched,
        skipped=ranking.skipped,
        fingerprint=verdict.fingerprint,
    )


def watched(judge: Judge, listed: Named, test: Test) -> tuple[Candidate, ...]:
    """Those of a watch list whose voice the test has. A replay is no excuse, so `heard` is not cut."""
    ranking = _rank(judge, listed, test, MOST_WATCHED)
    hits = []
    for _, name, voiceprint in ranking.best:
        try:
            verdict = judge.decide(voiceprint, test.without(voiceprint.references), ranking.searched)
        except ReplayError:  # the very recording that listed the voice
            verdict = judge.decide(voiceprint, test, ranking.searched)
        except NoSpeechError:
            continue
        if verdict:
            hits.append(Candidate(name, verdict.llr))
    return tuple(hits)


def conclude(judge: Judge, decision: Decision, test: Test, listed: Named | None) -> Decision:
    """Add what does not depend on the claim: the watch list's hits, and the test's fingerprint."""
    hits = () if listed is None else watched(judge, listed, test)
    return replace(decision, watched=hits, fingerprint=test.utterance.fingerprint.to_bytes())
