"""Any source of audio -> Sound, in one pass over its blocks."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain

import numpy as np

from voxprint.audio.channels import ChannelChooser
from voxprint.audio.decoders.track import Block, to_float
from voxprint.audio.excerpt import Excerpt
from voxprint.audio.levels import Levels
from voxprint.audio.limits import MAX_SECONDS
from voxprint.audio.resampling import Resampler
from voxprint.audio.sound import Audio, AudioSource, Sound
from voxprint.errors import ChannelError


def read_audio(
    source: AudioSource,
    *,
    rate: int,
    channel: int | None = None,
    format: str | None = None,
    start: float | None = None,
    end: float | None = None,
    check_end: bool = True,
    max_seconds: float = MAX_SECONDS,
    max_samples: int | None = None,
    name: str | None = None,
) -> Sound:
    """Decode `source` to mono, at `rate` or at its own rate if that is lower.

    `channel` counts from 0; without it, channels that hold different sounds raise ChannelError.
    `format` names a headerless coding. `start` and `end`, in seconds, choose a part, and with `check_end`
    an end far past the recording's is refused. `max_seconds` limits that part, and `max_samples` the work
    of decoding it: the samples of every channel, at the source's rate. `name` stands for it in messages.
    """
    whole = start is None and end is None
    if isinstance(source, Sound) and whole and source.rate <= rate and source.seconds <= max_seconds:
        return replace(source, name=name) if name and name != source.name else source
    with Excerpt(
        source,
        name=name,
        format=format,
        start=start,
        end=end,
        check_end=check_end,
        max_seconds=max_seconds,
        max_samples=max_samples,
    ) as excerpt:
        if isinstance(source, Sound):
            part = _to_sound(excerpt, rate, 0)
            return replace(source, samples=part.samples, rate=part.rate, name=part.name)
        channels = excerpt.track.channels
        if channel is None and channels == 1:
            return _to_sound(excerpt, rate, 0)
        if channel is None:
            with _suggesting_a_join(source):
                return _any_channel(excerpt, rate)
        if not isinstance(channel, int | np.integer) or not 0 <= channel < channels:
            choice = "only channel 0" if channels == 1 else f"channels 0 to {channels - 1}"
            raise ChannelError(f"{excerpt.name}: has no channel {channel!r:.40}. It has {choice}.")
        return _to_sound(excerpt, rate, int(channel))


def read_frames(source: AudioSource, *, format: str | None = None, max_seconds: float = MAX_SECONDS) -> Audio:
    """Decode every channel at the source's own rate; the samples are (frames, channels) float32."""
    with Excerpt(source, format=format, max_seconds=max_seconds) as excerpt:
        return Audio(np.concatenate([to_float(block) for block in excerpt]), excerpt.track.rate)


@contextmanager
def _suggesting_a_join(source: AudioSource) -> Iterator[None]:
    """A short list of equal arrays is read as channels, and may have been meant as blocks."""
    try:
        yield
    except ChannelError as error:
        if isinstance(source, Audio) and isinstance(source.samples, list | tuple):
            raise ChannelError(f"{error} If they are blocks, join them with numpy.concatenate.") from None
        raise


def _to_sound(excerpt: Excerpt, rate: int, channel: int, blocks: Iterable[Block] | None = None) -> Sound:
    track = excerpt.track
    rate = min(rate, track.rate)
    levels, resampler = Levels(excerpt.name), Resampler(track.rate, rate)
    for block in blocks or excerpt:
        mono = np.ascontiguousarray(to_float(block[:, channel]))
        levels.add(mono)
        resampler.add(mono)
    samples = resampler.finish()
    if (gain := levels.gain) != 1:
        if np.may_share_memory(samples, mono):  # it may be the caller's array
            samples = samples.copy()
        samples *= np.float32(gain)
    return Sound(samples, rate, excerpt.name, levels.clipped, track.rate, track.channels, track.coding)


class _ChannelsDifferError(Exception):
    """Channels that began as copies of each other do not stay so."""


def _are_copies(block: Block) -> bool:
    return all(np.array_equal(block[:, 0], other) for other in block.T[1:])


def _while_copies(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if not _are_copies(block):
            raise _ChannelsDifferError
        yield block


def _any_channel(excerpt: Excerpt, rate: int) -> Sound:
    """Mono that was saved as stereo needs no comparison, which would take longer than decoding it."""
    blocks = iter(excerpt)
    opening = next(blocks)
    if not _are_copies(opening):
        return _clearest_channel(excerpt, rate, chain([opening], blocks))
    with suppress(_ChannelsDifferError):
        return _to_sound(excerpt, rate, 0, chain([opening], _while_copies(blocks)))
    return _clearest_channel(excerpt, rate, excerpt)


def _clearest_channel(excerpt: Excerpt, rate: int, blocks: Iterable[Block]) -> Sound:
    """Keep the channel that begins best, and decode again in the rare case that another proves better."""
    chooser = ChannelChooser(excerpt.name, excerpt.track.rate)
    measured = chooser.measuring(blocks)
    opening = next(measured)
    guess = chooser.choose(check=False)
    sound = _to_sound(excerpt, rate, guess, chain([opening], measured))
    if (best := chooser.choose()) == guess:
        return sound
    del sound  # or two results would be in memory at once
    return _to_sound(excerpt, rate, best)
