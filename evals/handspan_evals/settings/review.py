"""The `[review]` section of `handspan.toml`. It changes no score."""

from __future__ import annotations

import re
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class ReviewSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    timezone: str = "UTC"
    week_starts: Weekday = "monday"
    public_url: str = "http://127.0.0.1:8501"  # where the review's readers reach the dashboard

    def __post_init__(self) -> None:
        if self.timezone != "UTC":
            try:
                ZoneInfo(self.timezone)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                raise ValueError(
                    f"{self.timezone!r} is not a time zone: write one such as Europe/Berlin"
                ) from None
        checked_url(self.public_url)


def checked_url(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/<>?#][^\s<>?#]*", url):
        raise ValueError(
            f"{url!r} is not the dashboard's address: write one such as https://handspan.example.com"
        )
    return url
