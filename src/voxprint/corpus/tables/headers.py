"""Columns' titles -> their roles."""

import re
from collections.abc import Sequence

from voxprint.corpus.tables.layouts import MILLISECONDS

# Words by which a title that is not understood may still give a time.
_TIME_WORDS = {
    "start": r"\b(start|begin|onset|offset|from$|^in$|[tx] ?(0|min)$)",
    "end": r"\b(end(\b|time|sample|frame)|stop\b|offset|to$|^out$|until$|[tx] ?(1|max)$)",
    "duration": r"\b(dur|len\b|length|n?samples|n?frames)",
}


def plain(title: str) -> str:
    """Without case, spaces or punctuation. A path, such as `test.wav`, becomes `?`, which names no role."""
    return "?" if re.search(r"[./\\]\w", title) else re.sub(r"[\W_]", "", title.lower())


def find_roles(titles: Sequence[str], names: dict[str, str]) -> tuple[str | None, ...]:
    """One a column; None where it is not used."""
    free = {place: plain(title) for place, title in enumerate(titles)}
    if any("onset" in name for name in free.values()):  # the offset of an onset is its end
        free = {place: name.replace("offset", "end") for place, name in free.items()}
    roles: list[str | None] = [None] * len(titles)
    for role, patterns in names.items():
        if role == "duration" and "start" not in roles:
            continue  # it only describes the file
        for pattern in patterns.split():
            if places := [place for place, name in free.items() if re.fullmatch(pattern, name)]:
                shortest = min(places, key=lambda place: len(free[place]))
                roles[shortest] = role
                del free[shortest]
                break
    return tuple(roles)


def unit_of(title: str) -> str:
    """The unit to append to this column's times. Empty for seconds."""
    return " ms" if re.search(f"{MILLISECONDS}$", plain(title)) else ""


def may_give_times(title: str, roles: Sequence[str | None]) -> bool:
    """Whether an unused column, such as `start_sample`, may give a time that the used ones do not."""
    missing = [] if "start" in roles else ["start"]
    if "end" not in roles and "duration" not in roles:
        missing += ["end", "duration"] if "start" in roles else ["end"]
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", title).lower().strip()
    return any(re.search(_TIME_WORDS[role], words) for role in missing)
