"""Settings of how scores become decisions."""

from typing import Annotated

from msgspec import Meta

from voxprint.recipe.base import Count, Positive, Seconds, Settings, Share, refuse

Deviations = Annotated[float, Meta(ge=-10, le=10)]  # of impostors' scores
Weight = Annotated[float, Meta(ge=0, le=100)]


class Calibration(Settings, frozen=True):
    false_accept_rate: Annotated[float, Meta(gt=0, lt=0.5)] = 0.01
    folds: Annotated[int, Meta(ge=2, le=20)] = 3
    max_speakers: Annotated[int, Meta(ge=8)] = 900
    enrolments: Annotated[int, Meta(ge=20, le=100_000)] = 900  # in all folds together
    # Added to each band's threshold, for speech and shared sounds unlike any in the corpus.
    narrow_margin: Deviations = 0.0
    wide_margin: Deviations = 0.0


class Enrolment(Settings, frozen=True):
    another_llr: float = -4.0  # under this, two recordings are clearly of different people
    update_llr: float = 0.0  # under this, added speech is clearly someone else's
    fingerprint: bool = True  # without one, a shared prompt or a replay is scored like any speech
    fingerprint_bytes: Annotated[int, Meta(ge=0)] = 3600  # in a compact voiceprint


class Talkers(Settings, frozen=True):
    """Noticing a second voice within a recording. It needs supervectors scored by cosine."""

    enabled: bool = False
    window_seconds: Annotated[float, Meta(ge=0.2, le=5)] = 0.55  # of speech
    most_windows: Annotated[int, Meta(ge=8, le=2000)] = 300  # longer speech gets longer windows
    smoothing: Share = 0.5  # the weight of each window beside a window
    # In an enrolment:
    group_seconds: Seconds = 15.0  # takes with less speech are judged together
    anchors: Count = 160  # cohort speakers; two windows are also alike if they resemble the same ones
    anchor_weight: Share = 0.05
    unlike: Share = 0.45  # two voices are at most this share as alike as each is to itself
    screen: Deviations = 1.0  # under `unlike` by so much, the two sides are scored against each other
    llr_weight: Share = 0.45  # that ratio counts against a second voice, at so many deviations a unit
    allowance: Deviations = 5.5  # over a split's size, as few windows in one take fall apart by chance
    doubt: Deviations = 0.7  # the evidence at which a small part is left out
    proof: Deviations = 1.5  # and at which a large part is refused
    dominant: Annotated[float, Meta(ge=0.5, le=1)] = 0.67  # the share of the speech that is enough to keep
    # In a test:
    agreement: Share = 0.37  # if most windows score under this share of the others, they alone are scored
    least_fall: Annotated[float, Meta(ge=0)] = 5.0  # of the ratio; one talker's worst part falls by less
    least_llr: float = 2.7  # the windows of a lower ratio are not looked at, unless it would be accepted
    sure_llr: float = 10.0  # nor are those of a short test with this ratio, which a minority cannot reach
    short_seconds: Seconds = 8.0


class LeastSpreads(Settings, frozen=True):
    """How much each quality measure varies even within one deployment."""

    repetition: Positive = 0.05
    noise: Positive = 0.25
    clipping: Positive = 0.037
    snr_db: Positive = 3.7
    dynamics: Positive = 0.25
    tonality: Positive = 0.025
    span: Positive = 0.25
    holes: Positive = 0.05


class Population(Settings, frozen=True):
    fewest: Annotated[int, Meta(ge=4)] = 7  # other speakers
    margin: Deviations = 0.38  # added to the normal deviate of the rate, since scores are not quite normal
    floor: Deviations = -1.0  # the lowest mean that impostors are expected to have
    test_share: Share = 0.2  # of that mean comes from this test's scores
    test_slack: Deviations = 1.2  # and it is never further than this under theirs
    pooled_count: Positive = 10.0  # the deviation among the population counts as so many of the test's scores
    prior_speakers: Positive = 6.0  # and the calibration's as so many speakers
    unknown_deviation: Positive = 1.3  # stands for it where voiceprints cannot be compared with each other
    outlier: Positive = 3.5  # deviations
    same_person: tuple[float, float] = (6.0, 9.0)  # bounds of the score that makes two voiceprints one person
    doubt_slack: Deviations = 0.5
    least_spreads: LeastSpreads = LeastSpreads()
    # A trial's distance from the population is that of its quality measures, plus these for each unit of:
    doubt_distance: Weight = 2.5  # doubt, over that of the test with the others
    spread_distance: Weight = 5.0  # the two sides' log cohort deviations, under the others'
    spread_per_length: Weight = 0.85  # how much that log deviation rises anyway with the length of speech
    novel: tuple[Positive, Positive] = (2.5, 7.0)  # over these distances the model's threshold takes over
    novel_words: tuple[Positive, Positive] = (1.5, 3.0)  # and over these in the repetition alone
    # For a network that no corpus has calibrated:
    network_share: Share = 0.55  # of the score, on free speech
    phrase_network_share: Share = 0.35  # and on a repeated phrase, where the GMM systems are at their best
    phrase: tuple[Share, Share] = (0.15, 0.24)  # an enrolment's repetition, from free speech to a phrase
    network_correlation: Share = 0.6  # of its impostor scores with the other systems'
    network_margin: Deviations = 0.5
    cosine_deviation: Positive = 0.12  # the prior for its impostor scores

    def __post_init__(self) -> None:
        for name in ("novel", "novel_words", "phrase"):
            low, high = getattr(self, name)
            refuse(low >= high, f"population.{name} is a number and then a greater one")


class Session(Settings, frozen=True):
    first_seconds: Seconds = 1.5  # of speech, at the first look
    growth: Annotated[float, Meta(ge=1.1, le=10)] = 1.5  # of the speech, from one look to the next
    last_seconds: Seconds = 20.0  # of speech, at the last look
    most_seconds: Seconds = 60.0  # of audio
    chances: Count = 3  # looks are alike, so together they give a stranger only about so many chances
    hopeless_llr: float = -5.0

    def __post_init__(self) -> None:
        refuse(
            not self.first_seconds <= self.last_seconds <= self.most_seconds,
            "a session needs first_seconds <= last_seconds <= most_seconds",
        )
