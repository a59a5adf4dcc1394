"""Fetch a model's files into the hub's cache, which other programs share and fill in any order."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gistmap.encoders.settings import TOKENISER_FILES, tokeniser_file
from gistmap.errors import InputError


class FetchError(Exception):
    """A file is neither at hand nor known to be absent. The message is the cause."""


class HubRepository:
    """A snapshot is the folder of one commit, named after it."""

    def __init__(self, name: str) -> None:
        from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

        try:
            validate_repo_id(name)
        except ValueError:
            raise InputError(
                f"The encoder {name!r} is neither a folder nor a model's name on the hub "
                "(such as Xenova/all-MiniLM-L6-v2)."
            ) from None
        self.name = name
        self.downloaded = False
        # Once set, nothing more is asked, since each try may wait for a time-out.
        self._outage: FetchError | None = None

    def snapshot(self, revision: str) -> Path:
        """The snapshot of a branch or a commit, with its tokeniser."""
        from huggingface_hub import try_to_load_from_cache

        for file in TOKENISER_FILES:
            if isinstance(
                cached := try_to_load_from_cache(self.name, file, revision=revision), str
            ):
                return Path(cached).parent
        for file in TOKENISER_FILES:
            if found := self._download(file, revision):
                return found.parent
        raise FetchError("the hub has no such model or revision, or it lacks tokenizer.json")

    def cached_snapshots(self) -> list[Path]:
        """Those with a tokeniser, the newest first."""
        from huggingface_hub.constants import HF_HUB_CACHE

        folder = Path(HF_HUB_CACHE, "--".join(["models", *self.name.split("/")]), "snapshots")
        found = [each for each in folder.glob("*") if tokeniser_file(each).is_file()]
        return sorted(found, key=lambda snapshot: -snapshot.stat().st_mtime)

    def fetch(self, snapshot: Path, file: str) -> Path | None:
        """The file, or None if the commit has none of that name."""
        if (snapshot / file).is_file():
            return snapshot / file
        # The hub's client records an absence, but not from a mirror's bare 404. A mirror may lack
        # what the hub has, so our record of that is kept where other programs don't look.
        known, absence = (
            snapshot.parents[1] / record / snapshot.name / file
            for record in (".no_exist", ".gistmap_absent")
        )
        if known.is_file() or absence.is_file():
            return None
        found = self._download(file, snapshot.name)
        if found is None and not known.is_file():
            # A bare 404 may also mean that the mirror lacks the whole commit.
            if not self._serves(snapshot):
                raise FetchError(f"the hub doesn't serve {file} at revision {snapshot.name}")
            with suppress(OSError):
                absence.parent.mkdir(parents=True, exist_ok=True)
                absence.touch()
        return found

    def _download(self, file: str, revision: str) -> Path | None:
        from huggingface_hub import hf_hub_download

        with self._asking():
            path = Path(hf_hub_download(self.name, file, revision=revision))
            self.downloaded = True
            return path
        return None

    def _serves(self, snapshot: Path) -> bool:
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        with self._asking():
            file = tokeniser_file(snapshot).name
            get_hf_file_metadata(hf_hub_url(self.name, file, revision=snapshot.name))
            return True
        return False

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """Swallow a 404, and turn any other failure into a FetchError."""
        if self._outage:
            raise self._outage
        logger = logging.getLogger("huggingface_hub")
        level = logger.level
        logger.setLevel(logging.ERROR)
        try:
            yield
        except Exception as error:
            # Refusals, time-outs and offline mode share no base class, and the client wraps some.
            answers = (getattr(each, "response", None) for each in (error, error.__cause__))
            status = next((each.status_code for each in answers if each is not None), None)
            if status == 404:
                return
            failure = FetchError(_cause(error, status))
            if status not in (401, 403):
                self._outage = failure
            raise failure from None
        finally:
            logger.setLevel(level)


def _cause(error: Exception, status: int | None) -> str:
    from huggingface_hub import constants
    from huggingface_hub.errors import GatedRepoError, LocalEntryNotFoundError

    if isinstance(error, GatedRepoError):
        return "it is gated: accept its terms on the hub, and set HF_TOKEN to your access token"
    if status == 401:
        return "the hub has no such model, or it is private and HF_TOKEN gives no access to it"
    if status:
        return f"{constants.ENDPOINT} answered with the HTTP status {status}"
    if constants.HF_HUB_OFFLINE:
        return "it isn't all cached, and HF_HUB_OFFLINE is set"
    if isinstance(error, LocalEntryNotFoundError):
        return f"{constants.ENDPOINT} couldn't be reached ({error.__cause__})"
    if isinstance(error, OSError):
        return f"it couldn't be saved ({error}): set HF_HOME to a folder that you can write to"
    return str(error)
