"""The indexes of earlier releases."""

from gistmap.io.store import Saved
from gistmap.settings import Settings


def migrated(saved: Saved, settings: Settings) -> Saved:
    return saved
