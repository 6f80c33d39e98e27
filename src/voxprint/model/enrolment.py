"""From one speaker's recordings to a voiceprint. The library, lists and experiments all enrol here."""

from collections.abc import Iterable, Sequence

import numpy as np

from voxprint.errors import MixedSpeakersError, UpdateError
from voxprint.features.fingerprint import Fingerprint
from voxprint.features.utterance import Utterance
from voxprint.model.judge import Judge
from voxprint.model.scoring import Scorer, Test
from voxprint.model.takes import Take, Takes, common_band
from voxprint.model.voiceprint import WARNINGS, History, Voiceprint, damaged

CLIPPED_SHARE = 0.002
NOISY_SNR_DB = 20.0
SHORT_SECONDS = 4.0
MOST_COMPARED = 8


def _check_one_speaker(scorer: Scorer, takes: Sequence[Take]) -> None:
    """Refuse recordings that fall into groups, each clearly unlike all the others."""
    if len(takes) < 2:
        return
    name = common_band(takes)
    band, calibration = scorer.bands[name], scorer.calibrations[name]
    probes = [band.probe(take.bands[name]) for take in takes]
    # Grow one group from the longest recording. Usually all join at once, for the price of one template.
    waiting = [int(np.argmax([take.bands[name].seconds for take in takes]))]
    first, outside = waiting[0], set(range(len(takes))) - set(waiting)
    for _ in range(MOST_COMPARED):
        member, _totals = band.enroll(
            [takes[waiting.pop(0)].bands[name]], repetition=calibration.reads_repetition
        )
        stack = band.stack([member])
        llrs = {i: calibration.llr(band.compare(stack, probes[i], calibration.fusion))[0] for i in outside}
        joined = [index for index in outside if llrs[index] > scorer.recipe.enrolment.another_llr]
        waiting += joined
        outside -= set(joined)
        if not outside or not waiting:
            break
    if outside:
        one, other = (
            f"{takes[i].utterance.name} (recording {takes[i].number})" for i in sorted((first, min(outside)))
        )
        raise MixedSpeakersError(
            f"{one} and {other} are clearly of different people. Enrol one person's recordings at a time."
        )


def _check_same_speaker(scorer: Scorer, takes: Sequence[Take], earlier: Voiceprint) -> None:
    for take in takes:
        decision = Judge(scorer).decide(earlier, Test(scorer, take.utterance))
        if decision.llr < scorer.recipe.enrolment.update_llr:
            raise MixedSpeakersError(
                f"{take.utterance.name} is clearly not the enrolled speaker, so nothing was added. "
                "If it is, enrol again in place of the old voiceprint."
            )


def _can_update(scorer: Scorer) -> bool:
    """An SVM needs each recording. So does format 1, whose LLR leans on the exact repetition."""
    return all(
        band.updatable and "repetition" not in scorer.calibrations[name].terms
        for name, band in scorer.bands.items()
    )


def _history(scorer: Scorer, voiceprint: Voiceprint) -> History:
    if not _can_update(scorer):
        raise UpdateError(
            f"Model {scorer.identity[:12]} cannot add speech to a voiceprint, as it has an SVM or is from "
            "voxprint 0.1.0. Enrol again on all the recordings."
        )
    if voiceprint.history is None or not voiceprint.updatable:
        raise UpdateError(
            "The voiceprint is compact, and lacks the statistics that speech is added to. "
            "Use the whole one, or enrol again on all the recordings."
        )
    for name, totals in voiceprint.history.totals.items():
        if name not in scorer.bands or len(totals.statistics) != len(scorer.bands[name].systems):
            raise damaged()
    return voiceprint.history


def _flags(takes: Sequence[Take], earlier: Voiceprint | None, seconds: float) -> tuple[str, ...]:
    """The keys of its warnings. More speech can end `short`, but does not mend an earlier recording."""
    qualities, before = [take.narrowest.quality for take in takes], earlier.flags if earlier else ()
    raised = {
        "short": seconds < SHORT_SECONDS,
        "clipping": "clipping" in before or any(each.clipping**2 > CLIPPED_SHARE for each in qualities),
        "noise": "noise" in before or any(each.snr_db < NOISY_SNR_DB for each in qualities),
    }
    return tuple(flag for flag in WARNINGS if raised[flag])


def enroll(
    scorer: Scorer,
    utterances: Iterable[Utterance],
    *,
    earlier: Voiceprint | None = None,
    others: Sequence[Fingerprint] = (),
    check_speaker: bool = True,
    updatable: bool = True,
) -> Voiceprint:
    """With `earlier`, its speech is enrolled too. Lists trust their labels, and do not `check_speaker`."""
    totals = dict(_history(scorer, earlier).totals) if earlier else {}
    found = Takes(scorer, utterances, earlier.references if earlier else (), others)
    takes, bands = found.usable, dict(earlier.bands) if earlier else {}
    if earlier:
        _check_same_speaker(scorer, takes, earlier)
    elif check_speaker:
        _check_one_speaker(scorer, takes)
    for name, band in scorer.bands.items():
        if having := [take.bands[name] for take in takes if name in take.bands]:
            repetition = scorer.calibrations[name].reads_repetition
            bands[name], totals[name] = band.enroll(having, totals.get(name), repetition=repetition)
    seconds = sum(take.narrowest.seconds for take in takes) + (earlier.speech_seconds if earlier else 0)
    # A sliver of wide-band speech would make a worse voiceprint than all of the narrow.
    bands = {
        name: bands[name]
        for name in scorer.bands
        if (name in bands and totals[name].seconds >= 0.5 * seconds) or name == min(totals)
    }

    # The fingerprint has the cut stretches too, so that a test loses the same prompt.
    fingerprint = Fingerprint.join([*(earlier.references if earlier else ()), *found.fingerprints])
    room, whole = scorer.recipe.enrolment.fingerprint_bytes, fingerprint.to_bytes()
    compact = fingerprint.to_bytes(room) if room else b""
    return Voiceprint(
        scorer.identity,
        round(seconds, 2),
        _flags(takes, earlier, seconds),
        bands,
        compact,
        History(totals if updatable and _can_update(scorer) else {}, b"" if whole == compact else whole),
        tuple(found.notes),
    )
