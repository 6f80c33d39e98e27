"""What every call on audio works with: a tenant, the store's limits, populations and watch lists."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from msgspec import Struct

from voxprint.audio import AudioSource, Sound, read_audio
from voxprint.errors import EmptyAudioError, LimitError, NoSpeechError, ReplayError
from voxprint.model import Candidate, Model, Population, Test, Voiceprint
from voxprint.store.audit import Action
from voxprint.store.backends.engines import Turn
from voxprint.store.errors import LockedError
from voxprint.store.galleries import Galleries
from voxprint.store.groups import watch_lists_of
from voxprint.store.lockout import Lockout
from voxprint.store.tenant import Access, Tenant
from voxprint.store.voiceprints import speaker_ids


class Scoring(Struct, frozen=True):
    """One model, with what a tenant's decisions by it depend on."""

    model: Model
    others: Population | None
    false_accept_rate: float | None
    listed: dict[str, Voiceprint]  # on the watch lists, and made by this model

    @property
    def options(self) -> dict[str, Any]:
        return {"others": self.others, "false_accept_rate": self.false_accept_rate}


class Context(Struct, frozen=True):
    tenant: Tenant
    galleries: Galleries
    lockout: Lockout
    max_seconds: float
    false_accept_rate: float | None  # in place of the tenant's setting

    def scorings(
        self, access: Access, identities: Iterable[str | None], watch: str | None, rate: float | None
    ) -> list[Scoring]:
        """One for each of these models, and then for each other model that has a voice on the watch lists."""
        listed = self.galleries.watched(access, watch_lists_of(access, watch))
        rates = (rate, self.false_accept_rate, access.settings.false_accept_rates.get(access.tenant))
        rate = next((each for each in rates if each is not None), None)
        models = {model.identity: model for model in map(access.model, [*identities, *listed])}
        return [
            Scoring(model, self.galleries.population(access, model), rate, listed.get(identity, {}))
            for identity, model in models.items()
        ]

    def read(self, audio: AudioSource, rate: int, channel: int | None, format: str | None) -> Sound:
        return read_audio(audio, rate=rate, channel=channel, format=format, max_seconds=self.max_seconds)

    def read_takes(
        self, sources: Iterable[AudioSource], rate: int, channel: int | None, format: str | None
    ) -> list[Sound]:
        """The limit on audio is for all of them together."""
        sounds: list[Sound] = []
        left = self.max_seconds
        for source in sources:
            try:
                sound = read_audio(source, rate=rate, channel=channel, format=format, max_seconds=left)
            except EmptyAudioError:  # enrolment leaves it out, and says so
                name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "audio")
                sound = Sound(np.empty(0, np.float32), rate, str(name))
            except LimitError as error:
                if sounds:
                    limit = f"{self.max_seconds / 60:g} minutes"
                    raise LimitError(f"The recordings last more than {limit} together. Use fewer.") from error
                raise
            sounds.append(sound)
            left = max(left - len(sound.samples) / sound.rate, 0)
        return sounds

    @contextmanager
    def watching_refusals(
        self, scorings: Sequence[Scoring], audio: Callable[[], AudioSource | Test], actor: str | None
    ) -> Iterator[None]:
        """A call that is refused for a lock or as a replay is still checked against the watch lists."""
        try:
            yield
        except (LockedError, ReplayError) as refusal:
            if any(scoring.listed for scoring in scorings) and (hits := find_listed(scorings, audio())):
                with self.tenant.write(Turn.SHARED) as access:
                    refusal.watched = tuple(record_listed(access, hits, actor).values())
            raise


def find_listed(scorings: Sequence[Scoring], audio: AudioSource | Test) -> list[Candidate]:
    """The speakers on the watch lists whose voice `audio` has."""
    hits: list[Candidate] = []
    for scoring in scorings:
        if scoring.listed:
            with suppress(NoSpeechError):
                hits += scoring.model.watch(scoring.listed, audio, **scoring.options)
    return hits


def record_listed(access: Access, hits: Sequence[Candidate], actor: str | None) -> dict[int, Candidate]:
    """Write an event for each hit, and return them by speaker id, without any removed in the meantime."""
    if not hits:
        return {}
    ids = speaker_ids(access, [hit.name for hit in hits])
    kept = {ids[hit.name]: hit for hit in hits if hit.name in ids}
    Action("watch", actor).record_each(access, [(name, "matched", llr) for name, llr in kept.values()])
    return kept
