"""The keys of an experiment file."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Names = Annotated[tuple[str, ...], Meta(min_length=1)]
Seconds = Annotated[float, Meta(ge=1, le=3600)]
Keys = dict[str, Any]  # recipe keys, with a value or a list of values for each
ErrorRate = Literal["eer", "min_dcf"]
Cost = Literal[
    "enrol_ms", "test_ms", "enrol_audio_ms", "test_audio_ms", "support_bytes", "model_bytes", "stored_bytes"
]


class Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Lists(Section, frozen=True, kw_only=True):
    """A protocol, and the corpus to train on for it."""

    train: str
    trials: str
    enroll: str | None = None
    corpus: str | None = None
    channel: Annotated[int, Meta(ge=0)] | None = None
    format: str | None = None


class Splitting(Section, frozen=True, kw_only=True):
    """A protocol to make from the corpus that the command is given."""

    calls: bool = False  # each session goes over a simulated call of its own
    enroll_takes: Annotated[int, Meta(ge=1, le=20)] = 1
    enroll_seconds: Seconds = 30.0  # of each take
    test_seconds: Seconds = 5.0
    train_seconds: Seconds = 60.0  # of each session
    test_speakers: Annotated[int, Meta(ge=2)] | None = None
    max_trials: Annotated[int, Meta(ge=2)] = 50_000
    seed: Annotated[int, Meta(ge=0)] = 0


class SystemEntry(Section, frozen=True, kw_only=True):
    recipe: str | None = None
    base: str | None = None  # an earlier system, with the settings that its tuning chose
    set: Keys = {}
    grid: Keys | str = {}  # every point is reported
    tune: Keys | str = {}  # each speaker gets the point with the lowest EER on other speakers
    background: Names | None = None  # patterns of the training speakers that serve as impostors
    protocols: Names | None = None

    def __post_init__(self) -> None:
        if (self.recipe is None) == (self.base is None):
            raise ValueError("give either a recipe or, as base, an earlier system")


class Output(Section, frozen=True, kw_only=True, tag_field="kind"):
    title: str = ""
    systems: Names | None = None
    protocols: Names | None = None

    @property
    def named_models(self) -> tuple[str, ...]:
        return ()


class Errors(Output, frozen=True, kw_only=True, tag="errors"):
    baseline: str | None = None


class Costs(Output, frozen=True, kw_only=True, tag="costs"):
    pass


class Det(Output, frozen=True, kw_only=True, tag="det"):
    pass


class Tradeoff(Output, frozen=True, kw_only=True, tag="tradeoff"):
    pass


class Sweep(Output, frozen=True, kw_only=True, tag="sweep"):
    x: str
    metric: ErrorRate = "eer"


class Margins(Output, frozen=True, kw_only=True, tag="margins"):
    model: str | None = None

    @property
    def named_models(self) -> tuple[str, ...]:
        return () if self.model is None else (self.model,)


class Vectors(Output, frozen=True, kw_only=True, tag="vectors"):
    models: Annotated[tuple[str, ...], Meta(min_length=1, max_length=8)] | None = None

    @property
    def named_models(self) -> tuple[str, ...]:
        return self.models or ()


AnyOutput = Errors | Costs | Det | Tradeoff | Sweep | Margins | Vectors


class Claim(Section, frozen=True, kw_only=True):
    """That a system's `metric` is under the baseline's, by the share `lower` if that is given."""

    text: str
    system: str
    baseline: str
    metric: ErrorRate | Cost = "eer"
    lower: Annotated[float, Meta(gt=0, lt=1)] | None = None
    protocols: Names | None = None


class Experiment(Section, frozen=True, kw_only=True):
    systems: Annotated[dict[str, SystemEntry], Meta(min_length=1)]
    protocols: dict[str, Lists] = {}
    splits: dict[str, Splitting] = {}  # what stands in for the protocols when a corpus is given
    title: str = ""
    preset: str = "voxceleb"
    resamples: int | None = None
    folds: Annotated[int, Meta(ge=1, le=100)] = 5
    calibrated: bool = False
    pictures: Literal["png", "svg"] = "png"
    set: Keys = {}
    grids: dict[str, Keys] = {}
    outputs: dict[str, AnyOutput] = {}
    claims: tuple[Claim, ...] = ()
