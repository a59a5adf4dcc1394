"""Bring what an earlier release saved up to today's format. No other code knows of formats."""

from gistmap.io.store import Saved
from gistmap.migration import codes, indexes, reading
from gistmap.settings import Settings


def migrated(saved: Saved, settings: Settings) -> Saved:
    saved = reading.migrated(saved)
    if saved.kind in ("Matcher", "CGNet"):
        return indexes.migrated(saved, settings)
    return codes.migrated(saved)
