"""gistmap open"""

from typing import Any

from gistmap.app.server import serve


def open(flags: dict[str, Any]) -> None:
    serve(flags["dir"], flags["port"], opens_browser=not flags["no_browser"])
