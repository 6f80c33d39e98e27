"""From a test to a verdict. Verification, identification, watch lists and sessions all decide here."""

from collections.abc import Sequence

import numpy as np

from voxprint.arrays import Floats, Ints
from voxprint.calibration.thresholds import check_rate, trial_threshold
from voxprint.errors import NoSpeechError
from voxprint.features.fingerprint import Fingerprint
from voxprint.model.decisions import Decision, Source
from voxprint.model.population import BandPopulation, Population
from voxprint.model.scoring import Gallery, Scorer, Test
from voxprint.model.voiceprint import Voiceprint

NOBODY_LLR = -1e9  # finite, so that JSON can hold it


class Judge:
    """`heard` has the fingerprints of other recordings that must not be scored again."""

    def __init__(
        self,
        scorer: Scorer,
        population: Population | None = None,
        rate: float | None = None,
        heard: Sequence[Fingerprint] = (),
    ) -> None:
        check_rate(rate)
        self.scorer, self._population, self._rate, self._heard = scorer, population, rate, heard

    def _others(self, band: str) -> BandPopulation | None:
        return None if self._population is None else self._population.of_band(band)

    def assess(self, gallery: Gallery, test: Test, rows: Ints | None = None) -> tuple[Floats, Floats]:
        """The LLRs of a gallery's speakers, or of those in `rows`, and each trial's doubt."""
        band = test.band(gallery.offered)
        calibration, others = self.scorer.calibrations[band], self._others(band)
        systems = others.systems if others else calibration.fusion
        trial = self.scorer.bands[band].compare(gallery.stack(band), test.probe(band), systems, rows)
        scores, doubts = (others or calibration).assess(trial)
        return calibration.to_llr(scores), doubts

    def _least_checked(self, threshold: float) -> float:
        """The lowest LLR whose test is searched for a second voice. Any that would be accepted is."""
        return min(self.scorer.recipe.talkers.least_llr, threshold)

    def _agreed(self, gallery: Gallery, test: Test, row: int, llr: float) -> float:
        """`llr`, or that of most of the speech if that is far lower: no second voice may carry it."""
        if (majority := test.majority(gallery, row, llr)) is None:
            return llr
        try:
            [rest], _ = self.assess(gallery, majority, np.array([row]))
        except NoSpeechError:  # most of it is a noise, not another voice
            return llr
        return float(rest) if llr - rest >= self.scorer.recipe.talkers.least_fall else llr

    def llrs(self, gallery: Gallery, test: Test, rows: Ints | None = None) -> Floats:
        """A test against a gallery's speakers, or those in `rows`."""
        llrs, _ = self.assess(gallery, test, rows)
        threshold = self.scorer.calibrations[test.band(gallery.offered)].threshold
        for place in np.flatnonzero(llrs >= self._least_checked(threshold)).tolist():
            row = place if rows is None else int(rows[place])
            llrs[place] = self._agreed(gallery, test, row, llrs[place])
        return llrs

    def unheard(self, voiceprint: Voiceprint, test: Test) -> Test:
        return test.without([*voiceprint.references, *self._heard])

    def decide(self, voiceprint: Voiceprint, test: Test, chances: int = 1) -> Decision:
        """A verdict on the `unheard` part of a test, for a stranger who gets so many `chances`."""
        gallery = self.scorer.gallery(voiceprint)
        band = test.band(gallery.offered)
        calibration, others = self.scorer.calibrations[band], self._others(band)
        llrs, doubts = self.assess(gallery, test)
        doubt, rate = float(doubts[0]), self._rate or calibration.false_accept_rate
        if others:
            impostors = others.impostors(voiceprint.bands[band], gallery.stack(band), test.probe(band), doubt)
            if not impostors:  # too few of them are other people, so they weigh no network either
                return Judge(self.scorer, None, self._rate).decide(voiceprint, test, chances)
        else:  # nothing vouches for a laxer rate than the model's own
            impostors, rate = None, min(rate, calibration.false_accept_rate)
        threshold = trial_threshold(
            calibration, rate / chances, doubt, impostors, others.margin if others else 0
        )
        llr = float(llrs[0])
        if llr >= self._least_checked(threshold):
            llr = self._agreed(gallery, test, 0, llr)
        source: Source = "population" if impostors else "model"
        return Decision(llr >= threshold, llr, threshold, test.speech_seconds(band), band, source, rate)

    def nobody(self, test: Test) -> Decision:
        """The verdict when there is no voiceprint to compare the test with."""
        band = test.band(list(self.scorer.bands))
        rate = self._rate or self.scorer.calibrations[band].false_accept_rate
        threshold = self.scorer.strictest_threshold
        return Decision(False, NOBODY_LLR, threshold, test.speech_seconds(band), band, "model", rate)
