"""From one speaker's recordings to a voiceprint, with the checks on them."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from voxprint.errors import MixedSpeakersError
from voxprint.features.listener import Speech
from voxprint.model.voiceprint import Voiceprint
from voxprint.scoring.band import Band
from voxprint.scoring.calibration import Calibration

CLIPPED_SHARE = 0.002
NOISY_CONTRAST_DB = 20.0
CLEARLY_ANOTHER = -6.0  # a log-likelihood ratio
MOST_COMPARED = 8


class Heard(Struct, frozen=True):
    """One enrolment recording."""

    name: str
    clipped: float
    speech: dict[str, Speech]  # by band; the narrowest comes first

    @property
    def first(self) -> Speech:
        return next(iter(self.speech.values()))


def make_voiceprint(recordings: Sequence[Heard], bands: Mapping[str, Band], identity: str) -> Voiceprint:
    # A recording given twice is no more speech, and would pass for a repeated phrase.
    recordings = list({recording.first.frames[0].tobytes(): recording for recording in recordings}.values())
    seconds = sum(recording.first.seconds for recording in recordings)
    prints = {}
    for name, band in bands.items():
        having = [recording for recording in recordings if name in recording.speech]
        # A sliver of wide-band speech would make a worse voiceprint than all of the narrow.
        if sum(recording.first.seconds for recording in having) >= seconds / 2:
            speeches = [recording.speech[name] for recording in having]
            prints[name] = band.enroll([s.frames for s in speeches], [s.damage for s in speeches])
    flags = {
        "clipping": any(recording.clipped > CLIPPED_SHARE for recording in recordings),
        "noise": any(recording.first.contrast_db < NOISY_CONTRAST_DB for recording in recordings),
    }
    return Voiceprint(identity, round(seconds, 2), tuple(flag for flag in flags if flags[flag]), prints)


def check_one_speaker(
    recordings: Sequence[Heard], bands: Mapping[str, Band], calibrations: Mapping[str, Calibration]
) -> None:
    """Refuse recordings that fall into groups, each clearly unlike all the others."""
    if len(recordings) < 2:
        return
    name = max(set.intersection(*(set(recording.speech) for recording in recordings)))
    band, utterances = bands[name], [recording.speech[name].frames for recording in recordings]
    probes = [band.probe(frames) for frames in utterances]
    # Grow one group from the longest recording. Usually all join at once, for the price of one template.
    waiting = [int(np.argmax([len(frames[0]) for frames in utterances]))]
    first, outside = waiting[0], set(range(len(recordings))) - set(waiting)
    for _ in range(MOST_COMPARED):
        stack = band.stack([band.enroll([utterances[waiting.pop(0)]])])
        joined = [
            i for i in outside if calibrations[name].llr(band.evidence(stack, probes[i]))[0] > CLEARLY_ANOTHER
        ]
        waiting += joined
        outside -= set(joined)
        if not outside or not waiting:
            break
    if outside:
        one, other = (
            f"{recordings[index].name} (recording {index + 1})" for index in sorted((first, min(outside)))
        )
        raise MixedSpeakersError(
            f"{one} and {other} are clearly of different people. Enrol one person's recordings at a time."
        )
