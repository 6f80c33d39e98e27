"""Times are stored as seconds since 1970 and shown in UTC."""

from datetime import UTC, datetime

DAY = 86_400


def from_seconds(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def to_seconds(moment: datetime) -> float:
    """A time without a zone is taken as UTC, the zone that exports are in."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def iso(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z") if moment else None
