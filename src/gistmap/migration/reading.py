"""How an earlier release cleaned and encoded texts."""

from gistmap.io.store import Saved


def migrated(saved: Saved) -> Saved:
    return saved
