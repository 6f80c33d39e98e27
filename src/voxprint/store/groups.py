"""Groups of speakers to search apart, and those of them that are watch lists."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, Select, delete, func, insert, select

from voxprint.errors import LimitError
from voxprint.store.audit import Action, audited
from voxprint.store.errors import UnknownGroupError, UnknownSpeakerError
from voxprint.store.names import clean_name
from voxprint.store.schema import members, watch_lists
from voxprint.store.settings import revise_settings
from voxprint.store.tenant import Access, Tenant

MAX_GROUPS = 100  # of one speaker
MAX_WATCHED = 1000  # speakers on a tenant's watch lists; every decision scores them all


@dataclass(frozen=True)
class Group:
    name: str
    speakers: int
    watched: bool

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def clean_groups(group: str | Iterable[str] | None) -> list[str]:
    """One name, several or none, as a sorted list."""
    if group is None:
        return []
    if isinstance(group, Iterable) and not isinstance(group, str | bytes):
        return sorted({clean_name(name) for name in group})
    return [clean_name(group)]


def members_of(tenant: str, groups: Sequence[str]) -> Select[Any]:
    """A query for their speakers' ids."""
    return select(members.c.speaker_id).where(members.c.tenant == tenant, members.c.group_name.in_(groups))


def groups_of(access: Access, ids: Sequence[int]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    query = select(members).where(members.c.speaker_id.in_(ids)).order_by(members.c.group_name)
    for row in access.execute(query):
        found.setdefault(row.speaker_id, []).append(row.group_name)
    return found


def watch_lists_of(access: Access, chosen: str | None = None) -> list[str]:
    """The tenant's watch lists, or only the chosen one."""
    lists = access.settings.watch_lists.get(access.tenant, [])
    if chosen is None:
        return lists
    if (chosen := clean_name(chosen)) not in lists:
        raise UnknownGroupError(f"{chosen!r} is not a watch list. Make it one with `voxprint groups watch`.")
    return [chosen]


def join(access: Access, ids: Sequence[int], groups: Sequence[str]) -> None:
    """Add speakers to groups, in an exclusive transaction."""
    if not groups:
        return
    before = groups_of(access, ids)
    if any(len({*groups, *before.get(number, ())}) > MAX_GROUPS for number in ids):
        raise LimitError(f"A speaker can be in {MAX_GROUPS} groups at most. Take them out of some.")
    new = [(number, group) for number in ids for group in groups if group not in before.get(number, ())]
    if new:
        rows = [{"tenant": access.tenant, "speaker_id": number, "group_name": group} for number, group in new]
        access.execute(insert(members), rows)
        access.revise_speakers()
        if set(groups) & set(watch_lists_of(access)):
            _limit_watched(access, watch_lists_of(access))


def _limit_watched(access: Access, lists: Sequence[str]) -> None:
    listed = members_of(access.tenant, lists).distinct().subquery()
    if access.execute(select(func.count()).select_from(listed)).scalar_one() > MAX_WATCHED:
        raise LimitError(
            f"A tenant's watch lists can hold {MAX_WATCHED:,} speakers together. Take some off them first."
        )


class Groups:
    """A group exists while it has a member or is a watch list."""

    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant

    def __iter__(self) -> Iterator[Group]:
        """The watch lists, then the others; each in order of name."""
        sizes = select(members.c.group_name, func.count().label("size"))
        sizes = sizes.where(members.c.tenant == self._tenant.name).group_by(members.c.group_name)
        with self._tenant.read() as access:
            lists = watch_lists_of(access)
            listed = {row[0]: row[1] for row in access.execute(sizes.where(members.c.group_name.in_(lists)))}
        yield from (Group(name, listed.get(name, 0), True) for name in lists)

        def others(_: Access, rows: Sequence[Row[Any]]) -> Iterator[Group]:
            return (Group(row.group_name, row.size, False) for row in rows if row.group_name not in lists)

        yield from self._tenant.stream(sizes, members.c.group_name, others)

    def add(self, group: str, name: str, *, actor: str | None = None) -> None:
        """Put an enrolled speaker in a group."""
        group, name = clean_name(group), clean_name(name)
        with audited(self._tenant, "join_group", actor, name) as action, self._tenant.write() as access:
            join(access, [access.speaker(name).id], [group])
            action.record(access)

    def remove(self, group: str, name: str, *, actor: str | None = None) -> None:
        """Take a speaker out of a group. They stay enrolled."""
        group, name = clean_name(group), clean_name(name)
        with audited(self._tenant, "leave_group", actor, name) as action, self._tenant.write() as access:
            theirs = members.c.speaker_id == access.speaker(name).id, members.c.group_name == group
            if not access.execute(delete(members).where(*theirs)).rowcount:
                raise UnknownSpeakerError(
                    f"{name!r} is not in the group {group!r}. See `voxprint speakers list`."
                )
            access.revise_speakers()
            action.record(access)

    def watch(self, group: str, *, actor: str | None = None) -> None:
        """Make a group a watch list: every decision of the tenant then reports its voices."""
        group = clean_name(group)
        with self._tenant.write() as access:
            if group not in (lists := watch_lists_of(access)):
                _limit_watched(access, [*lists, group])
                access.execute(insert(watch_lists), {"tenant": access.tenant, "group_name": group})
                Action("watch_group", actor, group).record(access)
                revise_settings(access.connection)

    def unwatch(self, group: str, *, actor: str | None = None) -> None:
        """Make a watch list a plain group again."""
        with self._tenant.write() as access:
            [group] = watch_lists_of(access, group)
            ours = watch_lists.c.tenant == access.tenant, watch_lists.c.group_name == group
            access.execute(delete(watch_lists).where(*ours))
            Action("unwatch_group", actor, group).record(access)
            revise_settings(access.connection)
