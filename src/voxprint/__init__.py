"""Speaker verification with tiny voiceprints, on one CPU core."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from voxprint.errors import (
    AudioError,
    ChannelError,
    InstallationError,
    LimitError,
    ListError,
    MixedSpeakersError,
    ModelError,
    ModelMismatchError,
    NoSpeechError,
    RecipeError,
    ReplayError,
    TrainingError,
    UnusableAudioError,
    UpdateError,
    VoiceprintError,
    VoxprintError,
)

if TYPE_CHECKING:
    from voxprint.audio import Audio
    from voxprint.corpus import Recording, read_corpus, read_protocol
    from voxprint.embeddings import Embeddings, embed, extract_features, read_embeddings, score_embeddings
    from voxprint.evaluation.batch import score
    from voxprint.evaluation.fusion import fuse
    from voxprint.evaluation.results import evaluate
    from voxprint.model import Decision, Identification, Model, Population, Session, Voiceprint, load
    from voxprint.store import Store
    from voxprint.training.adaptation import adapt
    from voxprint.training.pipeline import train
    from voxprint.training.tuning import calibrate

# Imported on first use, so that a program pays only for the parts that it needs.
_HOMES = {
    "audio": ("Audio",),
    "model": ("Decision", "Identification", "Model", "Population", "Session", "Voiceprint", "load"),
    "corpus": ("Recording", "read_corpus", "read_protocol"),
    "training.pipeline": ("train",),
    "training.adaptation": ("adapt",),
    "training.tuning": ("calibrate",),
    "embeddings": ("Embeddings", "embed", "extract_features", "read_embeddings", "score_embeddings"),
    "evaluation.batch": ("score",),
    "evaluation.fusion": ("fuse",),
    "evaluation.results": ("evaluate",),
    "store": ("Store",),
}
_NEED_TRAIN = (
    "calibrate",
    "evaluate",
    "fuse",
    "read_corpus",
    "read_protocol",
    "score",
    "train",
    *_HOMES["embeddings"],
)

__all__ = [
    "Audio",
    "AudioError",
    "ChannelError",
    "Decision",
    "Embeddings",
    "Identification",
    "InstallationError",
    "LimitError",
    "ListError",
    "MixedSpeakersError",
    "Model",
    "ModelError",
    "ModelMismatchError",
    "NoSpeechError",
    "Population",
    "RecipeError",
    "Recording",
    "ReplayError",
    "Session",
    "Store",
    "TrainingError",
    "UnusableAudioError",
    "UpdateError",
    "Voiceprint",
    "VoiceprintError",
    "VoxprintError",
    "adapt",
    "calibrate",
    "embed",
    "evaluate",
    "extract_features",
    "fuse",
    "load",
    "read_corpus",
    "read_embeddings",
    "read_protocol",
    "score",
    "score_embeddings",
    "train",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("voxprint")
    if name in _NEED_TRAIN:
        from voxprint.extras import require

        try:
            require("train", f"voxprint.{name}")
        except InstallationError as error:
            return _unavailable(error)
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"voxprint.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'voxprint' has no attribute {name!r}")


def _unavailable(error: InstallationError) -> Any:
    """The error waits for the call, so that help() and `import *` work without the extra."""

    def refuse(*_: object, **__: object) -> None:
        raise error

    return refuse


def __dir__() -> list[str]:
    return __all__
